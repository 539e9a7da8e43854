"""The state of the loaded sales: what there is, what was left out, and whether the feed looks whole."""

from datetime import date, timedelta
from statistics import median

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.loading import queries
from tasks.sources.layout import WEEKDAYS, Layout
from tasks.sources.problems import count, some
from tasks.warehouse import connect
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings

USUAL_WEEKS = 8


def weekly_counts(connection: DuckDBPyConnection, layout: Layout) -> pl.DataFrame:
    """One row per week, in order: its stores with a whole week of sales, and those with a partial one."""
    return queries.frame(connection, "report/whole_weeks" if layout.grain == "daily" else "state/weeks")


def feed_problems(workspace: Workspace, today: date) -> list[str]:
    """Why a forecast made on `today` should not be published. Volume is no sign: real weeks can fall by two thirds."""
    settings = read_settings(workspace)
    limits = settings.source
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        weeks = weekly_counts(connection, layout).filter(pl.col("stores") > 0, pl.col("week") <= today)
        if weeks.is_empty():
            return [f"There is no whole week of sales up to {today}."]
        recent = weeks.tail(USUAL_WEEKS + 1)
        latest = recent["week"][-1]
        span = {"first_week": recent["week"][0], "last_week": latest}
        recent = recent.join(
            queries.frame(connection, "report/products_by_week", **span), "week", maintain_order="left"
        )
        shut = missing_days(connection, layout)

    problems = []
    last_day = latest + timedelta(layout.days_to_week_end)
    for day in shut:
        if 0 <= (last_day - day).days < len(WEEKDAYS) and not _is_holiday(day, shut, settings.forecast.get("country")):
            problems.append(
                f"The feed lacks a day: no store has sales on {day}. Load them or, if every store was shut, a row of "
                "0 units. Public holidays are expected once `country` is set under [forecast] in casp.toml."
            )
    for name, least in (("stores", limits.min_store_share), ("products", limits.min_product_share)):
        *earlier, found = recent[name]
        if earlier and found < least * median(earlier):
            usual = f"the usual {median(earlier):,.0f} {name}"
            problems.append(f"The feed looks truncated: the week of {latest} has {found:,} of {usual}.")
    age = today - last_day
    if age.days > limits.stale_after_days:
        problems.append(
            f"The feed looks stale: its latest whole week, {latest}, ended {age.days:,} days before {today}."
        )
    return problems


def missing_days(connection: DuckDBPyConnection, layout: Layout) -> list[date]:
    """The days without any store's sales whose weeks still count, as they may be holidays. The latest comes first."""
    return [day for (day,) in queries.rows(connection, "report/missing_days")] if layout.grain == "daily" else []


def _is_holiday(day: date, shut: list[date], country: str | None) -> bool:
    """Whether the stores were also shut a year before, or a public holiday is that day or just beside it."""
    if any(364 <= (day - earlier).days <= 366 for earlier in shut):
        return True
    from casp.model.baseline.patterns import public_holidays  # The model is slow to import.

    feasts = public_holidays(country, range(day.year, day.year + 1)) if country else []
    return any(abs((day - feast).days) <= 1 for dates in feasts for feast in dates)


def quality_summary(workspace: Workspace) -> pl.DataFrame:
    """Facts about the loaded sales, as two columns of text: `fact` and `value`."""
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        weeks = weekly_counts(connection, layout)
        [(loads, last_load, quarantined, stores, products)] = queries.rows(connection, "report/totals")
        unplaced = unplaced_stores(connection, layout)
    whole = weeks.filter(pl.col("stores") > 0)["week"]
    facts = {"Weeks": f"{len(whole):,}, from {whole[0]} to {whole[-1]}" if len(whole) else "none"}
    if layout.grain:
        side = "end" if layout.dated_by_end else "start"
        facts["Calendar"] = f"{layout.grain} sales; weeks {side} on {WEEKDAYS[layout.anchor]}"
        facts["Stores"], facts["Products"] = f"{stores:,}", f"{products:,}"
        facts["Drivers"] = describe_drivers(layout) or "none"
        facts["Levels"] = ", ".join(layout.levels) or "none (no stores file)"
    if partial := int(weeks["partial"].sum()):
        facts["Partial weeks left out"] = count(partial, "store-week")
    if unplaced:
        facts["Stores missing from the stores file"] = f"{len(unplaced):,}: {some(unplaced)}"
    facts["Loads"] = f"{loads:,}, the latest at {last_load:%Y-%m-%d %H:%M} UTC" if loads else "none"
    facts["Rows in quarantine"] = f"{quarantined:,}"
    return pl.DataFrame({"fact": list(facts), "value": list(facts.values())})


def describe_drivers(layout: Layout) -> str:
    kinds = layout.driver_kinds
    return ", ".join(f"{driver} ({kinds[driver]})" if driver in kinds else driver for driver in layout.drivers)


def unplaced_stores(connection: DuckDBPyConnection, layout: Layout) -> list[str]:
    """The stores with sales that the stores file does not place in every level."""
    return [store for (store,) in queries.rows(connection, "report/unplaced_stores", levels=layout.levels)]


def list_loads(workspace: Workspace) -> pl.DataFrame:
    with connect(workspace) as connection:
        return queries.frame(connection, "report/list_loads")


def list_quarantine(workspace: Workspace, load_id: int | None = None) -> pl.DataFrame:
    with connect(workspace) as connection:
        return queries.frame(connection, "report/list_quarantine", load_id=load_id)
