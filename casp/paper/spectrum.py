"""The sample spectrum of side information, from the smaller of its two Gram matrices."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casp.errors import InputError

Array = NDArray[np.float64]
# Differences this small beside the values themselves are rounding errors.
ROUNDING = 1e-12
# A week with under this share of the fullest week's stores says too little about the factors to count as one.
_THIN_WEEK = 0.2


class Gaps(NamedTuple):
    """Most stores have no gap, so only those that do are listed."""

    stores: NDArray[np.intp]
    weeks: NDArray[np.bool_]  # those stores x weeks


@dataclass(frozen=True)
class SideInformation:
    """Centred side information, less its empty or thin weeks and the stores that never vary."""

    values: Array  # weeks x varying stores, 0 in the gaps
    gaps: Gaps | None
    varies: NDArray[np.bool_]  # one for every store given
    idle_variance: float  # what to assume when no store varies

    @classmethod
    def clean(cls, side: ArrayLike) -> Self:
        values = np.asarray(side, dtype=float)
        if values.ndim != 2:
            raise InputError(f"side information must be a weeks x stores array, not one of shape {values.shape}")
        highest = np.fmax.reduce(values, axis=0, initial=-np.inf)
        lowest = np.fmin.reduce(values, axis=0, initial=np.inf)
        size = np.maximum(highest, -lowest)
        if size.max(initial=0) == np.inf:
            raise InputError("side information holds an infinite value; mark a gap with NaN")
        varies = highest - lowest > ROUNDING * np.abs(size)
        if not varies.any():
            constant = (np.isfinite(values).sum(axis=0) > 1).any()
            return cls(np.empty((0, 0)), None, varies, (1e-8 * (size.max() or 1.0)) ** 2 if constant else 1.0)
        if not varies.all():
            values = values[:, varies]
        means = values.mean(axis=0)
        gappy = np.flatnonzero(np.isnan(means))
        if not len(gappy):
            return cls(values - means, None, varies, 1.0)
        rows = values.T[gappy]
        missing = np.isnan(rows)
        reporting = len(means) - np.count_nonzero(missing, axis=0)
        if (thin := reporting < _THIN_WEEK * reporting.max()).any():
            return cls.clean(np.asarray(side, dtype=float)[~thin])
        rows[missing] = 0.0
        rows -= (rows.sum(axis=1) / (len(values) - np.count_nonzero(missing, axis=1)))[:, None]
        rows[missing] = 0.0
        # Each store's weeks lie together, as filling the gaps picks out stores again and again.
        centred = np.subtract(values, means, order="F")
        centred.T[gappy] = rows
        return cls(centred, Gaps(gappy, missing), varies, 1.0)


class Spectrum:
    """Eigenvalues of `values.T @ values / df`, largest first, and eigenvectors on demand.

    Each of the `gaps` adds `gap_variance` to the Gram matrix's diagonal, as the noise that it hides would have.
    """

    def __init__(self, values: Array, df: float, gaps: Gaps | None = None, gap_variance: float = 0.0) -> None:
        self._values, self._wide = values, values.shape[1] > values.shape[0]
        gram = values @ values.T if self._wide else values.T @ values
        self._unpadded = None if gaps is None else gram
        if gaps is not None:
            padding = np.zeros(len(gram))
            padding[slice(None) if self._wide else gaps.stores] = np.count_nonzero(gaps.weeks, axis=int(not self._wide))
            gram = gram + np.diag(gap_variance * padding)
        eigenvalues, basis = np.linalg.eigh(gram)
        rank = np.count_nonzero(eigenvalues > ROUNDING * eigenvalues[-1])
        self.eigenvalues: Array = eigenvalues[::-1][:rank] / df
        self._basis: Array = basis[:, ::-1][:, :rank].copy()

    def vectors(self, k: int) -> Array:
        """The k leading eigenvectors: stores x k, orthonormal."""
        return self._across(self._values.T, k) if self._wide else self._basis[:, :k]

    def factors(self, k: int) -> Array:
        """The course of each through the weeks: weeks x k, orthonormal."""
        return self._basis[:, :k] if self._wide else self._across(self._values, k)

    def _across(self, values: Array, k: int) -> Array:
        """The singular vectors on the side whose Gram matrix was not formed."""
        if self._unpadded is None:
            images: Array = values @ self._basis[:, :k]
            images /= np.sqrt(np.einsum("ij,ij->j", images, images))
            return images
        # The gaps' variance leaves the images a little skew. Their overlaps are known from the small side.
        basis = self._basis[:, :k] / np.sqrt(self.eigenvalues[:k])
        lengths, turn = np.linalg.eigh(basis.T @ self._unpadded @ basis)
        upright: Array = basis @ (turn / np.sqrt(np.maximum(lengths, ROUNDING))) @ turn.T
        return values @ upright
