"""FactMLE: maximum-likelihood factor analysis, valid with more stores than weeks (Khamaru and Mazumder, 2019)."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from casp.covariance.dense import MIN_NOISE_SHARE, estimate, usable_rank
from casp.paper.spectrum import Array, Spectrum

_MAX_STEPS = 400
_TOLERANCE = 1e-9  # on the deviance of one store


class FactorModel(NamedTuple):
    loadings: Array
    noise: Array
    deviance: float  # log det(Sigma) + trace(Sigma^-1 S)

    @property
    def covariance(self) -> Array:
        return np.diag(self.noise) + self.loadings @ self.loadings.T


def factmle(side: ArrayLike, k: int) -> tuple[Array, int]:
    """The likeliest covariance of the form loadings @ loadings.T + diag(noise), with k factors."""
    return estimate("factmle", side, lambda values: _converge(values, usable_rank(k, values)))


def steps(values: Array, k: int) -> Iterator[FactorModel]:
    """The paper's difference-of-convex iteration on centred values. No step raises the deviance.

    Given the noise, the best loadings are the eigenvectors of the rescaled data whose eigenvalues pass 1.
    """
    noise = variance = values.var(axis=0)
    while True:
        spectrum = Spectrum(values / np.sqrt(noise), len(values))
        strengths = np.maximum(spectrum.eigenvalues[:k], 1)
        loadings = np.sqrt(noise)[:, None] * spectrum.vectors(k) * np.sqrt(strengths - 1)
        deviance = (np.log(noise) + variance / noise).sum() + (np.log(strengths) - strengths + 1).sum()
        yield FactorModel(loadings, noise, float(deviance))
        noise = np.maximum(variance - np.vecdot(loadings, loadings), MIN_NOISE_SHARE * variance)


def _converge(values: Array, k: int) -> tuple[Array, int]:
    previous = np.inf
    for model in islice(steps(values, k), _MAX_STEPS):
        if previous - model.deviance < _TOLERANCE * len(model.noise):
            break
        previous = model.deviance
    return model.covariance, model.loadings.shape[1]
