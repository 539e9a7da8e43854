"""Normal predictive densities, and finite mixtures of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from casp.errors import InputError
from casp.paper.prediction import normal_quantile
from casp.paper.spectrum import Array

Seed = int | np.random.Generator | None


@dataclass(frozen=True)
class NormalDensity:
    """A normal density with `variance` in every direction, plus `extra_variance` along the columns of `basis`."""

    mean: Array  # (p,)
    variance: float
    basis: Array  # (p, d), orthonormal; d may be 0
    extra_variance: float = 0.0

    @property
    def marginal_variance(self) -> Array:
        return np.asarray(self.variance + self.extra_variance * np.vecdot(self.basis, self.basis))

    def log_density(self, y: ArrayLike) -> Array:
        """The log density of each vector of y, of shape (..., p)."""
        (p, d), wide = self.basis.shape, self.variance + self.extra_variance
        errors = outcomes(y, p) - self.mean
        along = errors @ self.basis
        across = errors - along @ self.basis.T
        distance = (across**2).sum(axis=-1) / self.variance + (along**2).sum(axis=-1) / wide
        constant = p * math.log(2 * math.pi) + (p - d) * math.log(self.variance) + d * math.log(wide)
        return np.asarray(-(constant + distance) / 2)

    def sample(self, size: int, seed: Seed = None) -> Array:
        """Draws of shape (size, p)."""
        rng, (p, d) = np.random.default_rng(seed), self.basis.shape
        extra: Array = rng.normal(0, math.sqrt(self.extra_variance), (size, d)) @ self.basis.T
        return rng.normal(self.mean, math.sqrt(self.variance), (size, p)) + extra

    def quantile(self, probability: ArrayLike) -> Array:
        """Each coordinate's marginal quantile."""
        return normal_quantile(self.mean, self.marginal_variance, probability)


class Mixture:
    """A convex combination of normal densities, by default with equal weights."""

    def __init__(self, components: Sequence[NormalDensity], weights: ArrayLike | None = None) -> None:
        shares = np.ones(len(components)) if weights is None else np.asarray(weights, dtype=float)
        if shares.shape != (len(components),) or (shares < 0).any() or not 0 < shares.sum() < math.inf:
            raise InputError("a mixture needs at least one density, and a weight for each, none negative and not all 0")
        if len({part.mean.shape for part in components}) > 1:
            raise InputError("the densities of a mixture must have the same dimension")
        self.components, self.weights = tuple(components), shares / shares.sum()

    @property
    def mean(self) -> Array:
        return np.asarray(self.weights @ np.array([part.mean for part in self.components]))

    def log_density(self, y: ArrayLike) -> Array:
        terms = [math.log(weight) + part.log_density(y) for weight, part in self._parts() if weight]
        return np.asarray(np.logaddexp.reduce(terms))

    def sample(self, size: int, seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        counts = rng.multinomial(size, self.weights)
        draws = [part.sample(count, rng) for count, part in zip(counts, self.components, strict=True)]
        return rng.permutation(np.concatenate(draws))

    def quantile(self, probability: ArrayLike) -> Array:
        def cdf(y: Array) -> Array:
            terms = [weight * ndtr((y - part.mean) / np.sqrt(part.marginal_variance)) for weight, part in self._parts()]
            return np.asarray(np.sum(terms, axis=0))

        ends = [part.quantile(probability) for part in self.components]
        return invert(cdf, probability, np.min(ends, axis=0), np.max(ends, axis=0))

    def _parts(self) -> "zip[tuple[float, NormalDensity]]":
        return zip(self.weights, self.components, strict=True)


def outcomes(y: ArrayLike, p: int) -> Array:
    values = np.asarray(y, dtype=float)
    if values.shape[-1:] != (p,):
        raise InputError(f"y must have {p} values in its last axis, not shape {values.shape}")
    return values


def invert(increasing: Callable[[Array], Array], value: ArrayLike, low: Array, high: Array) -> Array:
    """Where between low and high the function takes the value, for every element at once, by bisection."""
    for _ in range(60):
        middle = (low + high) / 2
        below = increasing(middle) < np.asarray(value)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
