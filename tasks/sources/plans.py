"""A plan, by week or by day, as one row for each week, store and product."""

from datetime import timedelta

import polars as pl

from casp.errors import InputError
from tasks.sources.layout import WEEKDAYS, Layout, names_weeks, plain
from tasks.sources.whole import WholeFile
from tasks.terminal.console import say

_IDS = ["store", "product"]
_KEY = ["week", *_IDS]
# Many shops never open on one day of the week, and no plan lists it.
_CLOSED_DAYS_OF_A_CLOSED_WEEK = 6
_FEWEST_TRADING_DAYS = 5


def check_weekday(file: WholeFile, layout: Layout) -> None:
    if layout.grain:
        weekday = pl.col("week").dt.strftime("%A")
        problem = pl.format(f"is a {{}}, but the sales' weeks are dated on {WEEKDAYS[layout.anchor]}s", weekday)
        file.refuse(file.rows.filter(layout.week_of(pl.col("week")) != pl.col("week")), "week", problem)


def weekly_plan(file: WholeFile, key: tuple[str, ...], layout: Layout) -> pl.DataFrame:
    drivers = [driver for driver in layout.drivers if driver in file.rows.columns]
    if not drivers and "closed" not in file.rows.columns and file.rows.height:
        raise InputError(f"{file.name} plans nothing: it needs a column {' or '.join([*layout.drivers, 'closed'])}.")
    header, weekdays = file.reader.headers["week"], file.rows["week"].dt.weekday().n_unique()
    has_days = plain(header) == "day" or weekdays > 2 or (layout.grain == "daily" and not names_weeks(header))
    if not has_days:
        check_weekday(file, layout)
    rows = file.one_row_for_each(key)
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in _IDS if name not in rows.columns)
    if not has_days or rows.is_empty():
        return rows

    days = rows.with_columns(day="week", week=layout.week_of(pl.col("week")), closed=pl.coalesce("^closed$", None))
    days = days.cast({"closed": pl.Boolean})
    planned = days.filter(pl.any_horizontal(False, pl.col(drivers).is_not_null()))
    # Values that are given only for the days that date the weeks are the weeks'.
    by_week = plain(header) != "day" and (planned["day"] == planned["week"]).all()
    trading_days = 1 if by_week else weekdays if weekdays >= _FEWEST_TRADING_DAYS else len(WEEKDAYS)
    rolled = days.group_by(_KEY, maintain_order=True).agg(_roll_up(name, layout, trading_days) for name in drivers)
    closures = _closures(days, drivers, layout, file.name)
    return rolled.join(closures, _KEY, how="full", coalesce=True, nulls_equal=True, maintain_order="left_right")


def _roll_up(driver: str, layout: Layout, trading_days: int) -> pl.Expr:
    """As daily sales roll up, over the open days. A promotion is off on the days that the plan does not list."""
    closed = pl.col("closed").fill_null(False)
    days, rule = pl.col(driver).filter(~closed), layout.drivers[driver]
    if driver in layout.words:
        rolled = days.drop_nulls().mode().sort().first()
    elif rule == "mean" and layout.driver_kinds.get(driver) == "flag":
        rolled = days.sum() / pl.max_horizontal(days.len(), trading_days - closed.sum().cast(pl.Int64))
    else:
        rolled = {"price": days.filter(days > 0).mean(), "mean": days.mean(), "sum": days.sum(), "max": days.max()}[
            rule
        ]
    return pl.when(days.count() > 0).then(rolled).alias(driver)


def _closures(days: pl.DataFrame, drivers: list[str], layout: Layout, name: str) -> pl.DataFrame:
    """The weeks that are closed, and the open week after each run of them.

    A row closes its own day. If the next row does nothing but reopen, the days between them are closed too.
    """
    only_reopens = ~pl.col("closed") & pl.all_horizontal(True, pl.col(drivers).is_null())
    reopening = pl.when(only_reopens).then("day").shift(-1).over(_IDS)
    last_day = pl.coalesce(reopening - timedelta(days=1), "day")
    spans = days.sort("day").with_columns(day=pl.date_ranges("day", last_day)).filter("closed")
    closed_days = spans.select(*_IDS, "day").explode("day").with_columns(week=layout.week_of(pl.col("day")))
    open_days = days.filter(~pl.col("closed").fill_null(False))
    weeks = closed_days.group_by(_KEY, maintain_order=True).len()
    closed = weeks.filter(pl.col("len") >= _CLOSED_DAYS_OF_A_CLOSED_WEEK).join(
        open_days, _KEY, "anti", nulls_equal=True
    )
    if weeks.height > closed.height:
        say(
            f"{name} is read by day, and a week with only some days closed is forecast as open. "
            "To close weeks with one row each, call the date column week."
        )
    closed = closed.select(_KEY).with_columns(closed=True)
    reopened = closed.with_columns(pl.col("week") + timedelta(weeks=1), closed=False)
    return pl.concat([closed, reopened]).unique(_KEY, keep="first", maintain_order=True)
