"""Each store's departure from the common part: its own level, seasons and response to promotions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas

from casp.model.arrays import Array, Mask, delay, discounted, ratio, sample
from casp.model.baseline.kriging import ROUNDS, Forecaster, learn_mixture

TYPICAL = {
    "noise": 1.0,
    "stocking_up": 0.05,
    "short_swings": 0.1,
    "drift": 0.3,
    "trend": 0.05,
    "same_week": 0.03,
    "time_of_year": 0.03,
    "year_end": 0.2,
    "year_end_noise": 0.1,
    "time_of_month": 0.02,
    "easter": 0.05,
    "holidays": 0.03,
    "drivers": 0.1,
    "promotion_noise": 0.1,
}
TYPICAL_SCALE = 0.2**2
FIRMNESS = 1.5
STORE_EVIDENCE = 30
STORES_TO_LEARN_FROM = 400
LEVEL_RETENTION = 0.97
ODD_WEEK = 2.4  # standard deviations
BREAK = 3.0
BREAK_RETENTION, NEW_LEVEL_RETENTION = 0.75, 0.4


@dataclass(frozen=True)
class Local:
    forecaster: Forecaster
    covariance: Array
    driver_share: float
    scale: float
    values: Array  # 0 in gaps
    observed: Array  # 1 or 0
    level: Array  # each store's running mean, which stands in for its gaps
    correction: Array  # known at each week: a pull toward other stores while new, and a recent break in level

    @classmethod
    def fit(
        cls,
        values: Array,
        observed: Mask,
        learnt: int,
        patterns: Mapping[str, Array],
        importance: Array,
        size_gap: Array,
    ) -> Self:
        """`size_gap` is each store's log size less the typical store's."""
        present = observed.astype(float)
        support = discounted(present, LEVEL_RETENTION)
        level = ratio(discounted(values, LEVEL_RETENTION), support)
        count = present[:learnt].sum(axis=0)
        noise = _store_noise(values[:learnt], present[:learnt])

        stores = sample(count >= max(count.max() / 2, 1), STORES_TO_LEARN_FROM)
        history = np.where(observed, values, level)[:learnt, stores]
        weights = importance[stores] / importance[stores].mean()
        mixture = learn_mixture(
            patterns,
            TYPICAL,
            history * np.sqrt(weights * np.mean(noise[stores] ** 2)) / noise[stores],
            typical_scale=TYPICAL_SCALE / len(stores) if learnt > 1 else TYPICAL_SCALE,
            firmness=FIRMNESS / min(len(stores), STORE_EVIDENCE),
            rounds=ROUNDS if len(stores) > 1 else 0,  # a lone store has nobody to depart from
        )
        covariance = mixture.covariance(patterns)
        forecaster = Forecaster.of(covariance)

        # An odd week counts only up to a limit, but a run of errors on one side is a break, and is followed.
        weights = forecaster.weights(1)
        weeks_seen = np.cumsum(present, axis=0)
        judged = present * (weeks_seen > 3)
        variance = forecaster.variance(1)
        usual = np.outer(np.sqrt(variance / np.median(variance[:learnt])), noise)
        errors = (values - _smooth(weights, values, present, delay(level, 1))) * judged
        limited = np.clip(errors, -ODD_WEEK * usual, ODD_WEEK * usual)
        values = values - errors + limited
        level = ratio(discounted(values, LEVEL_RETENTION), support)
        correction = _breaks(errors, limited / usual, judged)

        spread_of_sizes = np.average(size_gap**2, weights=count + 1e-9 * (count > 0))
        gap = level + size_gap
        correction -= gap * ratio(noise**2, noise**2 + weeks_seen**2 * np.maximum(gap**2, spread_of_sizes))
        share = mixture.shares.get("drivers", 0.0)
        return cls(forecaster, covariance, share, mixture.scale, values, present, level, correction)

    def forecast(self, ahead: int, replacing: Array | None = None) -> Array:
        """Each week from `ahead` weeks before it; `replacing` is added to its covariance with those weeks."""
        weights = self.forecaster.weights(ahead)
        if replacing is not None:
            weights += self.forecaster.gains(ahead, replacing) @ self.forecaster.inverse_root
        return _smooth(weights, self.values, self.observed, delay(self.level, ahead)) + delay(self.correction, ahead)

    def variance(self, ahead: int) -> Array:
        return self.scale * self.forecaster.variance(ahead)


def _smooth(weights: Array, values: Array, present: Array, level: Array) -> Array:
    """Apply weights made for a full history; whatever weight falls on a gap goes to the store's level."""
    weighted, weight = (blas.dtrmm(1.0, weights.T, series.T, side=1).T for series in (values, present))
    smoothed: Array = weighted + (1 - weight) * level
    return smoothed


def _store_noise(values: Array, present: Array) -> Array:
    """The typical size of each store's one-week error, drawn toward all stores' while it has few weeks."""
    pairs = present[1:] * present[:-1]
    moves = (np.abs(np.diff(values, axis=0)) * pairs).sum(axis=0)
    overall = (moves.sum() + np.sqrt(TYPICAL_SCALE)) / (pairs.sum() + 1)
    noise: Array = (moves + 4 * overall) / (pairs.sum(axis=0) + 4)
    return noise


def _breaks(errors: Array, standard: Array, judged: Array) -> Array:
    """The recent mean error, where errors have run on one side for longer than chance allows."""
    run = discounted(standard, BREAK_RETENTION) * np.sqrt(1 - BREAK_RETENTION**2)
    trust = np.clip(np.abs(run) - BREAK, 0, 1)
    shift: Array = trust * ratio(discounted(errors, NEW_LEVEL_RETENTION), discounted(judged, NEW_LEVEL_RETENTION))
    return shift
