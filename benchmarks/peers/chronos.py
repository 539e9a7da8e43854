"""Chronos-2, pretrained and not fine-tuned. It needs the package chronos-forecasting, which is no dependency."""

from collections.abc import Sequence
from datetime import date, timedelta
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from benchmarks.panels import QUANTILES
from benchmarks.peers.series import KEY

MODEL = "amazon/chronos-2"


def load_model() -> Any:
    """Downloads it from Hugging Face on first use."""
    return import_module("chronos").Chronos2Pipeline.from_pretrained(MODEL, dtype="bfloat16")


def forecast_next_week(model: Any, series: pl.DataFrame, drivers: Sequence[str], origin: date) -> pl.DataFrame:
    """Of the `weekly_series` that have begun, with that week's drivers known, and cross-learning in each level."""
    week, parts = origin + timedelta(weeks=1), []
    begun = series.filter(pl.col("week") <= week, pl.col("week").min().over(KEY) <= origin)
    for level in begun.partition_by("level"):
        inputs = [_input(rows, drivers) for rows in level.partition_by(KEY)]
        found, _ = model.predict_quantiles(inputs, 1, list(QUANTILES), cross_learning=True)
        values = np.maximum([one.float().numpy().ravel() for one in found], 0)  # (series, quantiles)
        labels = level.filter(week=week).select(*KEY, "week")
        parts += [labels.with_columns(quantile=q, forecast=values[:, at]) for at, q in enumerate(QUANTILES)]
    return pl.concat(parts)


def _input(rows: pl.DataFrame, drivers: Sequence[str]) -> dict[str, Any]:
    """The last row is the week to forecast."""
    columns = {name: rows[name].cast(pl.Float32).to_numpy(writable=True) for name in ("units", *drivers)}
    return {
        "target": columns["units"][:-1],
        "past_covariates": {name: columns[name][:-1] for name in drivers},
        "future_covariates": {name: columns[name][-1:] for name in drivers},
    }
