"""mlforecast's lag features with LightGBM quantile models: one for each level, quantile and target, untuned."""

from collections.abc import Sequence
from datetime import date, timedelta

import lightgbm
import numpy as np
import polars as pl
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, RollingStd

from benchmarks.panels import QUANTILES
from benchmarks.peers.series import KEY, TARGETS

_SCALE = "rolling_mean_lag1_window_size26_min_samples1"


def lag_features(series: pl.DataFrame) -> pl.DataFrame:
    """Each row gets the sales of earlier weeks only, divided by their recent mean so that all sizes of store pool."""
    transforms = [*(RollingMean(weeks, min_samples=1) for weeks in (4, 13, 26)), RollingStd(13, min_samples=2)]
    features = MLForecast([], "1w", lags=[1, 2, 3, 4, 8, 13], lag_transforms={1: transforms})
    numbered = series.with_columns(unique_id=pl.struct(KEY).rle_id())
    lags: pl.DataFrame = features.preprocess(numbered.select("unique_id", "week", "y"), time_col="week", dropna=False)
    scale = pl.col(_SCALE).fill_nan(None).fill_null(0) + 1
    lags = lags.select("unique_id", "week", (pl.col("^.*lag.*$") / scale).name.prefix("x "), scale=scale)
    return numbered.join(lags, ["unique_id", "week"], maintain_order="left")


def forecast_target(
    features: pl.DataFrame, drivers: Sequence[str], target: str, origins: Sequence[date], refit_weeks: int, threads: int
) -> pl.DataFrame:
    """Forecasts from each origin, by models refitted every `refit_weeks` origins on all that was known by then."""
    parts = []
    for rows in _examples(features, drivers, TARGETS[target]).partition_by("level"):
        for start in range(0, len(origins), refit_weeks):
            past = rows.filter(pl.col("week") <= origins[start], pl.col("outcome").is_not_null())
            coming = rows.filter(pl.col("origin").is_in(origins[start : start + refit_weeks]))
            # Weighted by the scale, the loss that is minimised is the one in units that is scored.
            data = lightgbm.Dataset(_matrix(past), past["outcome"].to_numpy(), weight=past["scale"].to_numpy())
            for quantile in QUANTILES:
                settings = {"objective": "quantile", "alpha": quantile, "num_threads": threads, "verbosity": -1}
                relative = np.maximum(lightgbm.train(settings, data).predict(_matrix(coming), num_threads=threads), 0)
                forecast = pl.col("scale") * pl.Series(relative)
                parts.append(coming.select(*KEY, "week", target=pl.lit(target), quantile=quantile, forecast=forecast))
    return pl.concat(parts).with_columns(method=pl.lit("LightGBM"))


def _examples(features: pl.DataFrame, drivers: Sequence[str], weeks: Sequence[int]) -> pl.DataFrame:
    """One row for each series and origin. `week` is the target's last week, and the features' names start with x."""

    def ahead(column: pl.Expr, week: int) -> pl.Expr:
        return column.shift(1 - week).over("unique_id")

    def total(column: str, shift: int) -> pl.Expr:
        return pl.sum_horizontal((ahead(pl.col(column), week + shift) for week in weeks), ignore_nulls=False)

    known: dict[str, pl.Expr] = {}
    for name in drivers:
        driver, usual = pl.col(name), pl.col(name).rolling_mean(13, min_samples=1).shift().over("unique_id")
        known |= {f"x {name} {week}": ahead(driver, week) for week in weeks}
        known |= {f"x {name} change {week}": ahead(driver, week) - usual for week in (weeks[0] - 1, *weeks)}
    last_week = pl.col("week") + timedelta(weeks=weeks[-1] - 1)
    return features.with_columns(
        origin=pl.col("week") - timedelta(weeks=1),
        week=last_week,
        outcome=total("units", 0) / pl.col("scale"),
        **known,
        **{
            "x last year": total("units", -52) / pl.col("scale"),
            "x scale": pl.col("scale"),
            "x product": pl.col("product").rank("dense"),
            "x week of year": last_week.dt.week(),
            "x day of month": last_week.dt.day(),
        },
    )


def _matrix(rows: pl.DataFrame) -> np.ndarray:
    return rows.select(pl.col("^x .*$").cast(pl.Float32)).to_numpy()
