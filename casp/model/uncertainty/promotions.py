"""What weeks without a plan must allow for: the promotions that may come, as often and as large as past ones."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from casp.lazy import lazy
from casp.model.arrays import Array, Index, Mask, ratio
from casp.model.baseline.cleaning import limited
from casp.model.baseline.eta import Baseline
from casp.model.hierarchy import Sums
from casp.model.uncertainty.marginals import MASS, SCORES, count_under_knots, interpolation
from casp.model.uncertainty.shapes import GOLDEN, Moments

_WEEKS, _RETENTION = 104, 0.98
_PRIOR_WEEKS = 6.0  # the weight of the catalogue's promotions beside a series' own weeks
_LIKENESS_WIDTH, _SMALL_DIFFERENCE = 0.5, 0.02  # of the standard deviation of a series' log factors, and in logs
_WEEK_BEFORE = 0.3  # its weight in the likeness, beside the latest week's
_ANY_WEEK = 0.05  # the weight of a week that followed nothing alike, where the likest has 1
_CHANCE_T_SQUARED = 5.0
_PROMOTION_ERROR = 0.2  # relative, per unit of log lift: promotions never work twice alike
_LARGE = 0.95  # the quantile of its factors from which a promotion is large
_POINTS, _TAIL_POINTS = 128, 8
# From knots to equally likely points; the second order is a lattice against the first, and so independent of it.
_POINT_SCORES = ndtri((np.arange(_POINTS) + 0.5) / _POINTS)
_IN_ORDER = interpolation(_POINT_SCORES)
_SHUFFLED = _IN_ORDER[:, np.argsort(np.argsort(np.arange(_POINTS) * GOLDEN % 1))]
# And back, from sorted points: each tail goes on along the line through the last points and those further in.
_TO_KNOTS = np.array([np.interp(SCORES, _POINT_SCORES, point) for point in np.eye(_POINTS)])
for _end, _inner in ((0, _TAIL_POINTS), (-1, -1 - _TAIL_POINTS)):
    _past_end = np.maximum((SCORES - _POINT_SCORES[_end]) / (_POINT_SCORES[_end] - _POINT_SCORES[_inner]), 0)
    _TO_KNOTS[[_end, _inner]] += _past_end, -_past_end


@dataclass(frozen=True)
class Promotions:
    """(pairs + sums, weeks) arrays, of the weeks that origins from the fit on can look back to."""

    logs: Array  # of each week's forecast with its drivers over that without; 0 where unknown
    known: Mask
    start: int  # the first of those weeks

    @classmethod
    def of(cls, baseline: Baseline, sums: Sums) -> Self:
        divided, past = baseline.divided, baseline.past
        demand, lift, units = divided.demand, divided.cleaned.lift, divided.block.units
        start = max(divided.learnt - _WEEKS - (len(units) - divided.learnt) - 2, 0)
        origins, weeks = slice(start, -1), slice(start + 1, None)
        # Weeks without a sale count too, or a slow seller would seem to be promoted more often than it is.
        known = demand.opened[origins] & ~demand.silent[weeks] & (past.planned[start:] | ~(units[weeks] > 0))
        logs = limited(lift.total[weeks] - lift.unplanned(past.origins[start:], 1, after_plan=False)) * known
        factor = np.exp(logs)
        regular = past.mean[start:] * known / np.where(lift.planned[weeks], factor, 1)
        summed = sums.sum(regular)
        summed_logs = np.log(np.where(summed > 0, ratio(sums.sum(regular * factor), summed), 1))

        def by_series(*parts: NDArray[Any]) -> NDArray[Any]:
            """The first week has no forecast."""
            joined = np.zeros((sum(len(part.T) for part in parts), len(units) - start), parts[0].dtype)
            np.concatenate([part.T for part in parts], out=joined[:, 1:])
            return joined

        return cls(by_series(logs, summed_logs), by_series(known, summed > 0), start)

    def _recent(self, origin: int) -> slice:
        return slice(max(origin + 1 - _WEEKS, 0) - self.start, origin + 1 - self.start)

    def typical(self, origin: int, pairs: int) -> Array:
        """(knots,): the quantiles of all stores' factors together."""
        cells = slice(pairs), self._recent(origin)
        factors = np.exp(self.logs[cells][self.known[cells]])
        return np.quantile(factors, ndtr(SCORES).clip(0.01, 0.99)) if len(factors) else np.ones(len(SCORES))

    def possible(self, origin: int, weeks: int, typical: Array) -> list["PossibleLift"]:
        """For each coming week: the series' past factors, weighed by how alike the weeks that led up to them were.

        Promotions run for several weeks, or take turns, so what followed weeks like the last two is the likelier,
        as far as the series has shown such a pattern.
        """
        recent = self._recent(origin)
        past, known, rows = self.logs[:, recent], self.known[:, recent], np.arange(recent.start, recent.stop)
        order = np.argsort(np.where(known, past, np.inf), axis=1) + np.arange(0, past.size, len(rows))[:, None]
        ordered, count = past.take(order), np.count_nonzero(known, axis=1, keepdims=True)
        borrowed, by_age = (_PRIOR_WEEKS / (count + _PRIOR_WEEKS)) ** 2, known * _RETENTION ** (rows[-1] - rows)
        found = []
        for ahead in range(1, weeks + 1):
            before, weights = np.maximum(rows - ahead, 0), by_age.copy()
            trust = _dependence(self.logs.take(before, axis=1), past)
            patterned = np.flatnonzero(trust)
            alike = _likeness(self.logs[patterned, : recent.stop], recent)[:, before] * (rows >= ahead) + _ANY_WEEK
            weights[patterned] *= 1 + trust[patterned] * (alike / alike.mean(axis=1, keepdims=True) - 1)
            own = np.exp(_weighted_knots(ordered, weights.take(order)))
            found.append(PossibleLift(np.where(count > 0, own + borrowed * (typical - own), typical)))
        return found


