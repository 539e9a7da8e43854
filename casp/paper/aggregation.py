"""An aggregation matrix A, dense or sparse, and the change of basis that makes its rows orthonormal."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from casp.errors import InputError
from casp.paper.spectrum import ROUNDING, Array

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

Matrix: TypeAlias = "ArrayLike | sparray | spmatrix"


class Aggregation:
    """A, with W and L such that W A has orthonormal rows and L W A = A.

    For a partition of the stores both are diagonal, and are held as vectors. Otherwise they come from the
    eigenvectors of A A', less the null directions of empty or dependent rows.
    """

    def __init__(self, matrix: Any, stores: int) -> None:
        sparse = hasattr(matrix, "tocsr")
        self._matrix = matrix = matrix.tocsr().astype(float, copy=False) if sparse else np.asarray(matrix, dtype=float)
        if matrix.ndim != 2 or matrix.shape[1] != stores:
            raise InputError(f"the aggregation needs one column for each of {stores} stores, not shape {matrix.shape}")
        if sparse:
            matrix.sum_duplicates()
            row_of_entry = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
            self.squared_norms: Array = np.bincount(row_of_entry, matrix.data**2, matrix.shape[0]).astype(float)
            rows_per_store = np.bincount(matrix.indices[matrix.data != 0])
        else:
            self.squared_norms = np.vecdot(matrix, matrix)
            rows_per_store = np.count_nonzero(matrix, axis=0)
        if not np.isfinite(self.squared_norms).all():
            raise InputError("the aggregation holds a weight that is not a finite number")
        self._colour = np.sqrt(self.squared_norms)
        self._whiten = 1 / np.where(self._colour > 0, self._colour, np.inf)
        if rows_per_store.max(initial=0) > 1:
            gram = (matrix @ matrix.T).toarray() if sparse else matrix @ matrix.T
            # Rows of unit length, so that a small aggregate beside a large one is not mistaken for a dependent row.
            eigenvalues, basis = np.linalg.eigh(gram * np.outer(self._whiten, self._whiten))
            kept = eigenvalues > ROUNDING * eigenvalues[-1]
            roots, basis = np.sqrt(eigenvalues[kept]), basis[:, kept]
            self._whiten = (basis / roots).T * self._whiten
            self._colour = self._colour[:, None] * basis * roots

    def of(self, x: Array) -> Array:
        """The aggregates of each vector of x: (..., stores) to (..., aggregates)."""
        flat = x.reshape(-1, x.shape[-1]) if x.ndim > 2 else x
        return np.asarray(self._matrix @ flat.T).T.reshape(*x.shape[:-1], len(self.squared_norms))

    def whiten(self, columns: Array) -> Array:
        return _times(self._whiten, columns)

    def whiten_transposed(self, columns: Array) -> Array:
        return _times(self._whiten.T, columns)

    def colour(self, columns: Array) -> Array:
        return _times(self._colour, columns)


def _times(factor: Array, columns: Array) -> Array:
    return factor[:, None] * columns if factor.ndim == 1 else factor @ columns
