"""How large past forecast errors were, where and when, and what shape they had."""

import numpy as np
from scipy.special import ndtr, stdtrit

from casp.model.arrays import Array, Index, Mask, discounts, ratio, sample
from casp.model.distribution import SCORES

MEAN_ABSOLUTE_NORMAL = np.sqrt(2 / np.pi)
UNITS_TO_LEARN_FROM = 150
UNITS_OF_EVIDENCE = 5  # errors of one week are correlated, so many units count for no more than this
RIDGE = 4.0
LARGEST_ERROR = 5.0
UNIT_RETENTION, UNIT_DOUBT = 0.97, 10.0
WEEK_RETENTION, WEEK_DOUBT = 0.85, 5.0
SHAPE_DOUBT = 25.0
GROUPS = 3
UNITS_IN_A_GROUP = 10
WIDEST = 2.0

_PROBABILITIES = ndtr(SCORES)
# With few errors to go by, allow for heavier tails than the normal's.
_TYPICAL_SHAPE = 0.9 * stdtrit(6, _PROBABILITIES)


def learn_spread(
    errors: Array, expected: Array, features: list[Array], importance: Array, known: int, lag: int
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
    weights = weights * (cells.any(axis=1).sum() * min(len(units), UNITS_OF_EVIDENCE) / weights.sum())
    design = np.array([np.ones(len(weights)), *map(learning, features)])
    centre = np.append(0, design[1:] @ weights / weights.sum())
    low, high = design.min(axis=1), design.max(axis=1)
    coefficients = _gamma_regression(design - centre[:, None], learning(size) / learning(expected), weights)
    exponent = np.asarray(coefficients[0] - coefficients @ centre)
    for index, feature in enumerate(features, 1):
        exponent = exponent + coefficients[index] * np.clip(feature, low[index] - 0.3, high[index] + 0.3)
    spread = expected * np.exp(exponent)

    relative = np.minimum(size / spread, LARGEST_ERROR)
    past = discounts(len(errors), UNIT_RETENTION, lag)
    by_unit = (past @ relative + UNIT_DOUBT) / (past @ present + UNIT_DOUBT)
    weekly = ratio((relative / by_unit).sum(axis=1), present.sum(axis=1))
    past = discounts(len(errors), WEEK_RETENTION, lag)
    by_week = (past @ np.minimum(weekly, 2.5) + WEEK_DOUBT) / (past @ present.any(axis=1) + WEEK_DOUBT)
    return np.minimum(spread * by_unit * by_week[:, None], WIDEST)


def _gamma_regression(design: Array, values: Array, weights: Array) -> Array:
    """Coefficients of log E[values]; with this link the Fisher information does not change between rounds."""
    ridge = RIDGE * np.eye(len(design))
    weighted = design * weights
    step = np.linalg.inv(weighted @ design.T + ridge)
    coefficients = np.zeros(len(design))
    for _ in range(6):
        excess = np.minimum(values * np.exp(-coefficients @ design), 2 * LARGEST_ERROR) - 1
        coefficients += step @ (weighted @ excess - ridge @ coefficients)
    return coefficients


def size_groups(size: Array, established: Mask) -> Index:
    """Small, middling and large units: the small have more weeks without a sale, and so another shape."""
    groups = int(np.clip(established.sum() // UNITS_IN_A_GROUP, 1, GROUPS))
    ordered = np.sort(size[established])
    if groups == 1:
        return np.zeros(len(size), dtype=np.intp)
    # Split by the root of size, so that the few units that sell most do not share a shape with the many.
    weight = np.cumsum(np.sqrt(ordered))
    bounds = ordered[np.searchsorted(weight, weight[-1] * (np.arange(1, groups) / groups - 1e-9))]
    return np.searchsorted(bounds * (1 + 1e-9), size)


def learn_shapes(standard: Array, group: Index) -> Array:
    """Each group's quantiles of the standardised errors (origins, units), drawn toward a typical shape."""
    shapes = np.tile(_TYPICAL_SHAPE, (GROUPS, 1))
    present = ~np.isnan(standard)
    for index, shape in enumerate(shapes):
        units = sample((group == index) & present.any(axis=0), UNITS_TO_LEARN_FROM)
        if len(units):
            errors = np.sort(standard[:, units][present[:, units]])
            found = np.interp(_PROBABILITIES, (np.arange(len(errors)) + 0.5) / len(errors), errors)
            evidence = len(errors) * min(1, UNITS_OF_EVIDENCE / len(units))
            # Far into a tail there are few errors to learn from, so its steps stay nearer the typical ones.
            tail = np.minimum(_PROBABILITIES, 1 - _PROBABILITIES)
            trust = 1 / (1 + SHAPE_DOUBT / evidence + 1 / (len(errors) * np.minimum(tail[1:], tail[:-1])))
            steps = np.append(0, np.cumsum(trust * np.diff(found) + (1 - trust) * np.diff(shape)))
            middle = len(shape) // 2
            shape[:] = steps - steps[middle] + trust[middle] * found[middle]
    return shapes
