"""The spiked covariance of stores: K, and bias-corrected eigenvalues (Banerjee, Mukherjee and Paul, 2021)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from casp.errors import InputError
from casp.paper.gaps import fill_gaps
from casp.paper.spectrum import ROUNDING, Array, SideInformation, Spectrum
from casp.paper.spike_count import count_spikes

# Just above the phase transition an eigenvector is nearly all noise, and its weight 1 / zeta^2 explodes.
MIN_ZETA_SQUARED = 0.1

ScalarFunction = Callable[[Array], Array]


def _no_values() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Spikes:
    """A covariance held as r eigenpairs and one noise level for all other directions.

    For a function h of the eigenvalues, `H[h] = h(noise) I + vectors @ diag(weights(h)) @ vectors.T`
    estimates h(covariance). `diagonal` and `apply` use it without forming it.
    """

    k: int
    eigenvalues: Array  # (r,), largest first; r is k, except from `from_covariance`
    noise: float
    zeta: Array  # (r,): the cosine between each sample eigenvector and the true one
    vectors: Array  # (stores, r), orthonormal
    sample_eigenvalues: Array = field(default_factory=_no_values)
    thresholds: Array = field(default_factory=_no_values)  # what each sample eigenvalue had to pass
    corrected: bool = True  # False: the covariance is taken as exact, so it calls for no shrinkage factors

    @classmethod
    def from_covariance(cls, sigma: Array, k: int) -> Self:
        """All eigenpairs of a dense covariance with k factors, for which `predict` is the exact Bayes rule."""
        ascending, vectors = np.linalg.eigh(sigma)
        eigenvalues = np.maximum(ascending[::-1], ROUNDING * ascending[-1])
        noise = float(eigenvalues[min(k, len(sigma) - 1) :].mean())
        return cls(k, eigenvalues, noise, np.ones(len(sigma)), vectors[:, ::-1].copy(), eigenvalues, corrected=False)

    def weights(self, h: ScalarFunction) -> tuple[float, Array]:
        """h(noise), and each eigenvector's coefficient (h(eigenvalue) - h(noise)) / zeta^2."""
        values = h(np.concatenate(([self.noise], self.eigenvalues)))
        return values[0], (values[1:] - values[0]) / self.zeta**2

    def diagonal(self, h: ScalarFunction) -> Array:
        """The diagonal of H[h], one value for each store."""
        base, weights = self.weights(h)
        return base + self.vectors**2 @ weights

    def apply(self, h: ScalarFunction, x: Array) -> Array:
        """H[h] times each vector of x, of shape (..., stores)."""
        base, weights = self.weights(h)
        return base * x + (x @ self.vectors * weights) @ self.vectors.T


def fit_spikes(side: ArrayLike, *, k: int | None = None, df: float | None = None, corrected: bool = True) -> Spikes:
    """Fit the spiked covariance to side information of shape (weeks, stores), in which NaN is a gap.

    `k` fixes the number of spikes in place of the test; those too weak to have an eigenvector are still dropped.
    `df` is the degrees of freedom, weeks - 1 by default. `corrected=False` keeps the same K but the sample's own
    eigenvalues. A store that never varies has no share in any spike. If none varies the noise level is next to
    nothing, or 1 if no store has two weeks to tell.
    """
    if k is not None and k < 0:
        raise InputError(f"k = {k}: the number of spikes cannot be negative")
    data = SideInformation.clean(side)
    weeks, stores = data.values.shape
    if not stores:
        none = _no_values()
        return Spikes(0, none, data.idle_variance, none, np.empty((len(data.varies), 0)), corrected=corrected)
    df = weeks - 1 if df is None else max(min(df, weeks - 1), 1)
    gap_variance = fill_gaps(data, df)
    spectrum = Spectrum(data.values, df, data.gaps, gap_variance)
    sample = spectrum.eigenvalues
    count, thresholds = count_spikes(sample, stores, df)
    if k is not None:
        count = min(k, int(min(stores, df, len(sample))) - 1)
    while (fit := _correct(sample, count, stores, stores / df)) is None:
        count -= 1
    eigenvalues, noise, zeta = (
        fit if corrected else (sample[:count], _plain_noise(sample, count, stores), np.ones(count))
    )
    vectors = spectrum.vectors(count)
    if stores < len(data.varies):
        vectors, varying = np.zeros((len(data.varies), count)), vectors
        vectors[data.varies] = varying
    return Spikes(count, eigenvalues, noise, zeta, vectors, sample, thresholds, corrected)


def _plain_noise(sample: Array, k: int, stores: int) -> float:
    return float(sample[k:].sum()) / (stores - k)


def _correct(sample: Array, k: int, stores: int, rho: float) -> tuple[Array, float, Array] | None:
    """Corrected eigenvalues, noise and zeta for k spikes, or None if the last is too near the phase transition."""
    noise = _plain_noise(sample, k, stores)
    if not k:
        return _no_values(), noise, _no_values()
    transition = (1 + math.sqrt(rho)) ** 2 * (1 + ROUNDING)
    if sample[k - 1] <= noise * transition:
        return None
    noise *= 1 + rho * (k + float((1 / (_debias(sample[:k] / noise, rho) - 1)).sum())) / (stores - k)
    if sample[k - 1] <= noise * transition:
        return None
    strength = _debias(sample[:k] / noise, rho)
    zeta_squared = (1 - rho / (strength - 1) ** 2) / (1 + rho / (strength - 1))
    return (strength * noise, noise, np.sqrt(zeta_squared)) if zeta_squared[-1] >= MIN_ZETA_SQUARED else None


def _debias(sample: Array, rho: float) -> Array:
    """The true spikes behind sample eigenvalues above the phase transition, both in units of the noise."""
    t = sample + 1 - rho
    return (t + np.sqrt(t * t - 4 * sample)) / 2
