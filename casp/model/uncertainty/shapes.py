"""The shape of a forecast: a negative binomial, with its normal scores bent to where past outcomes really fell."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from casp.model.arrays import TINY, Array, Index, sample
from casp.model.uncertainty.counts import count_knots
from casp.model.uncertainty.marginals import SCORES, Distribution, interpolation

_PROBABILITIES = ndtr(SCORES)
TYPICAL = 0.93 * stdtrit(10, _PROBABILITIES)  # with few errors to go by, allow for heavier tails
_VARIATIONS = np.array([0.12, 0.25, 0.4, 0.6, 0.9, 1.4])  # bounds of the kinds of forecast, by deviation over mean
_SLOW_BELOW = 3.0  # counts; these are kinds of their own
_KINDS = 2 * (len(_VARIATIONS) + 1)
_ERRORS_TO_LEARN_FROM = 40_000
_MEDIAN_PRIOR = 2.0
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Moments:
    """(n,) forecasts. `grain` is what counts as one sale, and `step` the same or 0 for continuous amounts."""

    centre: Array
    variance: Array
    grain: Array
    step: Array

    def select(self, rows: Index) -> Self:
        return type(self)(self.centre[rows], self.variance[rows], self.grain[rows], self.step[rows])

    @property
    def kinds(self) -> Index:
        variation = np.sqrt(self.variance) / np.maximum(self.centre, TINY * self.grain)
        return 2 * np.searchsorted(_VARIATIONS, variation) + (self.centre < _SLOW_BELOW * self.grain)

    def plain_knots(self) -> Array:
        """(n, knots) of a negative binomial; narrowed for a brisk seller that varies less than a Poisson."""
        count = self.centre / self.grain
        over = self.variance / np.maximum(self.centre * self.grain, TINY * self.grain**2)
        knots = count_knots(count, np.maximum(over - 1, 0) / np.maximum(count, TINY))
        if len(narrow := np.flatnonzero(over < 1)):
            factor, mean = (
                over[narrow, None] ** (0.5 * count[narrow, None] / (count[narrow, None] + 5)),
                count[narrow, None],
            )
            knots[narrow] = mean + factor * (knots[narrow] - mean)
        return knots * self.grain[:, None]


@dataclass(frozen=True)
class Shapes:
    scores: Array  # (kinds, knots): the plain distribution's normal score at each knot
    means: Array  # (kinds,): the mean over the centre

    @classmethod
    def plain(cls) -> Self:
        return cls(np.tile(SCORES, (_KINDS, 1)), np.ones(_KINDS))

    @classmethod
    def typical(cls) -> Self:
        return cls(np.tile(TYPICAL, (_KINDS, 1)), np.ones(_KINDS))

    @classmethod
    def learn(cls, moments: Moments, actual: Array, weights: Array, prior: float) -> Self:
        """The weights sum to the errors' worth of evidence. Each kind is drawn toward all, and all toward `TYPICAL`."""
        kinds = moments.kinds
        miss, variance = (actual - moments.centre) / moments.centre, moments.variance / moments.centre**2
        # The mean's weights follow units, so that it adds up to what was sold.
        sized = weights * np.sqrt(moments.centre)
        total = np.maximum(np.bincount(kinds, sized, _KINDS), 1e-300)
        bias = np.bincount(kinds, sized * np.minimum(miss, 10 * np.sqrt(variance) + variance), _KINDS) / total
        noise = np.bincount(kinds, sized**2 * variance / weights, _KINDS) / total / total
        means = 1 + bias * bias**2 / (bias**2 + noise + TINY)

        rows = sample(np.ones(len(actual)), _ERRORS_TO_LEARN_FROM)
        chosen, kinds, weights = moments.select(rows), kinds[rows], weights[rows] * len(actual) / max(len(rows), 1)
        low, high = Distribution(chosen.plain_knots(), chosen.centre, chosen.step).scores_around(actual[rows])
        # A count fixes its score only within a range, over which the outcomes are spread evenly.
        within = (np.arange(1, len(rows) + 1) * _GOLDEN) % 1
        scores = np.clip(ndtri(ndtr(low) + within * (ndtr(high) - ndtr(low))), low, high)
        overall = _shape(scores, weights, TYPICAL, prior)
        by_kind = [_shape(scores[kinds == kind], weights[kinds == kind], overall, prior) for kind in range(_KINDS)]
        return cls(np.array(by_kind), means)

    def mean(self, moments: Moments) -> Array:
        return moments.centre * self.means[moments.kinds]

    def knots(self, moments: Moments) -> Array:
        knots, kinds = moments.plain_knots(), moments.kinds
        for kind in np.unique(kinds).tolist():
            knots[kinds == kind] = knots[kinds == kind] @ interpolation(self.scores[kind])
        return knots


def weighted_quantiles(values: Array, weights: Array, probabilities: Array) -> Array:
    order = np.argsort(values, kind="stable")
    midpoints = np.cumsum(weights[order]) - weights[order] / 2
    quantiles: Array = np.interp(probabilities * weights.sum(), midpoints, values[order])
    return quantiles


def _shape(scores: Array, weights: Array, typical: Array, prior: float) -> Array:
    """The scores' quantiles, drawn toward the typical ones; most of all in the tails, where scores are few."""
    if not len(scores):
        return typical
    found, middle = weighted_quantiles(scores, weights, _PROBABILITIES), len(SCORES) // 2
    tail = np.minimum(_PROBABILITIES, 1 - _PROBABILITIES)
    trust = 1 / (1 + prior / weights.sum() + 1 / (len(scores) * np.minimum(tail[1:], tail[:-1])))
    steps = np.append(0, np.cumsum(trust * np.diff(found) + (1 - trust) * np.diff(typical)))
    moved = found[middle] - typical[middle]
    shape: Array = steps - steps[middle] + typical[middle] + moved**3 / (moved**2 + _MEDIAN_PRIOR / weights.sum())
    return shape
