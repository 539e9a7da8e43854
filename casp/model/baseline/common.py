"""What a group's members share from week to week, in logs, and its forecast.

A product follows its category, and a category the catalogue, each by a loading of its own; the rest is kriged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import TINY, Array, Index, carry_forward, nearby, ratio, zero_gaps
from casp.model.baseline.kriging import NO_DATA, UNKNOWN_LEVEL, krige
from casp.model.baseline.levels import Levels
from casp.model.baseline.patterns import SEASONAL
from casp.model.baseline.prototypes import Prototypes
from casp.model.tuning import SeriesTuning

_REFERENCE_SALES = 6.0  # the weight, in units sold, of earlier weeks in the point about which a log is expanded
_SWING_RETENTION = 0.92
_WEEKS_A_LOOK = 2.0  # neighbouring weeks' swings are alike, so this many make one piece of evidence


@dataclass(frozen=True)
class LogSeries:
    """(weeks, series) arrays."""

    values: Array  # NaN with no data
    noise: Array  # the variance that comes of counting few sales
    promotion_noise: Array  # a pattern for that of promotions, which never work twice alike; its mean is about 1

    @classmethod
    def of(cls, levels: Levels, promotion_noise: Array | float = 0.0) -> Self:
        """log(index), expanded about a running estimate r as log r + index / r - 1, which a week of 0 has too."""
        counted = levels.index * levels.precision
        seen, reference = levels.precision > 0, np.ones(counted.shape)
        weight, latest = np.zeros(counted.shape[1]), np.ones(counted.shape[1])
        for week, (sales, precision) in enumerate(zip(counted, levels.precision, strict=True)):
            estimate = (sales + np.maximum(weight, 0.5)) / (precision + weight / latest + TINY * ~seen[week])
            reference[week] = latest = np.where(seen[week], estimate, latest)
            weight = np.minimum(weight + sales + 0.5 * (seen[week] & (weight == 0)), _REFERENCE_SALES)
        values = np.log(reference) + np.minimum(levels.index / reference - 1, 3)
        return cls(
            np.where(seen, values, np.nan),
            np.where(seen, ratio(1.0 * seen, levels.precision * reference), 0),
            np.where(seen, promotion_noise, 0.0),
        )

    def select(self, series: Index | int) -> Self:
        return type(self)(self.values[:, series], self.noise[:, series], self.promotion_noise[:, series])


@dataclass(frozen=True)
class Common:
    """Arrays have the series on their last axis. Row h - 1 of a forecast is about the week h after each origin."""

    values: Array  # (weeks, series), with a gap filled by its forecast
    forecast: Array  # (ahead, weeks, series)
    variance: Array  # (ahead, weeks, series)
    season: Array  # (ahead, series): the calendar's part of the forecast from the last origin

    def of(self, series: Index) -> Self:
        """These series; -1 is one that is always 0."""
        parts = (self.values, self.forecast, self.variance, self.season)
        return type(self)(
            *(np.concatenate([part, np.zeros((*part.shape[:-1], 1))], axis=-1)[..., series] for part in parts)
        )


def swings(values: Array) -> Array:
    """(weeks, series) values against their nearby weeks; 0 in the gaps."""
    seen = ~np.isnan(values)
    support = nearby(seen, _SWING_RETENTION)
    return np.where(seen & (support > 0.5), values - ratio(nearby(zero_gaps(values), _SWING_RETENTION), support), 0.0)


def loadings(values: Array, parent: Array, tuning: SeriesTuning) -> tuple[Array, Array]:
    """The posterior mean and variance of the slope of each of (weeks, series) swings on its parent's."""
    own, shared = swings(values), swings(np.where(np.isnan(values), np.nan, parent))
    products, squares = (own * shared).sum(axis=0), (shared**2).sum(axis=0)
    rest = (own**2).sum(axis=0) - ratio(products**2, squares)
    noise = _WEEKS_A_LOOK * (rest + 0.1) / ((own != 0).sum(axis=0) + 1) / tuning.loading_deviation**2
    slope: Array = np.clip((products + noise * tuning.loading) / (squares + noise), 0, 2)
    return slope, tuning.loading_deviation**2 * noise / (squares + noise)


@dataclass(frozen=True)
class Forecaster:
    """Forecasts any series over the same weeks, the first `learnt` of which choose its mix of patterns."""

    patterns: Mapping[str, Array]
    prototypes: Prototypes
    whiteners: Array
    learnt: int
    ahead: int
    last_origin: int | None  # from which to explain the forecast
    tuning: SeriesTuning

    def forecast(self, series: LogSeries, keys: Sequence[str], parent: Common) -> Common:
        loading, unsure = loadings(series.values[: self.learnt], parent.values[: self.learnt], self.tuning)
        own = series.values - loading * parent.values
        shares, scales = self.prototypes.mixtures(self.whiteners, own[: self.learnt], keys)
        seen, (weeks, count) = ~np.isnan(own), own.shape
        first = seen.argmax(axis=0)
        centre = zero_gaps(own[first, np.arange(count)])
        centred = zero_gaps(own - centre).T.copy()
        # The mix has a noise of its own, which counting can only raise.
        noise = np.where(
            seen, np.maximum(series.noise / scales - shares[:, 0], 0) + series.promotion_noise * shares[:, -1], NO_DATA
        ).T.copy()
        stack = np.array([*self.patterns.values(), np.full((weeks, weeks), UNKNOWN_LEVEL)]).reshape(-1, weeks * weeks)
        shares, same_week = np.column_stack([shares[:, :-1], np.ones(count)]), self.patterns.get("same_week")
        forecast, variance = np.zeros((2, count, self.ahead, weeks))
        solved, explain = np.zeros((count, weeks)), self.last_origin is not None
        for chunk in np.array_split(np.flatnonzero(seen.any(axis=0)), count // 16 + 1):
            for column, covariance in zip(chunk, (shares[chunk] @ stack).reshape(-1, weeks, weeks), strict=True):
                lived = slice(first[column], None)
                kriged = krige(
                    centred[column, lived],
                    covariance[lived, lived],
                    noise[column, lived],
                    scales[column],
                    None if same_week is None else same_week[lived, lived],
                    self.ahead,
                    max(self.learnt - first[column], 0),
                    self.tuning,
                    explain=explain,
                )
                forecast[column, :, lived], variance[column, :, lived] = kriged.forecast, kriged.variance
                if explain:
                    solved[column, lived] = kriged.weights
        forecast = forecast.transpose(1, 2, 0) + centre + loading * parent.forecast
        counting = np.minimum(zero_gaps(carry_forward(np.where(seen, series.noise, np.nan))), shares[:, 0] * scales)
        variance = np.maximum(variance.transpose(1, 2, 0) - counting, 0) + loading**2 * parent.variance
        variance += unsure * (parent.variance + (parent.forecast - parent.values) ** 2)
        values = np.where(seen, series.values, np.concatenate([forecast[0, :1], forecast[0, :-1]]))
        return Common(values, forecast, variance, self._season(shares, solved) + loading * parent.season)

    def _season(self, shares: Array, solved: Array) -> Array:
        season = np.zeros((self.ahead, len(solved)))
        if self.last_origin is not None:
            coming = slice(self.last_origin + 1, self.last_origin + 1 + self.ahead)
            for share, (name, pattern) in zip(shares.T, self.patterns.items(), strict=False):
                if name in SEASONAL:
                    season[: len(pattern[coming])] += share * (pattern[coming] @ solved.T)
        return season
