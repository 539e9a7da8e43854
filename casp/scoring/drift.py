"""Whether published forecasts have lately stopped covering, or centring on, the sales that followed."""

from datetime import timedelta

import numpy as np
import polars as pl
from scipy.special import bdtr, bdtrc, ndtri, rel_entr, stdtrit

from casp.paper.spectrum import Array
from casp.scoring.losses import ACTUAL, share

RECENT_WEEKS = 8
_SIGNIFICANCE = 0.005  # on each side
# Smaller departures are not worth a flag. Coverage is in standard deviations of one outcome: 3 points at 0.95.
_COVERAGE_TOLERANCE, _BIAS_TOLERANCE = 0.14, 0.05
# Departures this gross need not last: a chance below this even if a week's units all erred as one, or this bias.
_GROSS_CHANCE, _GROSS_BIAS = 0.1, 0.3


def drift(published: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    """Coverage and bias over the last `RECENT_WEEKS` weeks with sales, from rows of `forecasts` with an `actual`.

    One row for each method, product (null for all together), level, horizon and quantile. A departure is flagged
    when it is large enough to matter, too large for chance among that many rows, and either steady or gross.
    """
    columns = published.collect_schema().names()
    cell = [column for column in ("method", "level", "horizon", "quantile") if column in columns]
    forecast = pl.coalesce(column for column in ("scored_forecast", "forecast") if column in columns)
    error = pl.col("mean") - ACTUAL
    # When stores err together, weeks without one outcome past a far quantile are normal. So a forecast counts as
    # too far out only if the point halfway back to the mean would have done its job.
    halfway = (forecast + pl.col("mean")) / 2
    weekly = (
        published.lazy()
        .filter(ACTUAL.is_finite())
        .filter(pl.col("week") > pl.col("week").max() - timedelta(weeks=RECENT_WEEKS))
        .group_by("product", *cell, "week")
        .agg(
            rows=pl.len().cast(pl.Int64),
            covered=ACTUAL.le(forecast).sum().cast(pl.Int64),
            most=ACTUAL.le(pl.max_horizontal(forecast, halfway)).sum().cast(pl.Int64),
            # Strictly below, as sales of 0 against a forecast of 0 are no sign that the forecast is too high.
            fewest=ACTUAL.lt(pl.min_horizontal(forecast, halfway)).sum().cast(pl.Int64),
            error=error.sum(),
            squared_error=(error**2).sum(),
            volume=ACTUAL.abs().sum(),
            # Whole units vary at least as Poisson's counts do, even in weeks when none happens to sell.
            least_variance=pl.col("mean").sum() * (ACTUAL % 1 == 0).all(),
        )
        .collect(engine="streaming")
    )
    sums = pl.col("rows", "covered", "most", "fewest", "error", "squared_error", "volume", "least_variance").sum()
    cells = (
        pl.concat([weekly, weekly.group_by(*cell, "week").agg(sums)], how="diagonal")
        .group_by("product", *cell)
        .agg(
            sums,
            weeks=pl.len().cast(pl.Int64),
            most_spread=(pl.col("most") / pl.col("rows")).std(),
            fewest_spread=(pl.col("fewest") / pl.col("rows")).std(),
            error_spread=pl.col("error").std(),
        )
        .sort("product", *cell)
    )
    numbers = {
        name: cells[name].cast(pl.Float64).to_numpy() for name in cells.columns if cells[name].dtype.is_numeric()
    }
    return cells.select(
        "product",
        *cell,
        "weeks",
        "rows",
        coverage=pl.col("covered") / pl.col("rows"),
        bias=share(pl.col("error"), pl.col("volume")),
        coverage_drifting=pl.Series(_coverage_drifts(numbers), dtype=pl.Boolean),
        bias_drifting=pl.Series(_bias_drifts(numbers), dtype=pl.Boolean),
    ).with_columns(drifting=pl.col("coverage_drifting") | pl.col("bias_drifting"))


def _steady(departure: Array, spread: Array, weeks: Array) -> np.ndarray:
    """Student's test of the weekly figures, which treats a week as one observation."""
    critical = stdtrit(np.maximum(weeks - 1, 1), 1 - _SIGNIFICANCE)
    return np.asarray((weeks > 2) & (np.abs(departure) * np.sqrt(weeks) > critical * spread))


def _coverage_drifts(cells: dict[str, Array]) -> np.ndarray:
    aim, rows, weeks = cells["quantile"], cells["rows"].astype(int), cells["weeks"]
    coverage = np.clip(aim, cells["fewest"] / rows, cells["most"] / rows)
    chance = np.minimum(bdtr(cells["most"], rows, aim), bdtrc(cells["fewest"] - 1, rows, aim))
    # Hoeffding's bound, which holds whatever the dependence within a week.
    gross = np.exp(-weeks * (rel_entr(coverage, aim) + rel_entr(1 - coverage, 1 - aim))) < _GROSS_CHANCE
    matters = np.abs(coverage - aim) > _COVERAGE_TOLERANCE * np.sqrt(aim * (1 - aim))
    steady = _steady(coverage - aim, np.where(coverage < aim, cells["most_spread"], cells["fewest_spread"]), weeks)
    return np.asarray(matters & (chance < _SIGNIFICANCE) & (steady | gross))


def _bias_drifts(cells: dict[str, Array]) -> np.ndarray:
    error, volume, weeks = np.abs(cells["error"]), cells["volume"], cells["weeks"]
    beyond_chance = error > ndtri(1 - _SIGNIFICANCE) * np.sqrt(
        np.maximum(cells["squared_error"], cells["least_variance"])
    )
    steady = _steady(error / weeks, cells["error_spread"], weeks)
    return np.asarray((error > _BIAS_TOLERANCE * volume) & beyond_chance & (steady | (error > _GROSS_BIAS * volume)))
