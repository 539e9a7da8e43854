"""The CASP paper's prior: the tau and beta under which X ~ N(eta, Sigma + tau Sigma^beta) is likeliest."""

import numpy as np
from numpy.typing import ArrayLike

from casp.errors import InputError
from casp.paper.spectrum import Array
from casp.paper.spikes import Spikes

BETAS = np.linspace(0, 2, 9)
# Values of tau / noise^(1 - beta), which a change of units leaves alone.
SCALES = np.append(0, np.logspace(-5, 3, 81))
_MIN_NOISE_SHARE = 0.1


def maximise(
    spikes: Spikes, x_minus_eta: ArrayLike, *, tau: float | None = None, beta: float | None = None
) -> tuple[float, float]:
    """The best (tau, beta) on a grid, either of which may be held fixed.

    `x_minus_eta` has shape (stores,), or (weeks, stores) for several independent X; NaN is a gap.
    """
    betas = BETAS if beta is None else np.array([beta])
    to_tau = spikes.noise ** (1 - betas)
    if tau == np.inf:
        return tau, float(betas[0])
    scales = np.broadcast_to(SCALES if tau is None else (tau / to_tau)[:, None], (len(betas), len(SCALES)))
    weeks, energy = _energy(spikes, x_minus_eta)
    strengths = np.append(1, spikes.eigenvalues / spikes.noise)
    directions = np.append(len(spikes.vectors) - len(spikes.zeta), np.ones(len(spikes.zeta)))
    variances = strengths + scales[:, :, None] * strengths ** betas[:, None, None]
    deviance = weeks * np.log(variances) @ directions + (1 / variances) @ energy
    row, column = np.unravel_index(deviance.argmin(), deviance.shape)
    return float(scales[row, column] * to_tau[row]) if tau is None else tau, float(betas[row])


def _energy(spikes: Spikes, x_minus_eta: ArrayLike) -> tuple[float, Array]:
    """How many whole weeks X holds, and its sum of squares in the noise's directions and along each spike.

    The paper's quadratic form x' H[1 / j] x divides these sums by j. H[1 / j] is not positive definite, which shows
    as a negative first sum that the search would run off after, so that sum has a floor.
    """
    x = np.atleast_2d(np.asarray(x_minus_eta, dtype=float))
    stores = len(spikes.vectors)
    if x.shape[-1] != stores or np.isinf(x).any():
        raise InputError(f"x - eta needs one finite value, or NaN, for each of {stores} stores")
    known = ~np.isnan(x)
    x = np.where(known, x, 0.0).reshape(-1, stores) / np.sqrt(spikes.noise)
    total, along = float(np.vdot(x, x)), ((x @ spikes.vectors) ** 2).sum(axis=0)
    corrected = along / spikes.zeta**2
    rest = max(total - corrected.sum(), _MIN_NOISE_SHARE * (total - along.sum()), 0)
    return known.sum() / stores, np.append(rest, corrected)
