"""How large past forecast errors were, where and when."""

import numpy as np

from casp.model.arrays import Array, Mask, discounted, ratio, sample

MEAN_ABSOLUTE_NORMAL = np.sqrt(2 / np.pi)
STORES_TO_LEARN_FROM = 150
STORE_EVIDENCE = 8  # errors of one week are correlated, so many stores count for no more than this
LARGEST_ERROR = 5.0
WIDEST = 2.0
STORE_RETENTION, WEEK_RETENTION, LEVEL_RETENTION = 0.97, 0.9, 0.99
# How many errors' worth of belief the model's own figure gets, before past errors overrule it.
REGRESSION_DOUBT, STORE_DOUBT, WEEK_DOUBT, LEVEL_DOUBT = 15, 15, 60, 5


def learn_spread(
    errors: Array, expected: Array, features: list[Array], importance: Array, known: int, lag: int
) -> Array:
    """The standard deviation of each (origin, store) error, from errors that were known at its origin.

    `expected` is the model's own figure. A regression on `features` corrects it, fitted on the first `known` rows;
    then each store's record does, and then the latest weeks'. An error is known `lag` rows after its own.
    """
    present = ~np.isnan(errors)
    size = np.fmax(np.abs(errors), 0) / MEAN_ABSOLUTE_NORMAL
    stores = sample(present[:known].any(axis=0), STORES_TO_LEARN_FROM)
    if not len(stores):
        return np.minimum(np.broadcast_to(expected, errors.shape), WIDEST)
    cells = present[:known, stores]

    def learning(values: Array) -> Array:
        return np.broadcast_to(values, errors.shape)[:known, stores][cells]

    weights = learning(importance)
    weights *= cells.any(axis=1).sum() * min(len(stores), STORE_EVIDENCE) / weights.sum() / REGRESSION_DOUBT
    design = np.array([np.ones(len(weights)), *map(learning, features)])
    centre = np.append(0, design[1:] @ weights / weights.sum())
    low, high = design.min(axis=1), design.max(axis=1)
    coefficients = _gamma_regression(design - centre[:, None], learning(size) / learning(expected), weights)
    exponent = np.asarray(coefficients[0] - coefficients @ centre)
    for index, feature in enumerate(features, 1):
        exponent = exponent + coefficients[index] * np.clip(feature, low[index] - 0.3, high[index] + 0.3)
    spread = expected * np.exp(exponent)

    relative = np.minimum(size / spread, LARGEST_ERROR)
    by_store = _record(relative, present, STORE_RETENTION, STORE_DOUBT, lag)
    weekly = np.minimum(ratio((relative / by_store).sum(axis=1), present.sum(axis=1)), 2.5)
    by_week = _record(weekly, present.sum(axis=1) > 0, WEEK_RETENTION, WEEK_DOUBT, lag)
    corrected: Array = np.minimum(spread * by_store * by_week[:, None], WIDEST)
    return corrected


def _record(sizes: Array, present: Mask, retention: float, doubt: float, lag: int) -> Array:
    """The running mean of errors' sizes, drawn toward 1."""
    return (discounted(sizes, retention, lag) + doubt) / (discounted(present, retention, lag) + doubt)


def typical_size(standard: Array, importance: Array) -> float:
    """The standard deviation of one level's errors (origins, units), which the model took to be 1."""
    weights = ~np.isnan(standard) * importance
    size = np.minimum(np.fmax(np.abs(standard), 0) / MEAN_ABSOLUTE_NORMAL, 2 * LARGEST_ERROR)
    recency = LEVEL_RETENTION ** np.arange(len(standard))[::-1]
    weekly = ratio((weights * size).sum(axis=1), weights.sum(axis=1))
    return float((recency @ weekly + LEVEL_DOUBT) / (recency @ weights.any(axis=1) + LEVEL_DOUBT))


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
