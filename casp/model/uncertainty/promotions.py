"""What weeks without a plan must allow for: the promotions that may come, as often and as large as past ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from casp.lazy import lazy
from casp.model.arrays import Array, ratio, zero_gaps
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.eta import Baseline
from casp.model.hierarchy import Sums
from casp.model.uncertainty.marginals import MASS, SCORES, count_under_knots

_WEEKS = 78
_PRIOR_WEEKS = 6.0  # the weight of the catalogue's promotions beside a series' own weeks
_LIKENESS_WIDTH, _SMALL_DIFFERENCE = 0.5, 0.02  # of the standard deviation of a series' log factors, and in logs
_WEEK_BEFORE = 0.3  # its weight in the likeness, beside the latest week's
_ANY_WEEK = 0.05  # the weight of a week that followed nothing alike, where the likest has 1
_CHANCE_T_SQUARED = 5.0
_MIDDLE = len(SCORES) // 2


@dataclass(frozen=True)
class Promotions:
    factors: Array  # (weeks, pairs + sums): each week's forecast with its drivers over that without; NaN if unknown

    @classmethod
    def of(cls, baseline: Baseline, sums: Sums) -> Self:
        past, cleaned = baseline.past, baseline.divided.cleaned
        known = past.planned & baseline.divided.demand.opened[:-1] & ~np.isnan(cleaned.units[1:])
        factor = to_factor(past.lift - cleaned.lift.unplanned(past.origins, 1, after_plan=False))
        regular = sums.sum(past.mean * known / factor)
        summed = np.where(regular > 0, ratio(sums.sum(past.mean * known), regular), np.nan)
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
        found = []
        for ahead in range(1, weeks + 1):
            before = np.maximum(rows - ahead, 0)
            weights = likeness[:, before] * (rows >= ahead) + _ANY_WEEK
            trust = _dependence(states[:, before], states[:, rows])
            weights = (1 - trust + trust * weights / weights.mean(axis=1, keepdims=True)) * known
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

        Their departures from the median are added in quadrature, which is exact for normal ones.
        """
        rows = np.flatnonzero(share > 0)
        factor = 1 + share[rows, None] * (self.knots[rows] - 1)
        median, usual = knots[rows, _MIDDLE, None], factor[:, _MIDDLE, None]
        own = (knots[rows] - median) * np.sqrt(np.maximum(factor, usual))
        knots[rows] = (
            median
            + centre[rows, None] * (usual - 1)
            + np.sign(SCORES) * np.hypot(own, centre[rows, None] * (factor - usual))
        )
        return knots
