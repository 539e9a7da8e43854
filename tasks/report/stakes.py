"""What is at stake on a line of a worklist, and the ranking by it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from tasks.report.formats import money, readable, units
from tasks.report.run import UNIT

MAX_LINES = 1_000
MAX_STORES_NAMED = 50

Row = dict[str, Any]


@dataclass(frozen=True)
class Worklist:
    """`lines` are the largest of `count`, and `rank` places the list among the others.

    `value` is the stake of all that have a price, and `units` the others'.
    """

    lines: pl.DataFrame
    count: int
    rank: float
    value: float | None
    units: float | None


def ranked(rows: pl.DataFrame, describe: Callable[[Row], str]) -> Worklist:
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


def at_stake(rows: pl.DataFrame, stake: pl.Expr, worth: str) -> pl.DataFrame:
    """Put `stake` units at stake, each worth its `cost` or its `price`, or else the other of the two."""
    stake, each = stake.fill_null(0), pl.coalesce(worth, "cost", "price")
    return rows.with_columns(stake=stake, value=stake * each, rank=stake * pl.coalesce(each, "weight"))


def over_stores(rows: pl.DataFrame, keys: list[str], *more: pl.Expr) -> pl.DataFrame:
    """One line for a product's rows that agree in `keys`. If it is about several stores, it leads to their total."""
    count = pl.col("stores").list.len()
    only = pl.col("stores").list.first()
    return (
        rows.group_by("product", *keys)
        .agg(*summed_stakes(), *more, stores=pl.col("unit").unique().sort())
        .with_columns(
            level=pl.when(count == 1).then(pl.lit("store")).otherwise(pl.lit("total")),
            unit=pl.when(count == 1).then(only).otherwise(pl.lit("total")),
            where=pl.when(count == 1).then(only).otherwise(pl.format("{} stores", count)),
            stores=pl.when(count.is_between(2, MAX_STORES_NAMED)).then("stores"),
        )
    )


def summed_stakes() -> list[pl.Expr]:
    return [pl.sum("stake", "rank"), pl.when(pl.col("value").null_count() == 0).then(pl.sum("value"))]
