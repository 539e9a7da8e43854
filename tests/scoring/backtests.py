"""Small backtests with known answers."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from casp.tables import SCHEMAS, Tables

START = date(2024, 1, 6)


def rows(method, forecast, actual, *, product="tea", quantile=0.9, horizon=1, level="store", mean=None):
    """Rows of `forecasts`, from arrays of shape (weeks, units)."""
    forecast, actual = np.broadcast_arrays(np.array(forecast, float), np.array(actual, float))
    week, unit = np.indices(actual.shape).reshape(2, -1)
    return (
        pl.DataFrame({"week": week, "unit": unit, "forecast": forecast.ravel(), "actual": actual.ravel()})
        .fill_nan(None)
        .with_columns(week=START + pl.duration(weeks="week"))
        .with_columns(
            **{name: pl.lit(value) for name, value in {"method": method, "product": product, "level": level}.items()},
            origin=pl.col("week") - timedelta(weeks=horizon),
            horizon=horizon,
            quantile=quantile,
            mean="forecast" if mean is None else mean,
            status=pl.lit("ok"),
            scored_forecast="forecast",
        )
        .select(*SCHEMAS["forecasts"])
        .cast(SCHEMAS["forecasts"])
    )


def backtest(*parts, **others):
    return Tables(forecasts=pl.concat(parts), **others)
