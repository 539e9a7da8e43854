"""What the reports take from the product master: names, groups, and what a unit is worth."""

from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

PRICE_WEEKS = 13
LABELS = ["name", "category", "department", "supplier"]
_SCHEMA = dict.fromkeys(["product", *LABELS, "predecessor"], pl.String) | dict.fromkeys(["cost", "price"], pl.Float64)


def catalogue(codes: pl.Series, master: pl.DataFrame | None) -> pl.DataFrame:
    """One row for each product of a run, with null for what the master does not say."""
    given = pl.DataFrame(schema=_SCHEMA) if master is None else master
    known = given.select(
        pl.col(name).cast(dtype) if name in given else pl.lit(None, dtype).alias(name)
        for name, dtype in _SCHEMA.items()
    )
    return codes.unique().sort().to_frame("product").join(known, "product", "left", maintain_order="left")


def with_shelf_prices(products: pl.DataFrame, sales: Sequence[pl.LazyFrame], origin: date) -> pl.DataFrame:
    """Where the master gives no price, take the recent median of a driver that is called `price`."""
    priced = [part for part in sales if part.collect_schema().get("price", pl.Null()).is_numeric()]
    if not priced or not products["price"].has_nulls():
        return products
    recent = pl.col("week") > origin - timedelta(weeks=PRICE_WEEKS)
    medians = pl.concat(
        part.filter(recent, pl.col("price") > 0)
        .group_by("product")
        .agg(shelf=pl.median("price").cast(pl.Float64))
        .with_columns(pl.col("product").cast(pl.String))
        .collect(engine="streaming")
        for part in priced
    ).unique("product")
    filled = products.join(medians, "product", "left", maintain_order="left")
    return filled.with_columns(price=pl.coalesce("price", "shelf")).drop("shelf")


def with_money(rows: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """Add each row's `cost` and `price` of a unit, and its `weight` in a ranking by money.

    A product with neither is ranked as if it had the median price, so that it is not buried.
    """
    own_cost = ["unit_cost"] if "unit_cost" in rows else []
    typical = products.select(pl.coalesce("price", "cost").median()).item()
    return (
        rows.join(products.select("product", "cost", "price"), "product", "left", maintain_order="left")
        .with_columns(cost=pl.coalesce(*own_cost, "cost"))
        .with_columns(weight=pl.coalesce("price", "cost", typical or 1.0))
    )
