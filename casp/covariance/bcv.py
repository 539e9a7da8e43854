"""Factors under unequal noise, their number chosen by bi-cross-validation (Owen and Wang, 2016)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from casp.covariance.dense import MIN_NOISE_SHARE, estimate
from casp.paper.spectrum import Array, Spectrum

# The defaults of the authors' package, esaBcv.
MAX_FACTORS = 20
_SPLITS = 12
_ROUNDS = 3


def bcv(side: ArrayLike) -> tuple[Array, int]:
    """The covariance with as many factors as best predict held-out blocks of weeks and stores."""
    return estimate("bcv", side, _bcv)


def _bcv(centred: Array) -> tuple[Array, int]:
    # Centred weeks sum to zero, so the rest would give a held-out week away. This rotation leaves one week fewer,
    # all independent, with the same covariance.
    values = centred[:-1] - centred[-1] / (1 + math.sqrt(len(centred)))
    rng = np.random.default_rng(0)
    errors = [_held_out_errors(rng.permutation(rng.permutation(values), axis=1)) for _ in range(_SPLITS)]
    usable = min(map(len, errors))
    k = int(np.argmin(np.sum([split[:usable] for split in errors], axis=0)))
    _, loadings, noise = _Alternation(values, (values**2).mean(axis=0)).fit(k)
    return np.diag(noise) + loadings.T @ loadings / len(values), k


def _held_in_shape(weeks: int, stores: int) -> tuple[int, int]:
    """The paper's share of the cells to hold in, as a block as square as will fit."""
    aspect = (math.sqrt(stores / weeks) + math.sqrt(weeks / stores)) / 2
    cells = 2 / (aspect + math.sqrt(aspect**2 + 3)) ** 2 * weeks * stores
    short = min(round(math.sqrt(cells)), weeks - 1, stores - 1)
    long = min(round(cells / max(short, 1)), max(weeks, stores) - 1)
    return (short, long) if weeks < stores else (long, short)


def _held_out_errors(values: Array) -> list[float]:
    """The squared error in the bottom right block for k = 0, 1, ..., until the fit to the top left degenerates."""
    weeks, stores = _held_in_shape(*values.shape)
    held_in, held_out = values[:weeks, :stores], values[weeks:, stores:]
    errors = [float((held_out**2).sum())]
    if not held_in.any():
        return errors
    variance = np.maximum((held_in**2).mean(axis=0), MIN_NOISE_SHARE * (values[:, :stores] ** 2).mean(axis=0))
    alternation = _Alternation(held_in, variance)
    for k in range(1, min(MAX_FACTORS, weeks, stores) + 1):
        factors, loadings, noise = alternation.fit(k)
        if len(loadings) < k or np.log(noise / variance).mean() < math.log(2 * MIN_NOISE_SHARE):
            break
        weighted = loadings / noise
        scores = np.linalg.solve(weighted @ loadings.T, weighted @ values[weeks:, :stores].T).T
        errors.append(float(((held_out - scores @ (factors.T @ values[:weeks, stores:])) ** 2).sum()))
    return errors


class _Alternation:
    """Early-stopping alternation between a truncated SVD of the rescaled stores and their noise levels."""

    def __init__(self, values: Array, variance: Array) -> None:
        self._values, self._variance = values, variance
        self._first_round = Spectrum(values / np.sqrt(variance), 1)

    def fit(self, k: int) -> tuple[Array, Array, Array]:
        """Orthonormal factors (weeks, k), loadings (k, stores) and each store's noise variance."""
        spectrum = self._first_round
        for rounds_left in reversed(range(_ROUNDS)):
            factors = spectrum.factors(k)
            loadings: Array = factors.T @ self._values
            noise = np.maximum(
                self._variance - (loadings**2).sum(axis=0) / len(factors), MIN_NOISE_SHARE * self._variance
            )
            if rounds_left:
                spectrum = Spectrum(self._values / np.sqrt(noise), 1)
        return factors, loadings, noise
