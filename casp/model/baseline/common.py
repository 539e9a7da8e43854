"""The part of a product's log sales that all its stores share: level, seasons and chain-wide promotions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Mask
from casp.model.baseline.kriging import UNKNOWN_LEVEL, Forecaster, Mixture, learn_mixture
from casp.model.baseline.patterns import SEASONAL

TYPICAL = {
    "noise": 1.0,
    "stocking_up": 0.4,
    "short_swings": 0.5,
    "drift": 1.0,
    "trend": 0.3,
    "same_week": 0.2,
    "time_of_year": 0.2,
    "year_end": 3.0,
    "year_end_noise": 0.3,
    "time_of_month": 0.2,
    "easter": 0.5,
    "holidays": 0.3,
    "shared_season": 0.1,
    "drivers": 0.3,
    "promotion_noise": 0.3,
}
TYPICAL_MOVE = 4.0  # the variance of a week's change under those shares
FIRMNESS = 0.7
NO_DATA = 1e5
SURPRISE = 3.0  # standard deviations
RECURRING = 0.3  # the least share of a surprise that is expected again a year later
LARGEST_RECURRING = np.log(10.0)
HALF_A_YEAR = 26


@dataclass(frozen=True)
class Common:
    mixture: Mixture
    covariance: Array
    seasonal: Array  # the part of the covariance that comes from the calendar
    forecaster: Forecaster
    calm: Forecaster  # knows nothing of surprises, so a week's variance cannot depend on that week's sales
    surprises: Array

    @classmethod
    def fit(cls, series: Array, missing: Mask, learnt: int, patterns: Mapping[str, Array], volatility: float) -> Self:
        ignored = np.where(missing, NO_DATA, 0.0)
        mixture = learn_mixture(
            patterns,
            TYPICAL,
            series[:learnt, None],
            typical_scale=volatility / TYPICAL_MOVE,
            firmness=FIRMNESS,
            ignored=ignored[:learnt],
        )
        covariance = mixture.covariance(patterns)
        seasonal = mixture.covariance(
            {name: patterns[name] for name in (*SEASONAL, "shared_season") if name in patterns}
        )
        ignored[learnt:] = 0
        calm = Forecaster.of(covariance + np.diag(ignored))
        gaps = np.diag(NO_DATA * missing)
        plain = Forecaster.of(covariance + gaps) if missing[learnt:].any() else calm
        covariance = covariance + _room_for_surprises(plain, series, mixture.scale, seasonal, patterns.get("same_week"))
        forecaster = Forecaster.of(covariance + gaps)
        return cls(mixture, covariance, seasonal, forecaster, calm, forecaster.inverse_root @ series)

    def forecast(self, ahead: int, replacing: Array | None = None) -> Array:
        """Each week from `ahead` weeks before it; `replacing` is added to its covariance with those weeks."""
        cross = None if replacing is None else self.covariance + UNKNOWN_LEVEL + replacing
        return self.forecaster.gains(ahead, cross) @ self.surprises

    def season(self) -> Array:
        return self.forecaster.gains(1, self.seasonal + np.zeros_like(self.covariance)) @ self.surprises

    def variance(self, ahead: int) -> Array:
        return self.mixture.scale * np.minimum(self.calm.variance(ahead), UNKNOWN_LEVEL)


def _room_for_surprises(
    forecaster: Forecaster, series: Array, scale: float, seasonal: Array, same_week: Array | None
) -> Array:
    """Extra covariance, so that one odd week does not move the level, while a second in a row does.

    It touches only the surprising week and later ones, so it changes no forecast made before that week.
    """
    weeks = len(series)
    deviation = np.diag(forecaster.root)
    error = deviation * (forecaster.inverse_root @ series)
    excess = np.maximum(error**2 / scale - (SURPRISE * deviation) ** 2, 0)
    room = np.zeros((weeks, weeks))
    for week in np.flatnonzero(excess[1:]) + 1:
        if excess[week - 1] and error[week] * error[week - 1] > 0:
            room[week:, week:] += excess[week] / 2
        if abs(error[week]) >= LARGEST_RECURRING:
            room[week, week] += 10 * excess[week]
            continue
        # It echoes into the next weeks, and into next year, as much as an ordinary week does.
        persistence = np.clip(-forecaster.inverse_root[week, week - 1] * deviation[week], 0, 0.8)
        echo = persistence ** np.arange(weeks - week)
        if same_week is not None:
            later = slice(week + HALF_A_YEAR, None)
            expected = seasonal[later] @ forecaster.inverse_root[week] / deviation[week]
            echo[HALF_A_YEAR:] += np.maximum(RECURRING * same_week[week, later], expected)
        room[week:, week:] += excess[week] * np.outer(echo, echo)
        room[week, week] += 0.03 * excess[week]
    return room
