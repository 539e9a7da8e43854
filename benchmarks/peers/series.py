"""Store and chain series in the shape that the peers need, and what they are asked to forecast."""

from collections.abc import Sequence

import polars as pl

KEY = ["product", "level", "unit"]
LEAD_TIME = 4
# Each target is the sum of sales over these weeks after the origin.
TARGETS = {
    "1 week ahead": (1,),
    f"{LEAD_TIME} weeks ahead": (LEAD_TIME,),
    f"{LEAD_TIME}-week order": tuple(range(1, LEAD_TIME + 1)),
}
NEXT_WEEK, LATER_WEEK, ORDER = TARGETS


def weekly_series(sales: pl.DataFrame, stores: pl.DataFrame, drivers: Sequence[str]) -> pl.DataFrame:
    """One row for each product, store or chain, and week from its first: chains first, then in order of time.

    `units` is null in a gap. `y` has the store's recent median there, so its chain does not dip.
    """
    store = ["product", "store"]
    # Not the last figure, which before a long closure is often that of a partial week.
    recent = pl.when(pl.col("units").is_not_null()).then(pl.col("units").rolling_median(13, min_samples=1))
    usual = recent.forward_fill().over(store)
    by_store = (
        sales.group_by(store)
        .agg(first=pl.col("week").min())
        .select(*store, week=pl.date_ranges("first", pl.lit(sales["week"].max()), "1w"))
        .explode("week")
        .join(sales, [*store, "week"], "left")
        .join(stores.select("store", "chain"), "store")
        .sort(*store, "week")
        .with_columns(pl.col(drivers).cast(pl.Float64).forward_fill().over(store), y=pl.coalesce("units", usual))
    )
    by_chain = by_store.group_by("product", "chain", "week").agg(
        pl.col(drivers).mean(), pl.col("y").sum(), units=pl.when(pl.col("units").count() > 0).then(pl.col("y").sum())
    )
    return pl.concat(
        rows.select(
            "product",
            pl.lit(level).alias("level"),
            pl.col(level).alias("unit"),
            "chain",
            "week",
            "units",
            "y",
            *drivers,
        )
        for level, rows in (("chain", by_chain), ("store", by_store))
    ).sort(*KEY, "week")
