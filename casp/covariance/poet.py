"""POET: principal components plus a thresholded residual covariance (Fan, Liao and Mincheva, 2013)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from casp.covariance.dense import MIN_NOISE_SHARE, estimate, usable_rank
from casp.paper.spectrum import Array, Spectrum

_THRESHOLD_CONSTANTS = 0.5 * 1.2 ** np.arange(20)


def poet(side: ArrayLike, k: int) -> tuple[Array, int]:
    """Soft-threshold at c sd(u_i u_j) (1 / sqrt(n) + sqrt(ln n / m)), raising c from 0.5 until positive definite."""
    return estimate("poet", side, lambda values: _poet(values, usable_rank(k, values)))


def _poet(values: Array, k: int) -> tuple[Array, int]:
    weeks, stores = values.shape
    factors = Spectrum(values, weeks).factors(k)
    loadings = factors.T @ values
    residuals = values - factors @ loadings
    covariance = residuals.T @ residuals / weeks
    squares = residuals**2
    spread = np.sqrt(np.maximum(squares.T @ squares - weeks * covariance**2, 0) / (weeks - 1))
    spread *= 1 / math.sqrt(stores) + math.sqrt(math.log(stores) / weeks)
    base = loadings.T @ loadings / weeks
    base[np.diag_indices(stores)] += np.maximum(np.diag(covariance), MIN_NOISE_SHARE * values.var(axis=0))
    np.fill_diagonal(covariance, 0)
    for c in _THRESHOLD_CONSTANTS:
        sigma = base + covariance - np.clip(covariance, -c * spread, c * spread)
        if _is_positive_definite(sigma):
            return sigma, len(loadings)
    return base, len(loadings)


def _is_positive_definite(sigma: Array) -> bool:
    try:
        pivots = np.diag(np.linalg.cholesky(sigma))
    except np.linalg.LinAlgError:
        return False
    return bool((pivots**2 > MIN_NOISE_SHARE * np.diag(sigma)).all())
