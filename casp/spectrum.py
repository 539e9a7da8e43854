"""The sample spectrum of side information, from the smaller of its two Gram matrices."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casp.errors import InputError

Array = NDArray[np.float64]
# Differences this small beside the values themselves are rounding errors.
ROUNDING = 1e-12


@dataclass(frozen=True)
class SideInformation:
    """Centred side information, less its empty weeks and the stores that never vary."""

    values: Array  # weeks x varying stores, 0 in the gaps
    gaps: NDArray[np.bool_] | None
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
        if not np.isnan(means).any():
            return cls(values - means, None, varies, 1.0)
        gaps = np.isnan(values)
        reported = ~gaps.all(axis=1)
        gaps = gaps[reported]
        values = np.where(gaps, 0.0, values[reported])
        values -= values.sum(axis=0) / (len(gaps) - gaps.sum(axis=0))
        values[gaps] = 0.0
        return cls(values, gaps if gaps.any() else None, varies, 1.0)


class Spectrum:
    """Eigenvalues of `values.T @ values / df`, largest first, and eigenvectors on demand.

    Each of the `gaps` adds `gap_variance` to the Gram matrix's diagonal, as the noise that it hides would have.
    """

    def __init__(
        self, values: Array, df: float, gaps: NDArray[np.bool_] | None = None, gap_variance: float = 0.0
    ) -> None:
        self._values, self._exact = values, gaps is None
        self._wide = values.shape[1] > values.shape[0]
        gram = values @ values.T if self._wide else values.T @ values
        if gaps is not None:
            gram.flat[:: len(gram) + 1] += gap_variance * gaps.sum(axis=int(self._wide))
        eigenvalues, basis = np.linalg.eigh(gram)
        rank = np.count_nonzero(eigenvalues > ROUNDING * eigenvalues[-1])
        self.eigenvalues: Array = eigenvalues[::-1][:rank] / df
        self._basis = basis[:, ::-1]

    def vectors(self, k: int) -> Array:
        """The k leading eigenvectors, stores x k and orthonormal."""
        leading = np.ascontiguousarray(self._basis[:, :k])
        if not self._wide:
            return leading
        vectors: Array = self._values.T @ leading
        if not self._exact:
            return np.linalg.qr(vectors).Q
        vectors /= np.sqrt(np.einsum("ij,ij->j", vectors, vectors))
        return vectors
