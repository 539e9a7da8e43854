"""Demand in the coming weeks as one joint distribution: weekly marginals tied by a Gaussian copula.

Weekly forecasts, lead-time sums and demand paths all come from it, and so agree.
"""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from casp.model.arrays import Array, Index
from casp.model.uncertainty.counts import count_knots
from casp.model.uncertainty.marginals import SCORES, Distribution, interpolation

MAX_WEEKS = 32
PERSISTENCES = np.linspace(-0.4, 1, 29)  # a series' persistence is rounded to one of these
PATHS_FOR_A_SUM = 1024
_ROWS_AT_ONCE = 256  # so that the paths stay in the processor's cache
_LEVEL_AGE = 2  # the level's error at the origin is like this many weeks of drift


def week_correlation(persistence: float, weeks: int) -> Array:
    """(weeks, weeks): the correlation of the coming weeks' normal scores.

    A share p of each week's variance is a wandering level, so weeks i < j have p sqrt((i + a) / (j + a)).
    A negative p is stocking up: neighbouring weeks have the correlation p, and others none.
    """
    age = np.arange(weeks) + _LEVEL_AGE
    apart = np.abs(np.subtract.outer(age, age))
    shared = np.sqrt(np.minimum.outer(age, age) / np.maximum.outer(age, age)) if persistence > 0 else apart == 1
    return np.where(apart == 0, 1.0, persistence * shared)


@cache
def _normal_points(count: int) -> Array:
    from scipy.stats import qmc  # slow to import, and a forecast of one week has no need of it

    points: Array = ndtri(qmc.Sobol(MAX_WEEKS, seed=0).random(count)).T
    return points


@lru_cache(maxsize=128)
def _path_weights(persistence: int, count: int) -> NDArray[np.float32]:
    """(weeks, knots, paths): from knots to paths. Each week takes the quantiles at (i + 1/2) / count, once each."""
    scores = np.linalg.cholesky(week_correlation(PERSISTENCES[persistence], MAX_WEEKS)) @ _normal_points(count)
    ranks = scores.argsort(axis=1).argsort(axis=1)
    weights = interpolation(ndtri((np.arange(count) + 0.5) / count)).astype(np.float32)
    return np.ascontiguousarray(weights[:, ranks].transpose(1, 0, 2))


@dataclass(frozen=True)
class JointDemand:
    """The coming weeks of many series. Series are drawn from the same paths, so do not add up their paths."""

    knots: Array  # (series, weeks, len(SCORES)): see `Distribution`
    mean: Array  # (series, weeks)
    step: Array  # (series,)
    persistence: Array  # (series,): see `week_correlation`

    def select(self, rows: Any) -> Self:
        return type(self)(self.knots[rows], self.mean[rows], self.step[rows], self.persistence[rows])

    def week(self, index: int) -> Distribution:
        """The coming week is 0."""
        return Distribution(self.knots[:, index], self.mean[:, index], self.step)

    def paths(self, weeks: int, count: int) -> NDArray[np.float32]:
        """(weeks, series, count) equally likely paths of sellable amounts; `count` is a power of 2.

        They are quasi-random and fixed: a series' paths depend neither on the other series nor on `weeks`.
        """
        unit = np.where(self.step > 0, self.step, self.mean[:, 0] + (self.mean[:, 0] == 0))
        paths = self._relative_paths(weeks, count, unit)
        paths *= unit.astype(np.float32)[:, None]
        return paths

    def _relative_paths(self, weeks: int, count: int, unit: Array) -> NDArray[np.float32]:
        knots = (self.knots[:, :weeks] / unit[:, None, None]).astype(np.float32).transpose(1, 0, 2)
        kinds = self._kinds()
        paths = np.empty((weeks, len(kinds), count), dtype=np.float32)
        for kind in np.unique(kinds).tolist():
            rows = np.flatnonzero(kinds == kind)
            paths[:, rows] = knots[:, rows] @ _path_weights(kind, count)[:weeks]
        np.rint(paths, out=paths, where=True if self.step.all() else (self.step > 0)[:, None])
        return np.maximum(paths, 0, out=paths)

    def _kinds(self) -> Index:
        return np.searchsorted((PERSISTENCES[1:] + PERSISTENCES[:-1]) / 2, self.persistence)

    def total(self, weeks: int | Index) -> Distribution:
        """The sum of the first `weeks` weeks, which may differ by series."""
        lengths = np.broadcast_to(weeks, self.step.shape)
        mean = (self.mean * (np.arange(self.mean.shape[1]) < lengths[:, None])).sum(axis=1)
        knots, unit = self.knots[:, 0].copy(), np.where(self.step > 0, self.step, mean + (mean == 0))
        ranks = np.minimum(ndtr(SCORES) * PATHS_FOR_A_SUM, PATHS_FOR_A_SUM - 1).astype(int)
        kinds = self._kinds()
        for length in np.unique(lengths[lengths > 1]).tolist():
            alike = np.flatnonzero(lengths == length)
            alike = alike[np.argsort(kinds[alike], kind="stable")]
            for rows in np.split(alike, np.arange(_ROWS_AT_ONCE, len(alike), _ROWS_AT_ONCE)):
                sums = self.select(rows)._relative_paths(length, PATHS_FOR_A_SUM, unit[rows]).sum(axis=0)
                knots[rows] = np.sort(sums, axis=1)[:, ranks] * unit[rows, None]
        return Distribution(knots, mean, self.step)

    def with_mean(self, mean: Array) -> Self:
        """The same weeks at other (series, weeks) means: a spread keeps its proportion, or is at least a Poisson's."""
        rows, weeks = np.nonzero(mean != self.mean)
        old = Distribution(self.knots[rows, weeks], self.mean[rows, weeks], self.step[rows])
        new, unit = mean[rows, weeks], np.where(old.step > 0, old.step, 1e-4 * mean[rows, weeks] + 1e-300)
        relative = np.divide(old.variance - old.step * old.mean, old.mean**2, out=0 * new, where=old.mean > 0)
        knots = self.knots.copy()
        knots[rows, weeks] = count_knots(new / unit, np.maximum(relative, 0)) * unit[:, None]
        return replace(self, knots=knots, mean=mean)

    @classmethod
    def negative_binomial(cls, mean: Array, dispersion: Array | float, persistence: Array | float = 0.0) -> Self:
        """Whole units with this (series, weeks) mean, and the variance mean + dispersion * mean^2."""
        knots = count_knots(mean.ravel(), np.broadcast_to(dispersion, mean.shape).ravel())
        ones = np.ones(len(mean))
        return cls(knots.reshape(*mean.shape, len(SCORES)), mean, ones, persistence * ones)
