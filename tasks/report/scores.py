"""The views of a backtest that its report and its artifacts draw."""

from datetime import date
from typing import Any

import polars as pl
import polars.selectors as cs

from tasks.report.formats import precise, readable, readable_gap
from tasks.report.run import LazyTables, Outline

ROWS_AT_ONCE = 3_000_000
WORST_MISSES = 10
PROBABILITIES = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
RIVALS = {"moving-average": "a moving average", "seasonal-naive": "last year's sales", "own": "your own forecasts"}
CELL = ["level", "horizon", "quantile"]
ALL_PRODUCTS = pl.col("product").is_null()
# Metrics cover the forecasts that all methods share, whereas a loss ratio covers those of one method and its reference.
SHARED_LOSS = pl.col("check_loss") * pl.col("rows")


def first_cell(ratios: pl.DataFrame, outline: Outline) -> dict[str, Any]:
    """The level, horizon and quantile to show first: the nearest week and the commonest, then highest, quantile."""
    cells = ratios.filter(level=outline.level).group_by(CELL).len()
    return cells.sort("horizon", "len", "quantile", descending=[False, True, True]).select(CELL).row(0, named=True)


def ratio_rows(ratios: pl.DataFrame, metrics: pl.LazyFrame) -> pl.DataFrame:
    """Each loss ratio with its verdict in words and the method's other scores."""
    from tasks.terminal.ratio_table import VERDICT  # Brings in scipy, which a forecast's report can do without.

    keys = ["product", *CELL, "method"]
    is_reference = pl.col("method") == pl.col("reference")
    overall = metrics.filter(pl.col("unit").is_null(), pl.col("week").is_null()).collect()
    return precise(
        ratios.join(overall, on=keys, how="left", nulls_equal=True)
        .sort("product", *CELL, "ratio", "method")
        .select(
            *keys,
            *("k", "reference", "ratio", "crps", "log_score"),
            pl.col("rows").alias("forecasts"),
            SHARED_LOSS.alias("loss"),
            pl.when(~is_reference).then(pl.col("low", "high")),
            pl.col("coverage", "fill_rate", "bias", "wape").round(3),
            verdict=pl.when(is_reference).then(pl.lit("the reference")).otherwise(VERDICT),
        )
    )


def gain_rows(gains: pl.DataFrame, outline: Outline) -> pl.DataFrame:
    """The share of each rival's loss that the leading method saved, with its interval and a verdict in words."""
    from tasks.terminal.ratio_table import VERDICT

    rivals = pl.col("reference")
    order = [rivals.replace_strict(list(RIVALS), range(len(RIVALS)), default=len(RIVALS)), rivals]
    return precise(
        gains.sort("product", *order, pl.col("level").cast(pl.Enum(outline.levels))).select(
            *("product", *CELL, "method"),
            rival=rivals.replace(RIVALS),
            gain=(1 - pl.col("ratio")).round(3),
            least=(1 - pl.col("high")).round(3),
            most=(1 - pl.col("low")).round(3),
            verdict=VERDICT,
        )
    )


def scored_weeks(tables: LazyTables) -> list[date]:
    return tables["weekly_losses"].select(pl.col("week").unique().sort()).collect()["week"].to_list()


def loss_by_week(metrics: pl.LazyFrame) -> pl.LazyFrame:
    """The loss of each product, and with a null product of all, in the weeks that every method has."""
    methods = pl.col("method").n_unique()
    return (
        metrics.filter(pl.col("unit").is_null(), pl.col("week").is_not_null())
        .filter(methods.over("product", *CELL, "week") == methods.over("product", *CELL))
        .select("product", *CELL, "method", "week", loss=SHARED_LOSS)
        .sort("product", *CELL, "method", "week")
    )


def calibration(scores: pl.LazyFrame) -> pl.DataFrame:
    """The share of outcomes at or below each of `PROBABILITIES`' quantiles, by product and for all together."""
    keys = ["level", "horizon", "method"]
    below = {f"below {probability}": (pl.col("pit") <= probability).sum() for probability in PROBABILITIES}
    known = scores.filter(pl.col("pit").is_finite())
    counts = known.group_by("product", *keys).agg(pl.len(), **below).collect(engine="streaming")
    counts = pl.concat([counts, counts.group_by(keys).agg(pl.sum("len", *below))], how="diagonal")
    return counts.select("product", *keys, shares=pl.concat_list((pl.col(*below) / pl.col("len")).round(3)))


def worst_misses(tables: LazyTables, outline: Outline) -> pl.DataFrame:
    """The first method's costliest forecasts in each cell. In the lists for all products, only `item` names one."""
    from casp.scoring.losses import check_loss, scored

    rows = outline.of_method(scored(tables)).select(
        "product", *CELL, "unit", "week", "actual", "scored_forecast", item="product", loss=check_loss()
    )
    # A few products at a time, as a group's rows are held in memory.
    sizes = rows.group_by("product").len().sort("product").collect(engine="streaming")
    batches = sizes.group_by(batch=pl.col("len").cast(pl.Int64).cum_sum() // ROWS_AT_ONCE).agg("product")
    by_product = pl.concat(
        _worst(rows.filter(pl.col("product").is_in(products), pl.col("loss") > 0), ["product", *CELL])
        for products in batches["product"].to_list()
    )
    return (
        pl.concat([by_product, _worst(by_product.lazy().drop("product"), CELL)], how="diagonal")
        .sort("product", *CELL, "loss", descending=True)
        .with_columns(
            readable(pl.col("actual", "scored_forecast", "loss")),
            miss=readable_gap(pl.col("actual"), pl.col("scored_forecast")),
        )
    )


def _worst(rows: pl.LazyFrame, groups: list[str]) -> pl.DataFrame:
    worst = rows.group_by(groups).agg(pl.all().top_k_by(["loss", "week", "unit", "item"], WORST_MISSES))
    return worst.explode(cs.exclude(groups)).collect()