def _likeness(logs: Array, recent: slice) -> Array:
    """(series, weeks): how much each week, with the one before it, is like the last."""
    width = _LIKENESS_WIDTH * logs[:, recent].std(axis=1, keepdims=True) + _SMALL_DIFFERENCE
    apart = ((logs - logs[:, -1:]) / width) ** 2
    apart[:, 1:] += _WEEK_BEFORE * ((logs[:, :-1] - logs[:, -2:-1]) / width) ** 2
    likeness: Array = np.exp(-apart / 2)
    return likeness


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
    places: Index = np.minimum(under, ordered.shape[1] - 1) + np.arange(0, ordered.size, ordered.shape[1])[:, None]
    return ordered.take(places)


@dataclass(frozen=True)
class PossibleLift:
    knots: Array  # (series, knots) of the factor

    @lazy
    def mean(self) -> Array:
        return self.knots @ MASS

    @lazy
    def high(self) -> Array:
        """(series,): the factor of a large promotion."""
        high: Array = self.knots @ interpolation(ndtri(np.array([_LARGE])))[:, 0]
        return high

    def widen(self, knots: Array, moments: Moments, share: Array) -> Array:
        """The (series, knots) of demand times the factor, when this share of each series has no plan.

        With f the factor, y becomes f m + s (y - m) about its centre m. The stretch s takes its variance g m + v, of
        which g m comes of counting, to f g m + f^2 v + (k f m log f)^2.
        """
        rows = np.flatnonzero(share > 0)
        factor, chosen = 1 + share[rows, None] * (self.knots[rows] - 1), moments.select(rows)
        middle, variance = chosen.centre[:, None], chosen.variance[:, None]
        counting = np.minimum(chosen.grain[:, None] * middle, variance)
        unlike = _PROMOTION_ERROR * middle * np.log(np.maximum(factor, 1))
        lifted = factor * (counting + factor * (variance - counting + unlike**2))
        stretch = np.sqrt(lifted / np.where(variance > 0, variance, 1))
        points = (knots[rows] - middle) @ _IN_ORDER * (stretch @ _SHUFFLED) + middle * factor @ _SHUFFLED
        points.sort(axis=1)
        knots[rows] = points @ _TO_KNOTS
        return knots
