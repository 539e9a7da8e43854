"""What weeks without a plan must allow for: the promotions that may come, as often and as large as past ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from casp.lazy import lazy
from casp.model.arrays import Array, ratio, zero_gaps
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.eta import Baseline
from casp.model.hierarchy import Sums
from casp.model.uncertainty.marginals import MASS, SCORES, count_under_knots, interpolation

_WEEKS, _RETENTION = 104, 0.98
_PRIOR_WEEKS = 6.0  # the weight of the catalogue's promotions beside a series' own weeks
_LIKENESS_WIDTH, _SMALL_DIFFERENCE = 0.5, 0.02  # of the standard deviation of a series' log factors, and in logs
_WEEK_BEFORE = 0.3  # its weight in the likeness, beside the latest week's
_ANY_WEEK = 0.05  # the weight of a week that followed nothing alike, where the likest has 1
_CHANCE_T_SQUARED = 5.0
_PROMOTED_ERROR = 1.3  # an error grows by this power of the lift, as promotions never work twice alike
_POINTS, _TAIL_POINTS = 128, 8
_GOLDEN = (5**0.5 - 1) / 2
# From knots to equally likely points; the second order is a lattice against the first, and so independent of it.
_POINT_SCORES = ndtri((np.arange(_POINTS) + 0.5) / _POINTS)
_IN_ORDER = interpolation(_POINT_SCORES)
_SHUFFLED = _IN_ORDER[:, np.argsort(np.argsort(np.arange(_POINTS) * _GOLDEN % 1))]
# And back, from sorted points: each tail goes on along the line through the last points and those further in.
_TO_KNOTS = np.array([np.interp(SCORES, _POINT_SCORES, point) for point in np.eye(_POINTS)])
for _end, _inner in ((0, _TAIL_POINTS), (-1, -1 - _TAIL_POINTS)):
    _past_end = np.maximum((SCORES - _POINT_SCORES[_end]) / (_POINT_SCORES[_end] - _POINT_SCORES[_inner]), 0)
    _TO_KNOTS[[_end, _inner]] += _past_end, -_past_end


@dataclass(frozen=True)
class Promotions:
    factors: Array  # (weeks, pairs + sums): each week's forecast with its drivers over that without; NaN if unknown

    @classmethod
    def of(cls, baseline: Baseline, sums: Sums) -> Self:
        past, demand, lift = baseline.past, baseline.divided.demand, baseline.divided.cleaned.lift
        # Weeks without a sale count too, or a slow seller would seem to be promoted more often than it is.
        known = demand.opened[:-1] & ~demand.silent[1:] & (past.planned | ~(baseline.divided.block.units[1:] > 0))
        unplanned = lift.unplanned(past.origins, 1, after_plan=False)
        factor, regular = to_factor(lift.total[1:] - unplanned), past.mean * known / to_factor(past.lift - unplanned)
        summed = sums.sum(regular)
        summed = np.where(summed > 0, ratio(sums.sum(regular * factor), summed), np.nan)
        factors = np.hstack([np.where(known, factor, np.nan), summed])
        return cls(np.concatenate([np.full((1, factors.shape[1]), np.nan), factors]))

    def typical(self, origin: int, pairs: int) -> Array:
        """(knots,): the quantiles of all stores' factors together."""
        recent = self.factors[: origin + 1, :pairs][-_WEEKS:]
        return (
            np.quantile(known, ndtr(SCORES).clip(0.01, 0.99))
            if len(known := recent[~np.isnan(recent)])
            else np.ones(len(SCORES))
        )

    def possible(self, origin: int, weeks: int, typical: Array) -> list["PossibleLift"]:
        """For each coming week: the series' past factors, weighed by how alike the weeks that led up to them were.

        Promotions run for several weeks, or take turns, so what followed weeks like the last two is the likelier,
        as far as the series has shown such a pattern.
        """
        rows = np.arange(max(origin + 1 - _WEEKS, 0), origin + 1)
        past, states = self.factors[rows].T, zero_gaps(np.log(self.factors[: origin + 1])).T
        known, order = ~np.isnan(past), np.argsort(past, axis=1, kind="stable")
        ordered, count = np.take_along_axis(past, order, axis=1), known.sum(axis=1, keepdims=True)
        width = _LIKENESS_WIDTH * states[:, rows].std(axis=1, keepdims=True) + _SMALL_DIFFERENCE
        apart = ((states - states[:, -1:]) / width) ** 2
        apart[:, 1:] += _WEEK_BEFORE * ((states[:, :-1] - states[:, -2:-1]) / width) ** 2
        likeness, borrowed = np.exp(-apart / 2), (_PRIOR_WEEKS / (count + _PRIOR_WEEKS)) ** 2
        found, recent = [], known * _RETENTION ** (origin - rows)
        for ahead in range(1, weeks + 1):
            before = np.maximum(rows - ahead, 0)
            weights = likeness[:, before] * (rows >= ahead) + _ANY_WEEK
            trust = _dependence(states[:, before], states[:, rows])
            weights = (1 - trust + trust * weights / weights.mean(axis=1, keepdims=True)) * recent
            own = _weighted_knots(ordered, np.take_along_axis(weights, order, axis=1))
            found.append(PossibleLift(np.where(count > 0, own + borrowed * (typical - own), typical)))
        return found


def _dependence(before: Array, after: Array) -> Array:
    """(series, 1): from 0, where the correlation of two (series, weeks) arrays may be chance, toward 1."""
    before, after = (values - values.mean(axis=1, keepdims=True) for values in (before, after))
    squared = ratio(np.vecdot(before, after) ** 2, np.vecdot(before, before) * np.vecdot(after, after))
    trust: Array = np.clip(1 - ratio(np.array(_CHANCE_T_SQUARED), before.shape[1] * squared), 0, 1)
    return trust[:, None]


def _weighted_knots(ordered: Array, weights: Array) -> Array:
    """(series, knots): the quantiles of each row of sorted (series, weeks) values."""
    shares = np.cumsum(weights, axis=1)
    shares = np.round(ratio(shares, shares[:, -1:]), 9)
    under = count_under_knots(np.searchsorted(ndtr(SCORES), shares, "right"))
    return np.take_along_axis(ordered, np.minimum(under, ordered.shape[1] - 1), axis=1)


@dataclass(frozen=True)
class PossibleLift:
    knots: Array  # (series, knots) of the factor

    @lazy
    def mean(self) -> Array:
        return self.knots @ MASS

    def widen(self, knots: Array, centre: Array, share: Array) -> Array:
        """The (series, knots) of demand times the factor, when this share of each series has no plan.

        With f the factor, y becomes f c + (y - c) f^p about its `centre` c; p is 1 where f is under 1.
        """
        rows = np.flatnonzero(share > 0)
        factor, middle = 1 + share[rows, None] * (self.knots[rows] - 1), centre[rows, None]
        stretch = factor * np.maximum(factor, 1) ** (_PROMOTED_ERROR - 1)
        points = (knots[rows] - middle) @ _IN_ORDER * (stretch @ _SHUFFLED) + middle * factor @ _SHUFFLED
        points.sort(axis=1)
        knots[rows] = points @ _TO_KNOTS
        return knots
