"""statsforecast's AutoETS for every store and chain, alone and reconciled by hierarchicalforecast's MinT."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
from hierarchicalforecast.methods import MinTrace
from scipy.special import ndtri
from statsforecast.models import AutoETS, Naive

from benchmarks.panels import QUANTILES
from benchmarks.peers.series import KEY, TARGETS
from casp.paper.spectrum import Array

# AutoETS refuses a shorter series.
_FEWEST_WEEKS = 8


def forecast_product(series: pl.DataFrame, origins: Sequence[date], refit_weeks: int, horizon: int) -> pl.DataFrame:
    """Both methods' forecasts of one product. Between refits, the models take in each week with fixed parameters."""
    wide = series.pivot("week", index=[*KEY, "chain"], values="units")
    weeks = sorted(series["week"].unique())
    nodes, units = wide.select(*KEY, "chain"), wide.select(map(str, weeks)).to_numpy()
    parts = []
    for number, origin in enumerate(origins):
        history = units[:, : weeks.index(origin) + 1]
        seen = [row[~np.isnan(row)] for row in history]
        seen = [y if len(y) > 1 else np.full(2, y.sum()) for y in seen]
        if number % refit_weeks == 0:
            models = [(AutoETS() if len(y) >= _FEWEST_WEEKS else Naive()).fit(y) for y in seen]
        outlooks = [model.forward(y, horizon, level=[90], fitted=True) for model, y in zip(models, seen, strict=True)]
        mean, upper = (np.array([outlook[name] for outlook in outlooks]) for name in ("mean", "hi-90"))
        spread = np.nan_to_num(upper - mean) / ndtri(0.95)
        for method, normal in {
            "AutoETS": (mean, spread),
            "AutoETS + MinT": _reconciled(nodes, history, outlooks, mean, spread),
        }.items():
            parts += [part.with_columns(method=pl.lit(method)) for part in _quantiles(nodes, origin, *normal)]
    return pl.concat(parts)


def _reconciled(
    nodes: pl.DataFrame, history: Array, outlooks: list[dict[str, Any]], mean: Array, spread: Array
) -> tuple[Array, Array]:
    """MinT with the shrunk covariance of in-sample errors, and its normal intervals."""
    is_store, chain = (nodes["level"] == "store").to_numpy(), nodes["chain"].to_numpy()
    summing = np.vstack([chain[~is_store, None] == chain[is_store], np.eye(is_store.sum())])
    fitted = np.full_like(history, np.nan)
    for row, seen, outlook in zip(fitted, ~np.isnan(history), outlooks, strict=True):
        row[seen] = outlook["fitted"][: seen.sum()]
    mint = MinTrace("mint_shrink").fit(summing, mean, history, fitted, spread, intervals_method="normality")
    return summing @ (mint.P @ mean), mint.sampler.sigmah_rec


def _quantiles(nodes: pl.DataFrame, origin: date, mean: Array, spread: Array) -> Iterator[pl.DataFrame]:
    """A sum of weeks has the variance that the model implies, with each week's shock carried into the later ones."""
    # The variance h weeks ahead is the sum of the first h squared responses to a shock.
    response = np.sqrt(np.maximum(np.diff(spread**2, prepend=0), 0))
    for target, weeks in TARGETS.items():
        if weeks[-1] <= mean.shape[1]:
            centre = sum(mean[:, week - 1] for week in weeks)
            shocks = [sum(response[:, week - at] for week in weeks if week >= at) for at in range(1, weeks[-1] + 1)]
            for quantile in QUANTILES:
                yield nodes.select(
                    *KEY,
                    week=origin + timedelta(weeks=weeks[-1]),
                    target=pl.lit(target),
                    quantile=quantile,
                    forecast=np.maximum(centre + ndtri(quantile) * np.linalg.norm(np.array(shocks), axis=0), 0),
                )
