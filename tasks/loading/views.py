"""The relations that follow from the facts and the layout: the calendar, each store's weeks, and the views."""

from datetime import date, timedelta

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.loading import queries
from tasks.sources.layout import Layout, RollUp

# Prices are weighted by units sold. An empty or zero price says nothing about the shelf price.
_ROLL_UPS: dict[RollUp, str] = {
    "price": (
        "coalesce(sum({0} * units) filter ({0} > 0 and units > 0) / sum(units) filter ({0} > 0 and units > 0), "
        "avg({0}) filter ({0} > 0))"
    ),
    "mean": "avg({0})",
    "sum": "sum({0})",
    "max": "max({0})",
}


def rolled_up(layout: Layout, columns: dict[str, str]) -> list[str]:
    # Rounding keeps the order in which threads add numbers out of the result.
    return [
        f"round({_ROLL_UPS[rule].format(columns[driver])}, 9) as {columns[driver]}"
        for driver, rule in layout.drivers.items()
    ]


def refresh(connection: DuckDBPyConnection, before: Layout, first: date | None, last: date | None) -> None:
    """Bring them up to date after the facts from `first` to `last` changed, and the layout from `before`."""
    layout = Layout.remembered(connection)
    [(earliest, latest)] = queries.rows(connection, "date_range")
    days = pl.date_range(earliest, latest, eager=True) if earliest else pl.Series(dtype=pl.Date)
    week = layout.week_of(pl.col("date"))
    calendar = pl.DataFrame({"date": days}).with_columns(
        week=week, first_day=week - timedelta(6 - layout.days_to_week_end)
    )
    connection.register("new_calendar", calendar)
    queries.rows(connection, "set_calendar")

    if (before.anchor, before.dated_by_end) != (layout.anchor, layout.dated_by_end):
        first, last = date(1, 2, 1), date(9999, 1, 1)
    if first and last:
        ends = pl.DataFrame({"date": [first, last]}).select(week)["date"]
        weeks = {"first_week": ends[0], "last_week": ends[1]}
        queries.rows(connection, "clear_store_weeks", **weeks)
        queries.rows(connection, "add_store_weeks", **weeks)

    columns = dict(queries.rows(connection, "driver_columns"))
    if layout.grain == "daily":
        queries.rows(connection, "weekly_facts_of_days", rolled_up(layout, columns))
    else:
        queries.rows(connection, "weekly_facts", [columns[driver] for driver in layout.drivers])
    for view in ("sales", "sales_history"):
        # A driver's name has only letters, digits and underscores.
        queries.rows(connection, view, [f'facts.{columns[driver]} as "{driver}"' for driver in layout.drivers])
