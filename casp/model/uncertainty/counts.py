"""The negative binomial's quantiles, as the knots of a `Distribution`."""

import numpy as np
from scipy.special import ndtri

from casp.model.arrays import Array
from casp.model.uncertainty.marginals import SCORES

_LARGEST_COUNT = 24  # up to here probabilities are summed one by one; a gamma serves beyond


def count_knots(mean: Array, dispersion: Array) -> Array:
    """(n, knots) for counts of variance mean + dispersion * mean^2. Rounded, the knots' line is their quantile."""
    dispersion = np.maximum(dispersion, 1e-6)
    knots = _gamma_knots(mean, dispersion)
    small = np.flatnonzero((knots[:, len(SCORES) * 3 // 4] < _LARGEST_COUNT / 2) & (mean > 0))
    knots[small] = _summed_knots(mean[small], dispersion[small])
    return knots


def _gamma_knots(mean: Array, dispersion: Array) -> Array:
    """Wilson and Hilferty's cube of a normal, with the count's mean, variance and skewness."""
    deviation = np.sqrt(mean + dispersion * mean**2)
    skewness = np.minimum((1 + 2 * dispersion * mean) / np.maximum(deviation, 1e-9), 4)[:, None]
    root = np.maximum(1 + skewness * SCORES / 6 - skewness**2 / 36, 0)
    knots: Array = mean[:, None] + 2 * deviation[:, None] / skewness * (root * root * root - 1)
    return knots


def _summed_knots(mean: Array, dispersion: Array) -> Array:
    """The line through the points (normal score of P(Y <= k), k + 1/2), read at `SCORES`."""
    counts, odds = np.arange(1, _LARGEST_COUNT), (mean / (1 + dispersion * mean))[:, None]
    nothing = np.exp(-np.log1p(dispersion * mean) / dispersion)[:, None]
    chances = np.cumprod(np.hstack([nothing, odds * (1 + dispersion[:, None] * (counts - 1)) / counts]), axis=1)
    edges = ndtri(np.clip(np.cumsum(chances, axis=1), 1e-15, 1 - 1e-15)) + 1e-9 * np.arange(_LARGEST_COUNT)
    # For each knot, the number of edges under it: counted from each edge's place among the knots.
    places = np.searchsorted(SCORES, edges) + (len(SCORES) + 1) * np.arange(len(mean))[:, None]
    passed = np.bincount(places.ravel(), minlength=len(mean) * (len(SCORES) + 1)).reshape(-1, len(SCORES) + 1)
    count = np.clip(passed.cumsum(axis=1)[:, :-1] - 1, 0, _LARGEST_COUNT - 2)
    low, high = (np.take_along_axis(edges, count + more, axis=1) for more in (0, 1))
    knots: Array = count + 0.5 + (SCORES - low) / (high - low)
    return knots
