"""The shape of past forecast errors: their skew and their tails."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from casp.model.arrays import TINY, Array, Index, sample
from casp.model.uncertainty.distribution import SCORES

UNITS_TO_LEARN_FROM = 300
WEEKS_TO_LEARN_FROM = 130
RETENTION = 0.99
GROUPS = 5
CELLS_IN_A_GROUP = 400
AMPLE_HEADROOM = 4.0
MEDIAN_DOUBT = 2.0

_PROBABILITIES = ndtr(SCORES)
_TYPICAL = 0.9 * stdtrit(6, _PROBABILITIES)  # with few errors to go by, allow for heavier tails than the normal's


@dataclass(frozen=True)
class Doubt:
    errors: float  # how many errors' worth of belief the typical shape gets
    units: float  # errors of one week are correlated, so many units count for no more than this


OF_STORES, OF_AGGREGATES = Doubt(errors=50, units=8), Doubt(errors=100, units=3)


def headroom(centre: Array, offset: Array, spread: Array) -> Array:
    """A forecast's distance from zero sales, in standard deviations."""
    return np.log(np.divide(centre, offset, out=np.ones(centre.shape), where=offset > 0)) / (spread + TINY)


@dataclass(frozen=True)
class Shapes:
    """Quantiles of standardised errors, apart for forecasts near zero sales and far from it.

    With little headroom, many errors pile up at that floor and the rest reach far above.
    """

    bounds: Array
    quantiles: Array  # (groups, len(SCORES))

    @classmethod
    def normal(cls) -> Self:
        return cls(np.empty(0), SCORES[None])

    @classmethod
    def learn(cls, standard: Array, room: Array, importance: Array, doubt: Doubt) -> Self:
        """The errors and their forecasts' headroom are (origins, units)."""
        standard, room = standard[-WEEKS_TO_LEARN_FROM:], room[-WEEKS_TO_LEARN_FROM:]
        units = sample(~np.isnan(standard).all(axis=0), UNITS_TO_LEARN_FROM)
        present = ~np.isnan(standard[:, units])
        errors, room = standard[:, units][present], np.minimum(room[:, units][present], AMPLE_HEADROOM)
        if not len(errors):
            return cls(np.empty(0), _TYPICAL[None])
        weights = np.outer(RETENTION ** np.arange(len(present))[::-1], importance[units])[present]
        groups = int(np.clip(len(errors) // CELLS_IN_A_GROUP, 1, GROUPS))
        bounds = _weighted_quantiles(room, weights, np.arange(1, groups) / groups)
        bounds = np.unique(np.round(bounds[bounds < AMPLE_HEADROOM], 2) + 0.005)
        group = np.searchsorted(bounds, room)
        weeks = present.any(axis=1).sum()
        most = weeks * doubt.units
        parts = ((errors[group == index], weights[group == index]) for index in range(len(bounds) + 1))
        return cls(bounds, np.array([_shape(*part, min(len(part[0]), most) / doubt.errors, weeks) for part in parts]))

    def group(self, room: Array) -> Index:
        # With so few bounds, counting them is five times quicker than np.searchsorted.
        return sum((room > bound for bound in self.bounds), np.zeros(room.shape, dtype=np.intp))


def _weighted_quantiles(values: Array, weights: Array, probabilities: Array) -> Array:
    order = np.argsort(values)
    midpoints = np.cumsum(weights[order]) - weights[order] / 2
    quantiles: Array = np.interp(probabilities * weights.sum(), midpoints, values[order])
    return quantiles


def _shape(errors: Array, weights: Array, evidence: float, weeks: int) -> Array:
    """The errors' quantiles, drawn toward the typical shape; most of all in the tails, where errors are few."""
    if not len(errors):
        return _TYPICAL
    found = _weighted_quantiles(errors, weights, _PROBABILITIES)
    tail = np.minimum(_PROBABILITIES, 1 - _PROBABILITIES)
    trust = 1 / (1 + 1 / evidence + 1 / (len(errors) * np.minimum(tail[1:], tail[:-1])))
    steps = np.append(0, np.cumsum(trust * np.diff(found) + (1 - trust) * np.diff(_TYPICAL)))
    middle = len(SCORES) // 2
    shape: Array = steps - steps[middle] + found[middle] ** 3 / (found[middle] ** 2 + MEDIAN_DOUBT / weeks)
    return shape
