"""The worklists that come from the model's flags."""

from datetime import date, timedelta

import polars as pl

from tasks.report.catalogue import with_money
from tasks.report.formats import counted, day, units
from tasks.report.orders import IS_STORE
from tasks.report.stakes import Row, Worklist, at_stake, over_stores, ranked, summed_stakes

# A product that stopped selling longer ago than this, and has no stock left, needs no decision.
RECENT_WEEKS = 13
ENDINGS = ("ending", "delisted", "off_season")


def read_flags(flags: pl.LazyFrame, orders: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """Each flag with its pair's expected sales and stock, which are null where it has no order."""
    pairs = orders.filter(IS_STORE).select("product", "unit", "mean", "position", "unit_cost")
    rows = flags.rename({"store": "unit"}).collect().join(pairs, ["product", "unit"], "left")
    return with_money(rows, products)


def _flagged(flags: pl.DataFrame, *kinds: str) -> pl.DataFrame:
    return flags.filter(pl.col("flag").is_in(kinds))


def _dated(words: str, week: date | None, otherwise: str = "") -> str:
    """A flag's week is that of a sale, so it is missing where there has been none."""
    return otherwise if week is None else f"{words} in the week of {day(week)}."


def launches(flags: pl.DataFrame) -> Worklist:
    def describe(row: Row) -> str:
        start = _dated("First sold", row["week"], "Not sold yet.")
        return f"{start} Expect to sell {units(row['stake'])}."

    rows = at_stake(
        _flagged(flags, "launch").filter((pl.col("mean") > 0) | pl.col("week").is_null()), pl.col("mean"), "price"
    )
    return ranked(over_stores(rows, [], pl.min("week")), describe)


def endings(flags: pl.DataFrame, origin: date) -> Worklist:
    def describe(row: Row) -> str:
        end = {
            "ending": "Sales are to end, by the plan or an end date.",
            "delisted": _dated("No longer selling: last sold", row["week"], "No longer selling."),
            "off_season": _dated("Out of season: last sold", row["week"], "Out of season."),
        }[row["flag"]]
        return end + (f" {units(row['position'])} on hand or on order." if row["position"] else "")

    is_recent = pl.col("week") > origin - timedelta(weeks=RECENT_WEEKS)
    rows = _flagged(flags, *ENDINGS).filter((pl.col("flag") == "ending") | is_recent | (pl.col("position") > 0))
    stock_or_sales = at_stake(rows, pl.coalesce("position", "mean"), "cost")
    return ranked(over_stores(stock_or_sales, ["flag"], pl.max("week"), pl.sum("position")), describe)


def new_and_closed_stores(flags: pl.DataFrame, origin: date) -> Worklist:
    def describe(row: Row) -> str:
        if row["flag"] == "new":
            news = _dated("New: first sales", row["first"], "New, with no sales yet.")
        elif row["last"] in (origin, None):
            news = "Closed in some or all of the coming weeks, by the plan or its end date."
        else:
            news = _dated("Closed: last sales", row["last"])
        return f"{news} This affects {counted(row['products'], 'product')}."

    stores = (
        at_stake(_flagged(flags, "new", "closed"), pl.col("mean"), "price")
        .group_by("unit", "flag")
        .agg(*summed_stakes(), first=pl.min("week"), last=pl.max("week"), products=pl.n_unique("product"))
        .with_columns(product=pl.lit(None, pl.String), level=pl.lit("store"))
    )
    return ranked(stores, describe)


def odd_sales(flags: pl.DataFrame, origin: date) -> Worklist:
    def describe(row: Row) -> str:
        if row["flag"] == "suspect":
            return (
                f"{units(row['units'])} in the week of {day(row['week'])} is far out of line, and was not learnt from."
            )
        return _dated("No sales lately: last sold", row["week"], "No sales lately.")

    suspect = _flagged(flags, "suspect").filter(pl.col("week") > origin - timedelta(weeks=RECENT_WEEKS))
    weeks = over_stores(at_stake(suspect, pl.col("units"), "price"), ["flag", "week"], pl.sum("units"))
    stalled = over_stores(at_stake(_flagged(flags, "stalled"), pl.col("mean"), "price"), ["flag"], pl.max("week"))
    return ranked(pl.concat([weeks, stalled], how="diagonal"), describe)
