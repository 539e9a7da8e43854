"""What a planner should look at this week: a list for each kind of trouble, largest stake first."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import polars as pl

from tasks.report.catalogue import with_money
from tasks.report.formats import counted, day, money, readable, rough, units
from tasks.report.orders import IS_STORE
from tasks.report.run import UNIT, Background, LazyTables, Outline

MAX_LINES = 1_000
LIKELY = 0.5
SURPLUS_WEEKS = 8
# A product that stopped selling longer ago than this, and has no stock left, needs no decision.
RECENT_WEEKS = 13
MAX_STORES_NAMED = 50

Row = dict[str, Any]


@dataclass(frozen=True)
class Worklist:
    """`lines` are the largest of `count`. `value` is the stake of all that have a price, and `units` the others'."""

    lines: pl.DataFrame
    count: int
    rank: float
    value: float | None
    units: float | None


def worklists(
    tables: LazyTables,
    outline: Outline,
    background: Background,
    *,
    orders: pl.DataFrame,
    previous: pl.DataFrame,
    products: pl.DataFrame,
    origin: date,
) -> dict[str, Worklist]:
    """The lists that have anything on them: held orders, then the others by their stakes, then misses and changes."""
    flags = _flags(tables["flags"], orders, products)
    adjustments = outline.of_method(tables["adjustments"]).filter(IS_STORE).collect()
    by_stake = {
        "short": _running_out(orders),
        "surplus": _overstock(orders),
        "launches": _launches(flags),
        "endings": _endings(flags, origin),
        "stores": _stores(flags, origin),
        "adjusted": _adjusted(with_money(adjustments, products)),
        "odd": _odd_sales(flags, origin),
    }
    lists = {
        "held": _held(orders),
        **dict(sorted(by_stake.items(), key=lambda item: -item[1].rank)),
        "misses": _misses(background.last_week, products),
        "changes": _changes(orders, previous, products, outline.level),
    }
    return {kind: worklist for kind, worklist in lists.items() if worklist and worklist.count}


def _ranked(rows: pl.DataFrame, describe: Callable[[Row], str]) -> Worklist:
    """`rows` have a key, the `stake` in units, its `value` if that is known, and its `rank`."""
    if "where" not in rows:
        rows = rows.with_columns(where="unit", stores=pl.lit(None, pl.List(pl.String)))
    largest = rows.top_k(MAX_LINES, by="rank").sort("rank", "product", "unit", descending=[True, False, False])
    named = largest.rows(named=True)
    lines = largest.select(*UNIT, "where", "stores", "rank").with_columns(
        text=pl.Series([describe(row) for row in named], dtype=pl.String),
        at_stake=pl.Series([_stake_in_words(row) for row in named], dtype=pl.String),
    )
    value, unpriced = rows.select(
        pl.when(pl.col("value").count() > 0).then(pl.sum("value")),
        readable(pl.col("stake").filter(pl.col("value").is_null()).sum()),
    ).row(0)
    return Worklist(lines, rows.height, float(rows["rank"].sum()), value, unpriced)


def _stake_in_words(row: Row) -> str | None:
    if not row["stake"]:
        return None
    return units(row["stake"]) if row["value"] is None else money(row["value"])


def _at_stake(rows: pl.DataFrame, stake: pl.Expr, worth: str) -> pl.DataFrame:
    """Put `stake` units at stake, each worth its `cost` or its `price`, or else the other of the two."""
    stake, each = stake.fill_null(0), pl.coalesce(worth, "cost", "price")
    return rows.with_columns(stake=stake, value=stake * each, rank=stake * pl.coalesce(each, "weight"))


def _over_stores(rows: pl.DataFrame, keys: list[str], *more: pl.Expr) -> pl.DataFrame:
    """One line for a product's rows that agree in `keys`. If it is about several stores, it leads to their total."""
    count = pl.col("stores").list.len()
    only = pl.col("stores").list.first()
    return (
        rows.group_by("product", *keys)
        .agg(*_summed_stakes(), *more, stores=pl.col("unit").unique().sort())
        .with_columns(
            level=pl.when(count == 1).then(pl.lit("store")).otherwise(pl.lit("total")),
            unit=pl.when(count == 1).then(only).otherwise(pl.lit("total")),
            where=pl.when(count == 1).then(only).otherwise(pl.format("{} stores", count)),
            stores=pl.when(count.is_between(2, MAX_STORES_NAMED)).then("stores"),
        )
    )


