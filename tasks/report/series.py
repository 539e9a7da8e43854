"""All that the page says of one product in one place: its sales, forecast, projected stock and order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import polars as pl

from casp.tables import FAN, PARTS
from tasks.report.formats import readable
from tasks.report.run import UNIT, Background, LazyTables, Outline

PAST_WEEKS = 52
STOCK = ["delivered", "stock", "low", "high", "run_out_chance"]
# What sets the file's size: about 1.5 bytes each.
MAX_NUMBERS = 1_200_000
_ORDER_AMOUNTS = ["order_up_to", "mean", "on_hand", "on_order", "units_missed"]
_ORDER_FIGURES = ["order_units", "cases", "wanted_units", "value", "run_out_chance"]
_ORDER_TERMS = ["lead_time", "service_level", "status", "held", "limited_by", "arrival_week"]


@dataclass(frozen=True)
class Calendar:
    """The weeks that the charts span."""

    past: list[date]
    coming: list[date]

    @classmethod
    def of(cls, tables: LazyTables, origin: date) -> Self:
        ends = pl.collect_all(tables[name].select(pl.max("week")) for name in ("fans", "projected_stock"))
        last = max(end.item() or origin for end in ends)
        weeks = [origin + timedelta(weeks=n) for n in range(1 - PAST_WEEKS, max((last - origin).days // 7, 1) + 1)]
        return cls(weeks[:PAST_WEEKS], weeks[PAST_WEEKS:])


def most_wanted(orders: pl.DataFrame, worklists: Sequence[pl.DataFrame], calendar: Calendar) -> pl.DataFrame:
    """The keys of as many series as fit: first those on the worklists, from the top of each, and then the largest."""
    room = MAX_NUMBERS // (PAST_WEEKS + len(calendar.coming) * (len(FAN) + len(STOCK)))
    placed = [lines.with_columns(place=pl.int_range(pl.len())) for lines in worklists]
    urgent = [lines.select(*UNIT, "place") for lines in placed] + [
        lines.select("product", level=pl.lit("store"), unit="stores", place="place").explode("unit") for lines in placed
    ]
    largest = orders.top_k(room, by=pl.col("order_up_to") * pl.col("weight"))
    rest = largest.sort(-pl.col("order_up_to") * pl.col("weight")).select(*UNIT, place=pl.lit(None, pl.Int64))
    keys = pl.concat([*urgent, rest]).sort("place", nulls_last=True, maintain_order=True)
    return keys.select(UNIT).drop_nulls().unique(maintain_order=True).head(room)


def describe_series(
    keys: pl.DataFrame,
    tables: LazyTables,
    outline: Outline,
    background: Background,
    *,
    orders: pl.DataFrame,
    calendar: Calendar,
) -> pl.DataFrame:
    """One row for each of `keys`. What goes by week is an array over the calendar's past or coming weeks."""
    numbered = keys.with_row_index("row")

    def chosen(table: pl.LazyFrame) -> pl.DataFrame:
        return table.join(numbered.lazy(), UNIT).drop(UNIT).collect(engine="streaming")

    sales = pl.concat(
        [chosen(tables["history"]), *(_store_sales(part, numbered, calendar) for part in background.sales)],
        how="diagonal",
    )
    fans, stock, parts = (
        chosen(outline.of_method(tables[name])) for name in ("fans", "projected_stock", "explanations")
    )
    figures = [readable(pl.col(_ORDER_AMOUNTS)), pl.col(_ORDER_FIGURES).round(4), pl.col(_ORDER_TERMS)]
    additions = [
        chosen(orders.lazy()).select("row", *figures),
        parts.select("row", pl.col(PARTS).round(4).round_sig_figs(7)),
        _empty_shelves(sales, calendar),
        *(
            chosen(tables["orders"].filter(method=name)).select(
                "row", readable(pl.col("order_up_to")).alias(f"by {name}")
            )
            for name in outline.methods[1:]
        ),
    ]
    rows = numbered.with_columns(
        by_week(sales, "units", keys.height, calendar.past).alias("sales"),
        *(by_week(fans, name, keys.height, calendar.coming) for name in FAN),
        *(by_week(stock, name, keys.height, calendar.coming).alias(f"weekly_{name}") for name in STOCK),
    )
    for addition in additions:
        rows = rows.join(addition, "row", "left")
    return rows.drop("row").sort(UNIT)


def by_week(table: pl.DataFrame, column: str, height: int, weeks: list[date]) -> pl.Series:
    """For each `row` up to `height`, an array of the column's values in `weeks`, with null where it has none."""
    found = table.filter(pl.col("week").is_between(weeks[0], weeks[-1])).select(
        readable(pl.col(column)), cell=pl.col("row") * len(weeks) + _place(weeks)
    )
    cells = pl.repeat(None, height * len(weeks), dtype=pl.Float64, eager=True).scatter(found["cell"], found[column])
    return cells.alias(column).reshape((height, len(weeks)))


def _place(weeks: list[date]) -> pl.Expr:
    return (pl.col("week") - weeks[0]).dt.total_days() // 7


def _store_sales(sales: pl.LazyFrame, numbered: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    schema = sales.collect_schema()
    # The few wanted ids take the type of the many, which may be an Enum.
    pairs = numbered.filter(level="store").select(
        "row",
        pl.col("product").cast(schema["product"], strict=False),
        store=pl.col("unit").cast(schema["store"], strict=False),
    )
    return (
        sales.filter(pl.col("week").is_between(calendar.past[0], calendar.past[-1]))
        .join(pairs.drop_nulls().lazy(), ["product", "store"])
        .select("row", "week", pl.col("units").cast(pl.Float64), pl.col("^out_of_stock$").cast(pl.Boolean))
        .collect(engine="streaming")
    )


def _empty_shelves(sales: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """The places, among the past weeks, of those flagged out of stock."""
    flagged = sales.filter("out_of_stock") if "out_of_stock" in sales else sales.clear()
    return flagged.group_by("row").agg(out_of_stock=_place(calendar.past))
