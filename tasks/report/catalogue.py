"""What the reports take from the product master: names, groups, and what a unit is worth."""

import polars as pl

LABELS = ["name", "category", "department", "supplier"]
_SCHEMA = dict.fromkeys(["product", *LABELS], pl.String) | dict.fromkeys(["cost", "price"], pl.Float64)


def catalogue(codes: pl.Series, master: pl.DataFrame | None) -> pl.DataFrame:
    """One row for each product of a run, with null for what the master does not say."""
    given = pl.DataFrame(schema=_SCHEMA) if master is None else master
    known = given.select(
        pl.col(name).cast(dtype) if name in given else pl.lit(None, dtype).alias(name)
        for name, dtype in _SCHEMA.items()
    )
    return codes.unique().sort().to_frame("product").join(known, "product", "left", maintain_order="left")


def with_money(rows: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """Add each row's `cost` and `price` of a unit, either standing in for the other, and its `weight` in a ranking.

    A product with neither is ranked as if it had the median price, so that it is not buried.
    """
    own_cost = ["unit_cost"] if "unit_cost" in rows else []
    return (
        rows.join(products.select("product", "cost", "price"), "product", "left", maintain_order="left")
        .with_columns(cost=pl.coalesce(*own_cost, "cost", "price"), price=pl.coalesce("price", *own_cost, "cost"))
        .with_columns(weight=pl.coalesce("price", pl.lit(products["price"].median()), pl.median("price"), 1.0))
    )