def _summed_stakes() -> list[pl.Expr]:
    return [pl.sum("stake", "rank"), pl.when(pl.col("value").null_count() == 0).then(pl.sum("value"))]


def _held(orders: pl.DataFrame) -> Worklist:
    held = orders.filter(pl.col("held").is_not_null())
    return _ranked(_at_stake(held, pl.col("order_units"), "cost"), lambda row: _sentence(row["held"]))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def _running_out(orders: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        coming = f", {rough(row['on_order'])} on order" if row["on_order"] else ""
        return (
            f"{rough(row['on_hand'])} on hand{coming}: about {rough(row['units_short'])} short "
            f"before the week of {day(row['arrival_week'])}."
        )

    likely = orders.filter(pl.col("run_out_chance") >= LIKELY)
    return _ranked(_at_stake(likely, pl.col("units_short"), "price"), describe)


def _overstock(orders: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        cover = row["position"] / row["weekly"] if row["weekly"] else float("inf")
        lasts = "more than a year" if cover > 52 else f"{cover:.0f} weeks"
        return f"{rough(row['position'])} on hand or on order: {lasts} of sales at the coming weeks' rate."

    weekly, surplus = pl.col("mean") / pl.col("lead_time"), pl.col("position") - pl.col("order_up_to")
    ample = orders.filter(surplus > pl.max_horizontal(SURPLUS_WEEKS * weekly, "order_up_to", 1))
    return _ranked(_at_stake(ample.with_columns(weekly=weekly), surplus, "cost"), describe)


def _flags(flags: pl.LazyFrame, orders: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """Each flag with its pair's expected sales and stock, which are null where it has no order."""
    pairs = orders.filter(IS_STORE).select("product", "unit", "mean", "position", "unit_cost")
    rows = flags.rename({"store": "unit"}).collect().join(pairs, ["product", "unit"], "left")
    return with_money(rows, products)


def _flagged(flags: pl.DataFrame, *kinds: str) -> pl.DataFrame:
    return flags.filter(pl.col("flag").is_in(kinds))


def _dated(words: str, week: date | None, otherwise: str = "") -> str:
    """A flag's week is that of a sale, so it is missing where there has been none."""
    return otherwise if week is None else f"{words} in the week of {day(week)}."


def _launches(flags: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        start = _dated("First sold", row["week"], "Not sold yet.")
        return f"{start} Expect to sell {units(row['stake'])}."

    launches = _at_stake(_flagged(flags, "launch"), pl.col("mean"), "price")
    return _ranked(_over_stores(launches, [], pl.min("week")), describe)


def _endings(flags: pl.DataFrame, origin: date) -> Worklist:
    def describe(row: Row) -> str:
        end = {
            "ending": "Sales are to end, by the plan or an end date.",
            "delisted": _dated("No longer selling: last sold", row["week"], "No longer selling."),
            "off_season": _dated("Out of season: last sold", row["week"], "Out of season."),
        }[row["flag"]]
        return end + (f" {units(row['position'])} on hand or on order." if row["position"] else "")

    is_recent = pl.col("week") > origin - timedelta(weeks=RECENT_WEEKS)
    endings = _flagged(flags, "ending", "delisted", "off_season").filter(
        (pl.col("flag") == "ending") | is_recent | (pl.col("position") > 0)
    )
    stock_or_sales = _at_stake(endings, pl.coalesce("position", "mean"), "cost")
    return _ranked(_over_stores(stock_or_sales, ["flag"], pl.max("week"), pl.sum("position")), describe)


def _stores(flags: pl.DataFrame, origin: date) -> Worklist:
    def describe(row: Row) -> str:
        if row["flag"] == "new":
            news = _dated("New: first sales", row["first"], "New, with no sales yet.")
        elif row["last"] in (origin, None):
            news = "Closed in some or all of the coming weeks, by the plan or its end date."
        else:
            news = _dated("Closed: last sales", row["last"])
        return f"{news} This affects {counted(row['products'], 'product')}."

    stores = (
        _at_stake(_flagged(flags, "new", "closed"), pl.col("mean"), "price")
        .group_by("unit", "flag")
        .agg(*_summed_stakes(), first=pl.min("week"), last=pl.max("week"), products=pl.n_unique("product"))
        .with_columns(product=pl.lit(None, pl.String), level=pl.lit("store"))
    )
    return _ranked(stores, describe)


def _adjusted(adjustments: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        first, last = day(row["first"]), day(row["last"])
        weeks = f"the week of {first}" if first == last else f"the weeks of {first} to {last}"
        amounts = f"From {rough(row['unadjusted_mean'])} to {units(row['mean'])} in {weeks}."
        return f"{row['who']}, {row['change']}: {row['why'].removesuffix('.')}. {amounts}"

    moved = _at_stake(adjustments, (pl.col("mean") - pl.col("unadjusted_mean")).abs(), "price")
    spans = [pl.sum("mean", "unadjusted_mean"), pl.min("week").alias("first"), pl.max("week").alias("last")]
    return _ranked(_over_stores(moved, ["adjustment", "who", "why", "change"], *spans), describe)


def _odd_sales(flags: pl.DataFrame, origin: date) -> Worklist:
    def describe(row: Row) -> str:
        if row["flag"] == "suspect":
            return (
                f"{units(row['units'])} in the week of {day(row['week'])} is far out of line, and was not learnt from."
            )
        return _dated("No sales lately: last sold", row["week"], "No sales lately.")

    suspect = _flagged(flags, "suspect").filter(pl.col("week") > origin - timedelta(weeks=RECENT_WEEKS))
    weeks = _over_stores(_at_stake(suspect, pl.col("units"), "price"), ["flag", "week"], pl.sum("units"))
    stalled = _over_stores(_at_stake(_flagged(flags, "stalled"), pl.col("mean"), "price"), ["flag"], pl.max("week"))
    return _ranked(pl.concat([weeks, stalled], how="diagonal"), describe)


def _misses(last_week: pl.LazyFrame | None, products: pl.DataFrame) -> Worklist | None:
    if last_week is None:
        return None
    miss = (pl.col("actual") - pl.col("mean")).abs()
    rows = last_week.filter(miss >= 1).select("product", "unit", "mean", "actual", level=pl.lit("store")).collect()
    return _ranked(
        _at_stake(with_money(rows, products), miss, "price"),
        lambda row: f"Sold {rough(row['actual'])} against {rough(row['mean'])} expected.",
    )


def _changes(orders: pl.DataFrame, previous: pl.DataFrame, products: pl.DataFrame, level: str) -> Worklist | None:
    def describe(row: Row) -> str:
        if row["order_up_to"] is None:
            return f"No order now. It was up to {rough(row['before'])}."
        if row["before"] is None:
            return f"Order up to {rough(row['order_up_to'])}. It had no order before."
        weeks = f", now for {counted(row['lead_time'], 'week')} and then for {row['weeks_before']}"
        return (
            f"Order up to {rough(row['order_up_to'])}, {'up' if row['order_up_to'] > row['before'] else 'down'} "
            f"from {rough(row['before'])}{weeks * (row['lead_time'] != row['weeks_before'])}."
        )

    before = previous.filter(level=level).select(*UNIT, before="order_up_to", weeks_before="lead_time")
    if before.is_empty():
        return None
    change = (pl.col("order_up_to").fill_null(0) - pl.col("before").fill_null(0)).abs()
    now = orders.filter(level=level).select(*UNIT, "order_up_to", "lead_time")
    rows = now.join(before, UNIT, "full", coalesce=True).filter(change >= 1)
    return _ranked(_at_stake(with_money(rows, products), change, "price"), describe)
