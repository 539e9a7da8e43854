"""What a reader should check: flagged stores, and products that fell back to a simple forecast."""

import polars as pl

from tasks.report.formats import readable
from tasks.report.run import LazyTables

FLAGS = ["new", "closed", "suspect", "delisted"]
MAX_ROWS_PER_FLAG = 1_000


def flagged_stores(tables: LazyTables, stores: pl.DataFrame, level: str) -> tuple[pl.DataFrame, dict[str, int], int]:
    """The latest flags of each kind, the number of stores with each kind, and the number of rows left out.

    A store that is new or closed gets one row for all its products.
    """
    of_store = pl.col("flag").is_in(["new", "closed"])
    rows = (
        tables["flags"]
        .group_by("flag", "store", pl.when(~of_store).then(pl.struct("product", "week")).alias("apart"))
        .agg(pl.first("product"), pl.len(), earliest=pl.min("week"), latest=pl.max("week"), units=pl.first("units"))
        .select(
            "flag",
            "store",
            product=pl.when(pl.col("len") == 1).then("product").otherwise(pl.format("{} products", "len")),
            week=pl.when(flag="new").then("earliest").otherwise("latest"),
            units=pl.when(flag="suspect").then(readable(pl.col("units"))),
        )
        .collect(engine="streaming")
    )
    counts = dict.fromkeys(FLAGS, 0) | dict(rows.group_by("flag").agg(pl.n_unique("store")).iter_rows())
    shown = (
        rows.sort(
            pl.col("flag").cast(pl.Enum(FLAGS)), "week", "store", "product", descending=[False, True, False, False]
        )
        .group_by("flag", maintain_order=True)
        .head(MAX_ROWS_PER_FLAG)
    )
    if level in stores.columns and level != "store":
        chains = stores.select("store", unit=level).cast(pl.String)
        shown = shown.join(chains, on="store", how="left", maintain_order="left")
    return shown, counts, rows.height - shown.height


def fallbacks(tables: LazyTables) -> pl.DataFrame:
    """One row per product and method that fell back, with the number of origins and the latest reason."""
    return (
        tables["models"]
        .filter(status="fallback")
        .group_by("product", "method")
        .agg(pl.len().alias("origins"), pl.col("message").sort_by("origin").last().str.head(300))
        .sort("product", "method")
        .collect()
    )
