"""Xu and Zhou's comparison: the Kullback-Leibler risk of each density as theta leaves the shrinkage target."""

import numpy as np
import polars as pl

from casp.densities import flat_risk, harmonic_risk, kl_risk, oracle_risk

DIMENSIONS = (10, 20, 100)
VARIANCE_RATIOS = (0.5, 1.0, 2.0)
# theta = (c, ..., c), with v_x = 1.
COORDINATES = np.arange(41) / 10


def risk_curves() -> pl.DataFrame:
    """One row for each dimension p, variance ratio v, distance of theta and density."""
    rows = [
        (p, v, c, signal, density, risk)
        for p in DIMENSIONS
        for v in VARIANCE_RATIOS
        for c, signal in zip(COORDINATES, (p * COORDINATES**2).round(8), strict=True)
        for density, risk in {
            "flat prior": flat_risk(p, v),
            "harmonic prior": harmonic_risk(p, v, signal),
            "k = p - 3": kl_risk(p, v, signal, p - 3),
            "k = p - 2": kl_risk(p, v, signal),
            "k = p": kl_risk(p, v, signal, p),
            "oracle": oracle_risk(p, v, signal),
        }.items()
    ]
    return pl.DataFrame(rows, ["p", "v", "c", "signal", "density", "risk"], orient="row")
