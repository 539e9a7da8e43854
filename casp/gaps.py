"""Gaps in side information, filled from the factors that the fuller stores share.

Zeros in their place would weaken every spike and invent others: a factor times a block of gaps is two factors.
"""

import numpy as np
from numpy.typing import NDArray

from casp.spectrum import ROUNDING, Array, SideInformation, Spectrum
from casp.spike_count import count_spikes

# The factors come from the stores with at least this share of the weeks that the fullest fifth have.
_FULL_ENOUGH = 0.85
_SOLVER_STEPS = 4


def fill_gaps(data: SideInformation, df: float) -> tuple[Array, float]:
    """The centred values with each gap at its expected value, and the variance of the noise that a gap hides."""
    if data.gaps is None:
        return data.values, 0.0
    values, gaps = data.values, data.gaps
    weeks_seen = len(gaps) - gaps.sum(axis=0)
    full = weeks_seen >= _FULL_ENOUGH * np.sort(weeks_seen)[len(weeks_seen) * 4 // 5]
    observations = int(weeks_seen.sum()) - len(weeks_seen)
    noise = float(np.vdot(values, values)) / observations
    full_gaps = gaps[:, full]
    # Gaps among the full stores blur the factors, and each round of filling removes most of what is left.
    for _ in range(1 + int(5 * np.sqrt(full_gaps.mean()))):
        spectrum = Spectrum(values[:, full], df, full_gaps, noise)
        k, _ = count_spikes(spectrum.eigenvalues, full_gaps.shape[1], df)
        if not k:
            break
        factors = spectrum.factors(k)
        loadings = values[:, full].T @ factors
        noise = float(spectrum.eigenvalues[k:].sum()) * df / ((df - k) * (len(loadings) - k))
        values = _refilled(values, gaps, factors, loadings, noise)
    return values, noise


def _refilled(values: Array, gaps: NDArray[np.bool_], factors: Array, loadings: Array, noise: float) -> Array:
    """Regress each store with gaps on the factors, shrinking its loadings toward those of the full stores."""
    gappy = gaps.any(axis=0)
    seen, known = ~gaps[:, gappy], values[:, gappy]
    typical = (factors @ loadings.mean(axis=0))[:, None]
    design = np.column_stack([np.ones(len(factors)), factors])
    penalty = np.append(0, noise / np.maximum(loadings.var(axis=0) - noise, ROUNDING * noise))
    fitted = typical + design @ _ridge(design, seen, known - typical, penalty[:, None])
    filled = np.where(seen, known, fitted)
    values = values.copy()
    values[:, gappy] = filled - filled.mean(axis=0)
    return values


def _ridge(design: Array, seen: NDArray[np.bool_], targets: Array, penalty: Array) -> Array:
    """One ridge regression for each column of `targets`, on the rows `seen`, by preconditioned conjugate gradients."""
    weights = seen.astype(float)
    diagonal = (design**2).T @ weights + penalty
    residual: Array = design.T @ (weights * targets)
    solution, direction = np.zeros_like(residual), np.zeros_like(residual)
    previous, tiny = np.ones(residual.shape[1]), np.finfo(float).tiny
    for _ in range(_SOLVER_STEPS):
        size = (residual**2 / diagonal).sum(axis=0)
        direction = residual / diagonal + size / (previous + tiny) * direction
        image = design.T @ (weights * (design @ direction)) + penalty * direction
        step = size / ((direction * image).sum(axis=0) + tiny)
        solution += step * direction
        residual -= step * image
        previous = size
    return solution
