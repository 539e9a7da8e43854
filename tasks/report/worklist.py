"""What a planner should look at this week: a list for each kind of trouble, largest stake first."""

from datetime import date

import polars as pl

from tasks.report.catalogue import with_money
from tasks.report.flags import ENDINGS, endings, launches, new_and_closed_stores, odd_sales, read_flags
from tasks.report.formats import counted, day, rough, units
from tasks.report.orders import IS_STORE
from tasks.report.run import UNIT, Background, LazyTables, Outline
from tasks.report.stakes import Row, Worklist, at_stake, over_stores, ranked

LIKELY = 0.5
SURPLUS_WEEKS = 8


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
    flags = read_flags(tables["flags"], orders, products)
    adjustments = outline.of_method(tables["adjustments"]).filter(IS_STORE).collect()
    by_stake = {
        "short": _running_out(orders),
        "surplus": _overstock(orders, flags),
        "launches": launches(flags),
        "endings": endings(flags, origin),
        "stores": new_and_closed_stores(flags, origin),
        "adjusted": _adjusted(with_money(adjustments, products)),
        "odd": odd_sales(flags, origin),
    }
    lists = {
        "held": _held(orders),
        **dict(sorted(by_stake.items(), key=lambda item: -item[1].rank)),
        "misses": _misses(background.last_week, products),
        "changes": _changes(orders, previous, products, outline.level),
    }
    return {kind: worklist for kind, worklist in lists.items() if worklist and worklist.count}


def _held(orders: pl.DataFrame) -> Worklist:
    held = orders.filter(pl.col("held").is_not_null())
    return ranked(at_stake(held, pl.col("order_units"), "cost"), lambda row: _sentence(row["held"]))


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
    return ranked(at_stake(likely, pl.col("units_short"), "price"), describe)


def _overstock(orders: pl.DataFrame, flags: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        cover = row["position"] / row["weekly"] if row["weekly"] else float("inf")
        lasts = "more than a year" if cover > 52 else f"{cover:.0f} weeks"
        return f"{rough(row['position'])} on hand or on order: {lasts} of sales at the coming weeks' rate."

    weekly, surplus = pl.col("mean") / pl.col("lead_time"), pl.col("position") - pl.col("order_up_to")
    ample = orders.filter(surplus > pl.max_horizontal(SURPLUS_WEEKS * weekly, "order_up_to", 1))
    # The stock of a line that is ending is on that list.
    ending = flags.filter(pl.col("flag").is_in(ENDINGS)).select("product", "unit", level=pl.lit("store"))
    ample = ample.join(ending, UNIT, "anti")
    return ranked(at_stake(ample.with_columns(weekly=weekly), surplus, "cost"), describe)


def _adjusted(adjustments: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        first, last = day(row["first"]), day(row["last"])
        weeks = f"the week of {first}" if first == last else f"the weeks of {first} to {last}"
        amounts = f"From {rough(row['unadjusted_mean'])} to {units(row['mean'])} in {weeks}."
        return f"{row['who']}, {row['change']}: {row['why'].removesuffix('.')}. {amounts}"

    moved = at_stake(adjustments, (pl.col("mean") - pl.col("unadjusted_mean")).abs(), "price")
    spans = [pl.sum("mean", "unadjusted_mean"), pl.min("week").alias("first"), pl.max("week").alias("last")]
    return ranked(over_stores(moved, ["adjustment", "who", "why", "change"], *spans), describe)


def _misses(last_week: pl.LazyFrame | None, products: pl.DataFrame) -> Worklist | None:
    if last_week is None:
        return None
    miss = (pl.col("actual") - pl.col("mean")).abs()
    rows = last_week.filter(miss >= 1).select("product", "unit", "mean", "actual", level=pl.lit("store")).collect()
    return ranked(
        at_stake(with_money(rows, products), miss, "price"),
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
    return ranked(at_stake(with_money(rows, products), change, "price"), describe)
