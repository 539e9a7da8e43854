"""How large past forecast errors were, where and when, and what shape they had."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from casp.model.arrays import TINY, Array, Index, Mask, discounts, ratio, sample
from casp.model.distribution import SCORES

MEAN_ABSOLUTE_NORMAL = np.sqrt(2 / np.pi)
UNITS_TO_LEARN_FROM = 150
LARGEST_ERROR = 5.0
UNIT_RETENTION, WEEK_RETENTION = 0.97, 0.9
WEEKS_TO_LEARN_FROM = 130
GROUPS = 5
CELLS_IN_A_GROUP = 400
TAIL=6
WIDEST = 2.0

_PROBABILITIES = ndtr(SCORES)

@dataclass(frozen=True)
class Doubts:
    """How many errors' worth of belief each default is given, before past errors overrule it."""

    regression: float
    unit: float
    week: float
    shape: float
    units_of_evidence: float  # errors of one week are correlated, so many units count for no more than this


OF_STORES = Doubts(regression=15, unit=15, week=60, shape=50, units_of_evidence=8)
OF_AGGREGATES = Doubts(regression=10, unit=100, week=100, shape=100, units_of_evidence=3)


def learn_spread(
    errors: Array, expected: Array, features: list[Array], importance: Array, known: int, lag: int, doubts: Doubts
) -> Array:
    """The standard deviation of each (origin, unit) error, from errors that were known at its origin.

    `expected` is the model's own figure. A regression on `features` corrects it, fitted on the first `known` rows;
    then each unit's record does, and then the latest weeks'. An error is known `lag` rows after its own.
    """
    present = ~np.isnan(errors)
    size = np.abs(np.where(present, errors, 0.0)) / MEAN_ABSOLUTE_NORMAL
    units = sample(present[:known].any(axis=0), UNITS_TO_LEARN_FROM)
    if not len(units):
        return np.minimum(np.broadcast_to(expected, errors.shape), WIDEST)
    cells = present[:known, units]

    def learning(values: Array) -> Array:
        return np.broadcast_to(values, errors.shape)[:known, units][cells]

    weights = learning(importance)
    weights = weights * (cells.any(axis=1).sum() * min(len(units), doubts.units_of_evidence) / weights.sum())
    design = np.array([np.ones(len(weights)), *map(learning, features)])
    centre = np.append(0, design[1:] @ weights / weights.sum())
    low, high = design.min(axis=1), design.max(axis=1)
    coefficients = _gamma_regression(design - centre[:, None], learning(size) / learning(expected), weights / doubts.regression)
    exponent = np.asarray(coefficients[0] - coefficients @ centre)
    for index, feature in enumerate(features, 1):
        exponent = exponent + coefficients[index] * np.clip(feature, low[index] - 0.3, high[index] + 0.3)
    spread = expected * np.exp(exponent)

    relative = np.minimum(size / spread, LARGEST_ERROR)
    past = discounts(len(errors), UNIT_RETENTION, lag)
    by_unit = (past @ relative + doubts.unit) / (past @ present + doubts.unit)
    weekly = ratio((relative / by_unit).sum(axis=1), present.sum(axis=1))
    past = discounts(len(errors), WEEK_RETENTION, lag)
    by_week = (past @ np.minimum(weekly, 2.5) + doubts.week) / (past @ present.any(axis=1) + doubts.week)
    return np.minimum(spread * by_unit * by_week[:, None], WIDEST)


def typical_size(standard: Array, importance: Array) -> float:
    """The standard deviation of errors (origins, units) that the model took to be 1."""
    present = ~np.isnan(standard)
    weights = present * importance**WPOW * AGG_RET ** np.arange(len(standard))[::-1, None]
    evidence = present.any(axis=1).sum()
    size = (weights * np.minimum(np.abs(np.nan_to_num(standard)) / MEAN_ABSOLUTE_NORMAL, 2*LARGEST_ERROR)).sum()
    return float((evidence * size / (weights.sum() + TINY) + AGG_DOUBT) / (evidence + AGG_DOUBT))

