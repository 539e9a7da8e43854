"""Kullback-Leibler risks. They depend only on the dimension p, v = v_y / v_x and signal = |theta|^2 / v_x."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from casp.densities.harmonic import log_marginal, require_harmonic_dimension
from casp.densities.shrinkage import checked_k, linear_coefficient, variance_k
from casp.errors import InputError
from casp.paper.spectrum import Array

# The length of a standard normal vector, wherever it is centred, strays this far from its mean with no real chance.
_REACH = 10.0


def kl_risk(p: int, v: float, signal: float, k: float | None = None, *, separate_variance: bool = False) -> float:
    """The risk of p_k, by default with k = p - 2, by quadrature of the paper's Lemma 1."""
    _check(p, v, signal)
    k = checked_k(k, p)
    k2 = variance_k(k, p) if separate_variance else k

    def radial(squared_norm: Array) -> Array:
        kept, uncertain = linear_coefficient(k, squared_norm), linear_coefficient(k2, squared_norm)
        return p / 2 * np.log1p(uncertain / v) + (kept**2 * squared_norm + signal - p * uncertain) / (
            2 * (uncertain + v)
        )

    def cross(squared_norm: Array) -> Array:
        return linear_coefficient(k, squared_norm) / (linear_coefficient(k2, squared_norm) + v)

    # For Z ~ N(mu, I), E[mu'Z g(|Z|^2)] is |mu|^2 E[g] with two more degrees of freedom.
    return _expect(radial, p, signal, k, k2) - signal * _expect(cross, p + 2, signal, k, k2)


def harmonic_risk(p: int, v: float, signal: float) -> float:
    """The flat prior's risk, less the gain in the expected log marginal when y is pooled with x."""
    _check(p, v, signal)
    require_harmonic_dimension(p)

    def expected(variance: float) -> float:
        return _expect(lambda squared_norm: log_marginal(variance * squared_norm, variance, p), p, signal / variance)

    return flat_risk(p, v) - expected(v / (1 + v)) + expected(1)


def flat_risk(p: int, v: float) -> float:
    _check(p, v)
    return p / 2 * math.log1p(1 / v)


def plug_in_risk(p: int, v: float) -> float:
    _check(p, v)
    return p / (2 * v)


def oracle_risk(p: int, v: float, signal: float) -> float:
    """Equation (18): the least risk of any constant lambda."""
    _check(p, v, signal)
    return p / 2 * math.log1p(signal / ((p + signal) * v))


def oracle_gap(v: float) -> float:
    """Theorem 2: the most by which the risk at k = p - 2 exceeds the oracle's, in any dimension from 3."""
    _check(1, v)
    return 2 / v + 5 / (2 * v**2) + 4 / v**3


def minimax_range(p: int, v: float) -> tuple[float, float] | None:
    """The roots (17), between which p_k is proved minimax, or None if p is too small for the proof."""
    _check(p, v)
    middle = ((1 + 2 * v) / (1 + v) * p - 4 - 4 / v) / 2
    discriminant = middle**2 - (6 / v + 8 / v**2)
    if middle <= 0 or discriminant < 0:
        return None
    return middle - math.sqrt(discriminant), middle + math.sqrt(discriminant)


def _check(p: int, v: float, signal: float = 0) -> None:
    if not (p >= 1 and 0 < v < math.inf and 0 <= signal < math.inf):
        raise InputError(f"a risk needs p >= 1, v > 0 and signal >= 0, not {p}, {v} and {signal}")


def _expect(function: Callable[[Array], Array], df: int, signal: float, *kinks: float) -> float:
    """The mean of a function of a noncentral chi-squared, by Gauss-Legendre in its root between the kinks."""
    from scipy.stats import ncx2  # slow to import, and a forecast never needs it

    centre = math.sqrt(df + signal)
    low, high = max(centre - _REACH, 0), centre + _REACH
    edges = np.unique(np.clip([low, high, *np.sqrt(kinks)], low, high))
    nodes, weights = _legendre()
    half = np.diff(edges)[:, None] / 2
    root = edges[:-1, None] + half * (nodes + 1)
    mass = half * weights * 2 * root * ncx2.pdf(root**2, df, signal)
    return float((mass * function(root**2)).sum() / mass.sum())


@cache
def _legendre() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(160)
