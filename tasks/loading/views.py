"""The relations that follow from the facts and the layout: the calendar, each store's weeks, and the views."""

from datetime import date, timedelta

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.loading import queries
from tasks.loading.drivers import DriverColumns, roll_up_of, rolled_up, weekly_name
from tasks.loading.masters import define_master_views
from tasks.sources.layout import Layout


def refresh(connection: DuckDBPyConnection, before: Layout, first: date | None, last: date | None) -> None:
    """Bring them up to date after the facts from `first` to `last` changed, and the layout from `before`."""
    layout = Layout.remembered(connection)
    if (before.anchor, before.dated_by_end) != (layout.anchor, layout.dated_by_end):
        first, last = date(1, 2, 1), date(9999, 1, 1)
    _set_calendar(connection, layout)
    if first and last:
        ends = pl.DataFrame({"date": [first, last]}).select(layout.week_of(pl.col("date")))["date"]
        for step in ("clear_store_weeks", "add_store_weeks"):
            queries.rows(connection, f"views/{step}", first_week=ends[0], last_week=ends[1])
    _define_sales(connection, layout)
    define_master_views(connection)


def _set_calendar(connection: DuckDBPyConnection, layout: Layout) -> None:
    [(earliest, latest)] = queries.rows(connection, "state/date_range")
    days = pl.date_range(earliest, latest, eager=True) if earliest else pl.Series(dtype=pl.Date)
    week = layout.week_of(pl.col("date"))
    calendar = pl.DataFrame({"date": days}).with_columns(
        week=week, first_day=week - timedelta(6 - layout.days_to_week_end)
    )
    connection.register("new_calendar", calendar)
    queries.rows(connection, "views/set_calendar")


def _define_sales(connection: DuckDBPyConnection, layout: Layout) -> None:
    """Figures add up to dates, dates to weeks, and weeks are joined to the flags and drivers from other files."""
    columns = DriverColumns(connection)
    stored = {driver: columns.values(layout, driver) for driver in layout.drivers}
    names = {driver: weekly_name(layout, driver) for driver in layout.drivers}

    def define(view: str, values: dict[str, str], *, roll_up: bool) -> None:
        rolled = {driver: rolled_up(layout, driver, value) if roll_up else value for driver, value in values.items()}
        queries.rows(connection, f"views/{view}", queries.drivers(f"{rolled[name]} as {names[name]}" for name in names))

    has_pieces, is_daily = bool(queries.rows(connection, "views/any_pieces")), layout.grain == "daily"
    define("dated_facts_of_pieces" if has_pieces else "dated_facts", stored, roll_up=has_pieces)
    define("sold_weeks_of_days" if is_daily else "sold_weeks", names, roll_up=is_daily)
    _define_weekly_facts(connection, layout, names)
    for view, values in (("sales", names), ("sales_history", stored)):
        # A driver's name has only letters, digits and underscores.
        queries.rows(connection, f"views/{view}", queries.drivers(f'{values[name]} as "{name}"' for name in names))


def _define_weekly_facts(connection: DuckDBPyConnection, layout: Layout, names: dict[str, str]) -> None:
    names = {"out_of_stock": "out_of_stock"} | names
    choices: dict[str, list[str]] = {name: [] for name in names}
    joins = []
    for number, (name, by_store, by_product) in enumerate(queries.rows(connection, "views/joined_columns")):
        if name not in names:
            continue
        alias = f"joined_{number}"
        keys = {"store_key": by_store, "product_key": by_product}
        own = "".join(f" and {key} is {'not ' * given}null" for key, given in keys.items())
        same = "".join(f" and facts.{key} = {alias}.{key}" for key, given in keys.items() if given)
        joins.append(f" left join (from joined_weeks where name = '{name}'{own}) {alias} on facts.week = {alias}.week")
        joins.append(same)
        choices[name].append(f"{alias}.max > 0" if name == "out_of_stock" else f"{alias}.{roll_up_of(layout, name)}")

    values = [
        f"coalesce({', '.join([*choices[name], f'facts.{column}'])}) as {column}" for name, column in names.items()
    ]
    shelves = "union all by name select * from empty_shelves" if choices["out_of_stock"] else ""
    queries.rows(connection, "views/joined_weeks")
    queries.rows(connection, "views/empty_shelves")
    marks = {"drivers": queries.listed(values), "joins": "".join(joins), "empty_shelves": shelves}
    queries.rows(connection, "views/weekly_facts", marks)
