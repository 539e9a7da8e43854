"""What weeks without a plan must allow for: the promotions that may come, as often and as large as past ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from casp.lazy import lazy
from casp.model.arrays import Array, ratio
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.eta import Baseline
from casp.model.hierarchy import Sums
from casp.model.uncertainty.marginals import MASS, SCORES

_WEEKS = 78
_PRIOR_WEEKS = 6.0  # the weight of the catalogue's promotions beside a series' own weeks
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

    def possible(self, origin: int, typical: Array) -> "PossibleLift":
        ordered = np.sort(self.factors[: origin + 1][-_WEEKS:].T, axis=1)
        weeks = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
        own = np.take_along_axis(
            ordered, np.clip(ndtr(SCORES) * weeks, 0, np.maximum(weeks - 1, 0)).astype(int), axis=1
        )
        borrowed = (_PRIOR_WEEKS / (weeks + _PRIOR_WEEKS)) ** 2
        return PossibleLift(np.where(weeks > 0, own + borrowed * (typical - own), typical))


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
