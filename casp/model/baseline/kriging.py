"""Best linear forecasts of a series whose covariance across weeks is a learnt sum of patterns.

One Cholesky factor gives the forecast of every week from the weeks before it, at any horizon and for all stores at
once. So past errors are true forecast errors, and a backtest costs little more than a forecast.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from casp.model.arrays import Array

UNKNOWN_LEVEL = 100.0  # the variance of the series' own level, beside patterns whose variances are near 1
ROUNDS = 8
OVERSHOOT = 1.5  # plain multiplicative updates creep; this halves the rounds needed
WIDEST_CHANGE = 7.0  # in logs; keeps the covariance well conditioned when sales are exactly regular
DOUBT = 2.0  # the weeks' worth of belief in a typical noise level


@dataclass(frozen=True)
class Forecaster:
    """A covariance across weeks, factorised as `root @ root.T`."""

    root: Array
    inverse_root: Array

    @classmethod
    def of(cls, covariance: Array) -> Self:
        root, failed = lapack.dpotrf(covariance + UNKNOWN_LEVEL, lower=1)
        if failed:
            raise np.linalg.LinAlgError("the covariance across weeks is not positive definite")
        return cls(root, lapack.dtrtri(root, lower=1)[0])

    def gains(self, ahead: int, cross: Array | None = None) -> Array:
        """Row t weighs the surprises up to week t - ahead.

        `cross` forecasts something other than the series itself, given its covariance with the series.
        """
        return np.tril(self.root if cross is None else cross @ self.inverse_root.T, -ahead)

    def weights(self, ahead: int) -> Array:
        """Row t forecasts week t from the values up to week t - ahead."""
        return self.gains(ahead) @ self.inverse_root

    def variance(self, ahead: int) -> Array:
        variance: Array = (np.triu(self.root, 1 - ahead) ** 2).sum(axis=1)
        return variance


@dataclass(frozen=True)
class Mixture:
    """The covariance `scale * sum(shares[name] * patterns[name])`."""

    shares: dict[str, float]
    scale: float

    def covariance(self, patterns: Mapping[str, Array]) -> Array:
        return sum((share * patterns[name] for name, share in self.shares.items() if name in patterns), np.zeros(()))


def learn_mixture(
    patterns: Mapping[str, Array],
    typical: Mapping[str, float],
    series: Array,
    *,
    typical_scale: float,
    firmness: float,
    ignored: Array | float = 0.0,
    rounds: int = ROUNDS,
) -> Mixture:
    """Maximise the likelihood of `series` (weeks, replicates), holding each share loosely to its typical value.

    `firmness` is the prior's weight beside one series; `ignored` is extra variance for weeks with no data.
    """
    weeks, replicates = series.shape
    names = [name for name in typical if name in patterns]
    stack = np.array([patterns[name][:weeks, :weeks].ravel() for name in names])
    prior = np.array([typical[name] for name in names])
    series = series / np.sqrt(replicates)
    if replicates > weeks:
        gram = series @ series.T
        series = np.linalg.cholesky(gram + np.eye(weeks) * (1e-10 * np.trace(gram) + 1e-30))
    padding = np.eye(weeks) * ignored
    shares, scale = prior, typical_scale
    for remaining in range(rounds, -1, -1):
        inverse_root = Forecaster.of((shares @ stack).reshape(weeks, weeks) + padding).inverse_root
        white = blas.dtrmm(1.0, inverse_root, series, lower=1)
        scale = (np.vdot(white.T, white.T) + DOUBT * typical_scale / weeks) / (weeks - 1 + DOUBT / weeks)
        if not remaining:
            break
        solved = blas.dtrmm(1.0, inverse_root, white, lower=1, trans_a=1)
        found = shares * (stack @ (solved @ solved.T).ravel()) / scale
        expected = shares * (stack @ (inverse_root.T @ inverse_root).ravel())
        pull = np.log(prior / shares)
        up, down = firmness * (1 + np.maximum(pull, 0)), firmness * (1 + np.maximum(-pull, 0))
        shares = shares * np.clip((found + up) / (expected + down), 0.2, 5) ** OVERSHOOT
        # Only the shares' proportions matter; `scale` carries their size.
        change = np.log(shares / prior)
        shares = prior * np.exp(np.clip(change - change.mean(), -WIDEST_CHANGE, WIDEST_CHANGE))
    return Mixture(dict(zip(names, shares.tolist(), strict=True)), float(scale))
