"""The densities N(lambda x, (v_y + lambda v_x) I): Xu and Zhou's family p_k, its extensions and its comparators."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from casp.densities.normal import Mixture, NormalDensity
from casp.errors import InputError
from casp.paper.spectrum import ROUNDING, Array


def james_stein_factor(whitened_x: ArrayLike, k: float | None = None) -> float:
    """lambda = (1 - k / |x|^2)+, for x of unit variance. k is p - 2 by default; a NaN is a coordinate not observed."""
    x = np.asarray(whitened_x, dtype=float)
    x = x[~np.isnan(x)]
    return float(linear_coefficient(checked_k(k, len(x)), x @ x))


def empirical_bayes(
    x: ArrayLike,
    v_x: float = 1.0,
    v_y: float = 1.0,
    *,
    k: float | None = None,
    target: ArrayLike = 0.0,
    subspace: ArrayLike | None = None,
    separate_variance: bool = False,
) -> NormalDensity:
    """The density p_k, shrunk toward the point `target`, or toward `target` plus the span of the columns of `subspace`.

    k defaults to James and Stein's: the number of directions shrunk, less 2. Along the subspace nothing is shrunk.
    `separate_variance` gives the variance its own coefficient, `variance_k`.
    """
    x = observation(x, v_x, v_y)
    basis = _orthonormal(subspace, len(x))
    away = x - _point(target, len(x))
    away -= basis @ (basis.T @ away)
    directions = len(x) - basis.shape[1]
    k, distance = checked_k(k, directions), away @ away / v_x
    kept = float(linear_coefficient(k, distance))
    uncertain = float(linear_coefficient(variance_k(k, directions), distance)) if separate_variance else kept
    return NormalDensity(x - (1 - kept) * away, v_y + uncertain * v_x, basis, (1 - uncertain) * v_x)


def marginal_mle(x: ArrayLike, v_x: float = 1.0, v_y: float = 1.0, *, target: ArrayLike = 0.0) -> NormalDensity:
    """p_k with k = p."""
    return empirical_bayes(x, v_x, v_y, k=np.size(x), target=target)


def multiple_shrinkage(
    x: ArrayLike,
    v_x: float = 1.0,
    v_y: float = 1.0,
    *,
    targets: Sequence[ArrayLike],
    weights: ArrayLike | None = None,
    k: float | None = None,
) -> Mixture:
    """A mixture of p_k shrunk toward each point. To mix subspaces too, pass the densities to `Mixture` itself."""
    return Mixture([empirical_bayes(x, v_x, v_y, k=k, target=target) for target in targets], weights)


def flat(x: ArrayLike, v_x: float = 1.0, v_y: float = 1.0) -> NormalDensity:
    """The Bayes density under a flat prior: N(x, (v_x + v_y) I)."""
    return empirical_bayes(x, v_x, v_y, k=0)


def plug_in(x: ArrayLike, v_x: float = 1.0, v_y: float = 1.0) -> NormalDensity:
    """N(x, v_y I), which takes x for theta."""
    x = observation(x, v_x, v_y)
    return NormalDensity(x, v_y, _orthonormal(None, len(x)))


def oracle(x: ArrayLike, v_x: float = 1.0, v_y: float = 1.0, *, theta: ArrayLike) -> NormalDensity:
    """The best constant lambda, which only someone who knows |theta| can use."""
    x = observation(x, v_x, v_y)
    signal = float((_point(theta, len(x)) ** 2).sum())
    kept = signal / (len(x) * v_x + signal)
    return NormalDensity(kept * x, v_y + kept * v_x, _orthonormal(None, len(x)))


def linear_coefficient(k: float, squared_norm: ArrayLike) -> Array:
    """(1 - k / squared_norm)+, which is 1 at k = 0 even for x = 0."""
    return np.asarray(1 - k / np.maximum(squared_norm, k or 1.0))


def variance_k(k: float, p: int) -> float:
    """k_2 = (2 k (p - 2) - k^2) / p, held at 0 or above: below, the variance would be unbounded near x = 0."""
    return max(k * (2 * (p - 2) - k), 0) / max(p, 1)


def checked_k(k: float | None, p: int) -> float:
    if k is not None and not 0 <= k < math.inf:
        raise InputError(f"k = {k}: it must be a number of at least 0")
    return max(p - 2, 0) if k is None else k


def observation(x: ArrayLike, v_x: float, v_y: float) -> Array:
    values = np.asarray(x, dtype=float)
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise InputError("x must be one vector of finite numbers")
    if not (0 < v_x < math.inf and 0 < v_y < math.inf):
        raise InputError(f"the variances v_x = {v_x} and v_y = {v_y} must be positive")
    return values


def _point(point: ArrayLike, p: int) -> Array:
    values = np.asarray(point, dtype=float)
    if values.shape not in ((), (p,)) or not np.isfinite(values).all():
        raise InputError(f"a target or theta must be one finite number, or {p} of them")
    return np.broadcast_to(values, p)


def _orthonormal(subspace: ArrayLike | None, p: int) -> Array:
    if subspace is None:
        return np.empty((p, 0))
    columns = np.asarray(subspace, dtype=float)
    if columns.shape[:1] != (p,) or not np.isfinite(columns).all():
        raise InputError(f"a subspace must be given as columns of {p} finite numbers, not shape {columns.shape}")
    basis, lengths, _ = np.linalg.svd(columns.reshape(p, -1), full_matrices=False)
    return np.asarray(basis[:, lengths > ROUNDING * lengths.max(initial=0)])