AGG_RET=.99
AGG_DOUBT=5
MED=2.
def _gamma_regression(design: Array, values: Array, weights: Array) -> Array:
    """Coefficients of log E[values]; with this link the Fisher information does not change between rounds."""
    ridge = np.eye(len(design))
    weighted = design * weights
    step = np.linalg.inv(weighted @ design.T + ridge)
    coefficients = np.zeros(len(design))
    for _ in range(6):
        excess = np.minimum(values * np.exp(-coefficients @ design), 2 * LARGEST_ERROR) - 1
        coefficients += step @ (weighted @ excess - ridge @ coefficients)
    return coefficients


@dataclass(frozen=True)
class Shapes:
    """Quantiles of standardised errors, apart for forecasts near zero sales and far from it.

    A forecast's `headroom` is its distance from zero sales in standard deviations. With little of it, many errors
    pile up at that floor and the rest reach far above.
    """

    bounds: Array
    quantiles: Array  # (groups, len(SCORES))

    @classmethod
    def normal(cls) -> Self:
        return cls(np.empty(0), SCORES[None])

    @classmethod
    def learn(cls, standard: Array, headroom: Array, importance: Array, doubts: Doubts) -> Self:
        """`standard` and `headroom` are (origins, units)."""
        standard, headroom = standard[-WEEKS_TO_LEARN_FROM:], headroom[-WEEKS_TO_LEARN_FROM:]
        units = sample(~np.isnan(standard).all(axis=0), UNITS_TO_LEARN_FROM * 2)
        present = ~np.isnan(standard[:, units])
        errors, room = standard[:, units][present], np.minimum(headroom[:, units][present], FAR)
        if not len(errors):
            return cls(np.empty(0), _typical()[None])
        weights = np.broadcast_to(importance[units], present.shape)[present] ** WPOW
        groups = int(np.clip(len(errors) // CELLS_IN_A_GROUP, 1, GROUPS))
        bounds = _weighted_quantiles(room, weights, np.arange(1, groups) / groups)
        bounds = np.unique(np.round(bounds[bounds < FAR], 2) + 0.005)
        group = np.searchsorted(bounds, room)
        weeks = present.any(axis=1).sum()
        most = weeks * doubts.units_of_evidence
        parts = ((errors[group == index], weights[group == index]) for index in range(len(bounds) + 1))
        return cls(bounds, np.array([_shape(*part, min(len(part[0]), most) / doubts.shape, weeks) for part in parts]))

    def group(self, headroom: Array) -> Index:
        return np.searchsorted(self.bounds, headroom)

FAR=4.0
WPOW=1.0
TS=0.9
def _typical():
    # With few errors to go by, allow for heavier tails than the normal's.
    return TS * stdtrit(TAIL, _PROBABILITIES)


def _weighted_quantiles(values: Array, weights: Array, probabilities: Array) -> Array:
    order = np.argsort(values)
    return np.interp(probabilities * weights.sum(), np.cumsum(weights[order]) - weights[order] / 2, values[order])


def _shape(errors: Array, weights: Array, evidence: float, weeks: int) -> Array:
    """The errors' quantiles, drawn toward the typical shape; most of all in the tails, where errors are few."""
    typical = _typical()
    if not len(errors):
        return typical
    found = _weighted_quantiles(errors, weights, _PROBABILITIES)
    tail = np.minimum(_PROBABILITIES, 1 - _PROBABILITIES)
    trust = 1 / (1 + 1 / evidence + 1 / (len(errors) * np.minimum(tail[1:], tail[:-1])))
    steps = np.append(0, np.cumsum(trust * np.diff(found) + (1 - trust) * np.diff(typical)))
    middle = len(SCORES) // 2
    shape: Array = steps - steps[middle] + found[middle] ** 3 / (found[middle] ** 2 + MED / weeks)
    return shape
