"""Whether planners' adjustments brought the forecast closer to the sales that followed."""

import polars as pl

from casp.scoring.losses import ACTUAL, share


def score_adjustments(adjusted: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    """From rows of `adjustments` with an `actual`: one row for each who and why, after one for all together (null).

    A week counts once, by its latest forecast. `error` and `unadjusted_error` are sums of |mean - actual|, and
    `error_saved` is 1 less their ratio, so it is positive where the adjustment helped.
    """
    rows = adjusted.lazy().filter(ACTUAL.is_finite())
    rows = rows.filter(pl.col("horizon") == pl.min("horizon").over("product", "unit", "week"))
    sums = [
        pl.len().cast(pl.Int64).alias("rows"),
        pl.sum("actual", "unadjusted_mean", "mean"),
        (pl.col("unadjusted_mean") - ACTUAL).abs().sum().alias("unadjusted_error"),
        (pl.col("mean") - ACTUAL).abs().sum().alias("error"),
    ]
    # Where several adjustments fall on one week, each has a row, but the week counts once in the whole.
    whole = rows.unique(["product", "unit", "week"], keep="last", maintain_order=True).select(sums)
    each = rows.group_by("who", "why").agg(sums).sort("unadjusted_error", "who", "why", descending=[True, False, False])
    return (
        pl.concat([each.clear(), whole.filter(pl.col("rows") > 0), each], how="diagonal")
        .with_columns(
            error_saved=1 - share(pl.col("error"), pl.col("unadjusted_error")),
            helped=pl.col("error") < pl.col("unadjusted_error"),
        )
        .collect()
    )
