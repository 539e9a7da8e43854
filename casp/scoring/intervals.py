"""Confidence intervals for a ratio of two sums of weekly losses, when the weeks depend on each other.

A week is one observation, however many stores it has, since a week's stores err together. The variance of the
log ratio comes from the slowest few cosine waves through the weeks, and the critical value from Student's t with
one degree of freedom for each wave: the equal-weighted cosine test of Lazarus, Lewis, Stock and Watson (2018).
"""

import math

import numpy as np
import polars as pl
from scipy.special import stdtrit

CONFIDENCE = 0.95
MIN_WEEKS = 4
_MAX_WAVES = 12
_ROUNDING = 1e-9


def ratio_intervals(weekly: pl.DataFrame, groups: list[str]) -> pl.DataFrame:
    """For each group's `week`, `horizon`, `loss` and `reference_loss`: the sums, ratio, low, high and distinct."""
    loss, reference, weeks = pl.col("loss"), pl.col("reference_loss"), pl.col("weeks")
    influence = (loss / loss.sum() - reference / reference.sum()).over(groups)
    phase = (math.pi * (pl.col("week").rank() - 0.5) / pl.len()).over(groups)
    waves = range(1, _MAX_WAVES + 1)
    totals = (
        weekly.with_columns(influence=influence, phase=phase)
        .group_by(groups, maintain_order=True)
        .agg(
            loss.sum(),
            reference.sum(),
            pl.len().cast(pl.Int64).alias("weeks"),
            *((pl.col("influence") * (j * pl.col("phase")).cos()).sum().alias(f"wave{j}") for j in waves),
        )
    )
    # Forecasts h weeks ahead share h - 1 weeks of surprises, so their waves must be slower.
    used = pl.min_horizontal((0.4 * weeks ** (2 / 3)).round(), weeks // (2 * pl.col("horizon"))).clip(1, _MAX_WAVES)
    variance = 2 * pl.sum_horizontal(pl.col(f"wave{j}") ** 2 * (used >= j) for j in waves) / used
    critical = pl.lit(pl.Series(stdtrit(np.array(waves), (1 + CONFIDENCE) / 2))).gather(used.cast(pl.Int32) - 1)
    margin = pl.when(weeks >= MIN_WEEKS).then((critical * variance.sqrt()).exp().fill_nan(None))
    ratio = pl.when(reference > 0).then(loss / reference).when(loss == 0).then(1.0)
    return totals.select(
        *groups, weeks, loss, reference, ratio=ratio, low=ratio / margin, high=ratio * margin
    ).with_columns(distinct=((pl.col("low") > 1 + _ROUNDING) | (pl.col("high") < 1 - _ROUNDING)).fill_null(False))
