"""The shape of a forecast: a negative binomial, with its normal scores bent to where past outcomes really fell."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from casp.model.arrays import TINY, Array, Index, sample
from casp.model.tuning import UncertaintyTuning
from casp.model.uncertainty.counts import count_knots
from casp.model.uncertainty.marginals import SCORES, Distribution, interpolation, read_at

_PROBABILITIES = ndtr(SCORES)
TYPICAL_SHAPE = 0.93 * stdtrit(10, _PROBABILITIES)  # with few errors to go by, allow for heavier tails
_VARIATIONS = np.array([0.12, 0.25, 0.4, 0.6, 0.9, 1.4])  # bounds of the kinds of forecast, by deviation over mean
_SLOW_BELOW = 3.0  # counts; these are kinds of their own
_KINDS = 2 * (len(_VARIATIONS) + 1)
_ERRORS_TO_LEARN_FROM = 40_000
TILTED = np.array([0.5, 0.95])
# How much of each one's tilt a knot takes.
TILT_WEIGHTS = np.array([np.interp(SCORES, [-2, 0, 1.645, 3.2], shares) for shares in ([0, 1, 0, 0], [0, 0, 1, 1.5])])
_LARGEST_TILT, _SMOOTHING = 0.8, 0.3  # in normal scores
_MEDIAN_PRIOR = 4.0
GOLDEN = (5**0.5 - 1) / 2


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

    def scores(self, knots: Array, actual: Array) -> Array:
        """Outcomes' normal scores. A count fixes its score only within a range, over which they are spread evenly."""
        low, high = Distribution(knots, self.centre, self.step).scores_around(actual)
        within = np.arange(1, len(actual) + 1) * GOLDEN % 1
        scores: Array = np.clip(ndtri(ndtr(low) + within * (ndtr(high) - ndtr(low))), low, high)
        return scores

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
    tilts: Array | None = None  # (2, terms): how the scores of the `TILTED` quantiles move with a forecast's features

    @classmethod
    def plain(cls) -> Self:
        return cls(np.tile(SCORES, (_KINDS, 1)))

    @classmethod
    def typical(cls) -> Self:
        return cls(np.tile(TYPICAL_SHAPE, (_KINDS, 1)))

    @classmethod
    def learn(cls, moments: Moments, design: Array, actual: Array, weights: Array, tuning: UncertaintyTuning) -> Self:
        """From n forecasts with a (terms, n) design. The weights sum to the errors' worth of evidence.

        Each kind's shape is drawn toward that of all, and that toward the typical. Quantile regressions do the rest.
        """
        rows, prior = sample(np.ones(len(actual)), _ERRORS_TO_LEARN_FROM), tuning.shape_prior
        chosen, design, weights = (
            moments.select(rows),
            design.take(rows, axis=1),
            weights[rows] * len(actual) / max(len(rows), 1),
        )
        scores, kinds = chosen.scores(chosen.plain_knots(), actual[rows]), chosen.kinds
        overall = _shape(scores, weights, TYPICAL_SHAPE, prior)
        shapes = np.array([_shape(scores[kinds == k], weights[kinds == k], overall, prior) for k in range(_KINDS)])
        misses = scores - (shapes @ interpolation(ndtri(TILTED)))[kinds].T
        tilts = [
            _quantile_regression(design, *both, weights, tuning.tilt_prior) for both in zip(misses, TILTED, strict=True)
        ]
        return cls(shapes, np.array(tilts))

    def knots(self, moments: Moments, design: Array | None = None) -> Array:
        scores = self.scores[moments.kinds]
        if self.tilts is not None and design is not None:
            tilts = np.clip(self.tilts @ design, -_LARGEST_TILT, _LARGEST_TILT)
            scores = np.maximum.accumulate(scores + tilts.T @ TILT_WEIGHTS, axis=1)
        return read_at(moments.plain_knots(), scores)


def _quantile_regression(design: Array, values: Array, probability: float, weights: Array, prior: float) -> Array:
    """Ridge coefficients b with P(value <= b . design) = `probability`, by Newton's steps with a normal's density."""
    density = np.exp(-(ndtri(probability) ** 2) / 2) / np.sqrt(2 * np.pi)
    weighted = design * weights * density / (probability * (1 - probability))
    ridge = prior * np.eye(len(design))
    step, coefficients = np.linalg.inv(density * weighted @ design.T + ridge), np.zeros(len(design))
    for _ in range(4):
        below = np.clip((coefficients @ design - values) / _SMOOTHING + 0.5, 0, 1)
        coefficients += step @ (weighted @ (probability - below) - ridge @ coefficients)
    return coefficients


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
    shape: Array = (
        steps
        - steps[middle]
        + typical[middle]
        + moved**3 / (moved**2 + _MEDIAN_PRIOR / weights.sum()) / (1 + prior / 4 / weights.sum())
    )
    return shape
