"""The negative binomial's quantiles, as the knots of a `Distribution`."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from casp.model.arrays import Array
from casp.model.uncertainty.marginals import SCORES, count_under_knots

_LARGEST_COUNT = 24  # up to here probabilities are summed one by one; a gamma serves beyond
_SMALL_BELOW = 12.0  # means; under this, knots come from a table
_MEANS, _DISPERSIONS = np.geomspace(1e-4, _SMALL_BELOW, 120), np.append(0, np.geomspace(0.01, 6, 32))


def count_knots(mean: Array, dispersion: Array) -> Array:
    """(n, knots) for counts of variance mean + dispersion * mean^2. Rounded, the knots' line is their quantile."""
    knots, is_small = np.zeros((len(mean), len(SCORES))), mean < _SMALL_BELOW
    knots[~is_small] = _gamma_knots(mean[~is_small], dispersion[~is_small])
    small = np.flatnonzero(is_small & (mean > 0))
    place = np.interp(np.log(mean[small]), np.log(_MEANS), np.arange(len(_MEANS)) * (1 - 1e-9))
    low, kind = place.astype(int), np.searchsorted((_DISPERSIONS[1:] + _DISPERSIONS[:-1]) / 2, dispersion[small])
    below = _table()[low, kind]
    knots[small] = below + (place - low)[:, None] * (_table()[low + 1, kind] - below)
    return knots


@cache
def _table() -> Array:
    mean, dispersion = (grid.ravel() for grid in np.meshgrid(_MEANS, np.maximum(_DISPERSIONS, 1e-6), indexing="ij"))
    knots = _gamma_knots(mean, dispersion)
    few = knots[:, len(SCORES) * 3 // 4] < _LARGEST_COUNT / 2
    knots[few] = _summed_knots(mean[few], dispersion[few])
    return knots.reshape(len(_MEANS), len(_DISPERSIONS), len(SCORES))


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
    count = np.clip(count_under_knots(np.searchsorted(SCORES, edges)) - 1, 0, _LARGEST_COUNT - 2)
    low, high = (np.take_along_axis(edges, count + more, axis=1) for more in (0, 1))
    knots: Array = count + 0.5 + (SCORES - low) / (high - low)
    return knots
