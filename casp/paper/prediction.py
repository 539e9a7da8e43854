"""CASP: the predictive distribution of stores or of their aggregates, under the prior N(eta, tau Sigma^beta)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from casp.errors import InputError
from casp.paper.aggregation import Aggregation, Matrix
from casp.paper.spectrum import Array
from casp.paper.spikes import Spikes

# A prior this much narrower or wider than the noise gives the limit at tau = 0 or infinity, to the last digit.
_LOG_PRIOR_LIMIT = 230.0


def normal_quantile(mean: Array, variance: Array, probability: ArrayLike) -> Array:
    probability = np.asarray(probability, dtype=float)
    if not ((probability > 0) & (probability < 1)).all():
        raise InputError("a quantile's probability must lie strictly between 0 and 1")
    deviations: Array = ndtri(probability)
    return mean + deviations * np.sqrt(variance)


@dataclass(frozen=True)
class Prediction:
    """A normal forecast of each coordinate. Every loss parameter is one number, or one for each coordinate."""

    mean: Array
    variance: Array
    shrinkage: Array

    def quantile(self, probability: ArrayLike) -> Array:
        return normal_quantile(self.mean, self.variance, probability)

    def check(self, shortage: ArrayLike, holding: ArrayLike) -> Array:
        """The best forecast when each unit short costs `shortage` and each unit over costs `holding`."""
        if not (np.minimum(shortage, holding) > 0).all():
            raise InputError("shortage and holding costs must be positive")
        return self.quantile(shortage / np.add(shortage, holding))

    def linex(self, a: ArrayLike) -> Array:
        """The best forecast q of V under the loss exp(a (q - V)) - a (q - V) - 1."""
        asymmetry: Array = np.asarray(a, dtype=float)
        return self.mean - asymmetry * self.variance / 2


@dataclass(frozen=True)
class _Prior:
    """The paper's scalar functions of an eigenvalue, in units of the noise level so that no power overflows."""

    noise: float
    scale: float
    beta: float

    def data(self, eigenvalues: Array) -> Array:
        return eigenvalues / self.noise

    def variance(self, eigenvalues: Array) -> Array:
        return self.scale * self.data(eigenvalues) ** self.beta

    def gain(self, eigenvalues: Array) -> Array:
        return 1 / (1 + self.data(eigenvalues) ** (1 - self.beta) / self.scale)


def predict(
    spikes: Spikes,
    x: ArrayLike,
    *,
    eta: ArrayLike,
    tau: float,
    beta: float,
    aggregation: "Matrix | None" = None,
    m0: float = 1,
    shrink: bool = True,
) -> Prediction:
    """Forecast Y ~ N(theta, Sigma / m0), or `aggregation @ Y`, from X ~ N(theta, Sigma).

    `x` has shape (stores,), or (..., stores) for many forecasts at once; where it is NaN it is taken to be `eta`.
    `tau` may be 0 (forecast eta) or infinite (forecast x). `aggregation` is (aggregates, stores), dense or sparse,
    and may have empty or dependent rows. `shrink=False` sets every shrinkage factor to 1: the slides' step 1.
    """
    if not (tau >= 0 and 0 <= beta < math.inf and m0 > 0):
        raise InputError(f"tau and beta cannot be negative, and m0 must be positive: got {tau}, {beta} and {m0}")
    stores = len(spikes.vectors)
    x, eta = np.asarray(x, dtype=float), np.asarray(eta, dtype=float)
    if x.shape[-1:] != (stores,) or eta.shape[-1:] not in ((), (stores,)):
        raise InputError(f"x and eta need one value for each of {stores} stores, not shapes {x.shape} and {eta.shape}")
    if np.isinf(x).any() or not np.isfinite(eta).all():
        raise InputError("eta must be finite, and x finite or NaN")
    news = np.where(np.isnan(x) | (tau == 0), 0.0, x - eta)
    log_scale = (math.log(tau) if tau else -math.inf) + (beta - 1) * math.log(spikes.noise)
    prior = _Prior(spikes.noise, math.exp(min(max(log_scale, -_LOG_PRIOR_LIMIT), _LOG_PRIOR_LIMIT)), beta)

    if aggregation is None:
        centre, loadings = eta, spikes.vectors
        update, signal, variance = _stores(spikes, prior, news, m0)
    else:
        rows = Aggregation(aggregation, stores)
        centre, loadings = rows.of(np.broadcast_to(eta, news.shape)), rows.of(spikes.vectors.T).T
        update, signal, variance = _aggregates(spikes, prior, rows, loadings, rows.of(news), m0)

    shrinkage = np.ones(len(variance))
    if shrink and spikes.corrected:
        signal = np.maximum(signal, 0)
        total = signal + (1 + prior.scale) * (loadings**2 @ spikes.weights(prior.gain)[1] ** 2)
        np.divide(signal, total, out=shrinkage, where=total > 0)
    return Prediction(centre + shrinkage * update, spikes.noise * variance, shrinkage)


def _stores(spikes: Spikes, prior: _Prior, news: Array, m0: float) -> tuple[Array, Array, Array]:
    """Step 1's move away from eta, that move's variance N if Sigma were known, and the predictive variance."""
    signal = spikes.diagonal(lambda x: prior.variance(x) * prior.gain(x))
    variance = spikes.diagonal(lambda x: prior.data(x) * (prior.gain(x) + 1 / m0))
    return spikes.apply(prior.gain, news), signal, variance


def _aggregates(
    spikes: Spikes, prior: _Prior, rows: Aggregation, loadings: Array, news: Array, m0: float
) -> tuple[Array, Array, Array]:
    """As `_stores`, with C = A H[x] A', B = A H[tau x^beta] A' and G = B (B + C)^-1.

    With A's rows made orthonormal and Z = A @ vectors, C = I + Z diag(c) Z' and B = scale I + Z diag(b) Z'.
    Then G = gain I + Z diag(tilt) S', where S = (B + C)^-1 Z takes a solve of the smaller of Z's two sizes.
    """
    (_, c), (scale, b) = spikes.weights(prior.data), spikes.weights(prior.variance)
    gain, tilt = scale / (1 + scale), (b - scale * c) / (1 + scale)
    z = rows.whiten(loadings)

    if len(z) <= len(c):
        solved = np.linalg.solve((1 + scale) * np.eye(len(z)) + (z * (b + c)) @ z.T, z)
    else:
        solved = np.linalg.solve((1 + scale) * np.eye(len(c)) + z.T @ z * (b + c), z.T).T
    tilted, squared = loadings * tilt, loadings**2

    def diagonals(base: float, weights: Array) -> tuple[Array, Array]:
        """diag M and diag(G M), for M = base A A' + loadings diag(weights) loadings'."""
        plain = base * rows.squared_norms + squared @ weights
        product = base * solved + np.linalg.multi_dot([z * weights, z.T, solved])
        return plain, gain * plain + np.vecdot(tilted, rows.colour(product))

    sampling, posterior = diagonals(1.0, c)
    along_spikes: Array = news @ rows.whiten_transposed(np.asarray(solved, dtype=float))
    update = gain * news + along_spikes @ tilted.T
    return update, diagonals(scale, b)[1], np.maximum(posterior, 0) + sampling / m0
