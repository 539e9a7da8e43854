"""Gaps in side information, filled from the factors that the fuller stores share.

Zeros in their place would weaken every spike and invent others: a factor times a block of gaps is two factors.
"""

import numpy as np

from casp.paper.spectrum import ROUNDING, Array, Gaps, SideInformation, Spectrum
from casp.paper.spike_count import count_spikes

# The factors come from the stores with at least this share of the weeks that the fullest fifth have.
_FULL_ENOUGH = 0.85
_SOLVER_STEPS = 4


def fill_gaps(data: SideInformation, df: float) -> float:
    """Set each gap in `data.values` to its expected value, and return the variance of the noise that a gap hides."""
    if data.gaps is None:
        return 0.0
    rows, gaps = data.values.T, data.gaps
    weeks_seen = np.full(len(rows), rows.shape[1])
    weeks_seen[gaps.stores] -= np.count_nonzero(gaps.weeks, axis=1)
    full = weeks_seen >= _FULL_ENOUGH * np.sort(weeks_seen)[len(rows) * 4 // 5]
    among_full = full[gaps.stores]
    full_gaps = Gaps(np.cumsum(full)[gaps.stores[among_full]] - 1, gaps.weeks[among_full])
    noise = float(np.vdot(rows, rows)) / (int(weeks_seen.sum()) - len(rows))
    # Gaps among the full stores blur the factors, and each round of filling removes most of what is left.
    for _ in range(1 + int(5 * np.sqrt(1 - weeks_seen[full].mean() / rows.shape[1]))):
        full_rows = rows[full]
        spectrum = Spectrum(full_rows.T, df, full_gaps, noise)
        k, _ = count_spikes(spectrum.eigenvalues, len(full_rows), df)
        if not k:
            break
        factors = spectrum.factors(k)
        noise = float(spectrum.eigenvalues[k:].sum()) * df / ((df - k) * (len(full_rows) - k))
        rows[gaps.stores] = _refilled(rows[gaps.stores], gaps, factors, factors.T @ full_rows.T, noise)
    return noise


def _refilled(rows: Array, gaps: Gaps, factors: Array, loadings: Array, noise: float) -> Array:
    """Regress each store with gaps on the factors, shrinking its loadings toward those of the full stores."""
    typical = factors @ loadings.mean(axis=1)
    design = np.column_stack([np.ones(len(factors)), factors])
    penalty = np.append(0, noise / np.maximum(loadings.var(axis=1) - noise, ROUNDING * noise))
    fitted = _ridge(design, (~gaps.weeks).astype(float), rows - typical, penalty) @ design.T
    fitted += typical
    np.copyto(rows, fitted, where=gaps.weeks)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows


def _ridge(design: Array, seen: Array, targets: Array, penalty: Array) -> Array:
    """One ridge regression for each row of `targets`, on the weeks `seen`, by preconditioned conjugate gradients."""
    inverse_diagonal = 1 / (seen @ design**2 + penalty)
    residual: Array = (seen * targets) @ design
    solution, direction, fit = np.zeros_like(residual), np.zeros_like(residual), np.empty_like(seen)
    previous, tiny = np.ones((len(seen), 1)), np.finfo(float).tiny
    for _ in range(_SOLVER_STEPS):
        scaled = residual * inverse_diagonal
        size = np.vecdot(residual, scaled)[:, None]
        direction = scaled + size / (previous + tiny) * direction
        np.matmul(direction, design.T, out=fit)
        fit *= seen
        image = fit @ design + penalty * direction
        step = size / (np.vecdot(direction, image)[:, None] + tiny)
        solution += step * direction
        residual -= step * image
        previous = size
    return solution
