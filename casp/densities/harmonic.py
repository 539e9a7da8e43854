"""The Bayes predictive density under the harmonic prior |theta|^-(p - 2)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, hyp1f1

from casp.densities.normal import Seed, invert, outcomes
from casp.densities.shrinkage import flat, observation
from casp.errors import InputError
from casp.paper.spectrum import Array


@dataclass(frozen=True)
class HarmonicDensity:
    x: Array
    v_x: float
    v_y: float

    def log_density(self, y: ArrayLike) -> Array:
        """The flat prior's density times m(w; v_w) / m(x; v_x), where w pools x and y."""
        p, total = len(self.x), self.v_x + self.v_y
        w = (self.v_y * self.x + self.v_x * outcomes(y, p)) / total
        pooled = log_marginal((w**2).sum(axis=-1), self.v_x * self.v_y / total, p)
        return flat(self.x, self.v_x, self.v_y).log_density(y) + pooled - log_marginal(self.x @ self.x, self.v_x, p)

    def sample(self, size: int, seed: Seed = None) -> Array:
        """Exact draws: the prior is a mixture of normals, and given x their 1 - lambda is a gamma truncated at 1."""
        rng, p, squared_norm = np.random.default_rng(seed), len(self.x), self.x @ self.x

        def log_cdf(shrunk: Array) -> Array:
            return log_marginal(squared_norm, self.v_x / shrunk, p) - log_marginal(squared_norm, self.v_x, p)

        kept = 1 - invert(log_cdf, -rng.exponential(size=size), np.zeros(size), np.ones(size))[:, None]
        return rng.normal(kept * self.x, np.sqrt(self.v_y + kept * self.v_x))


def harmonic(x: ArrayLike, v_x: float = 1.0, v_y: float = 1.0) -> HarmonicDensity:
    x = observation(x, v_x, v_y)
    require_harmonic_dimension(len(x))
    return HarmonicDensity(x, v_x, v_y)


def require_harmonic_dimension(p: int) -> None:
    if p < 3:
        raise InputError(f"the harmonic prior needs at least 3 dimensions, not {p}")


def log_marginal(squared_norm: ArrayLike, variance: ArrayLike, p: int) -> Array:
    """log m(z; v) = log(|z|^-(p - 2) P(p / 2 - 1, |z|^2 / 2v)), with P the regularised incomplete gamma function."""
    shape, scale = p / 2 - 1, 2 * np.asarray(variance)
    s = np.asarray(squared_norm) / scale
    # P underflows for small s, where Kummer's series for P / s^shape does not.
    near, far = np.minimum(s, shape), np.maximum(s, shape)
    series = np.log(hyp1f1(1, shape + 1, near)) - near - math.lgamma(shape + 1)
    direct = np.log(gammainc(shape, far)) - shape * np.log(far)
    return np.asarray(np.where(s < shape, series, direct) - shape * np.log(scale))
