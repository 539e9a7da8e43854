"""The units above stores: chains and other levels, a user's weighted sums, and the total."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from casp.model.arrays import Array, Index, Mask

STORE, TOTAL, WEIGHTED = "store", "total", "weighted"
UNASSIGNED = "(unassigned)"
_DENSE_BELOW = 100_000  # entries: small matrices are quicker without the sparse machinery


def chain_level(stores: pl.DataFrame) -> str:
    """The level that overrides call a chain: `chain` itself, or else the first."""
    levels = [level for level in stores.columns if level != STORE]
    return "chain" if "chain" in levels or not levels else levels[0]


@dataclass(frozen=True)
class Hierarchy:
    """One row of `matrix` (units, stores) for each of the `units`, level after level."""

    labels: pl.DataFrame  # level, unit and chain
    units: Index  # rows of `labels`
    levels: dict[str, slice]  # each level's place among the units
    matrix: sparse.csr_array

    @classmethod
    def build(cls, stores: pl.DataFrame, weights: pl.DataFrame | None) -> Self:
        """`stores` lists every store once, in the order of the matrix's columns."""
        numbered = stores.with_row_index("__column")
        columns = pl.col("__column"), pl.lit(1.0).alias("weight")
        links = [
            numbered.select(pl.lit(level).alias("level"), pl.col(level).fill_null(UNASSIGNED).alias("unit"), *columns)
            for level in stores.columns
            if level != STORE
        ]
        if weights is not None:
            chosen = weights.filter(pl.col("weight") > 0).join(numbered.select(STORE, "__column"), on=STORE)
            links.append(chosen.select(pl.lit(WEIGHTED).alias("level"), "unit", "__column", "weight"))
        links.append(numbered.select(pl.lit(TOTAL).alias("level"), pl.lit(TOTAL).alias("unit"), *columns))
        table = pl.concat(level.sort("unit") for level in links)
        row = table.select(pl.struct("level", "unit").rle_id()).to_series().to_numpy()
        matrix = sparse.csr_array((table["weight"].to_numpy(), (row, table["__column"].to_numpy())))
        chain = pl.when(pl.col("level") == chain_level(stores)).then("unit")
        labels = table.select("level", "unit").unique(maintain_order=True).with_columns(chain=chain)
        runs = labels["level"].rle().struct.unnest()
        levels = {name: slice(end - count, end) for count, name, end in zip(*runs, runs["len"].cum_sum(), strict=True)}
        return cls(labels, np.arange(len(labels)), levels, matrix)

    def of_stores(self, stores: Index) -> Self:
        """Only these stores, and only the units that hold one of them."""
        if len(stores) == self.matrix.shape[1]:
            return self
        matrix = sparse.csr_array(self.matrix[:, stores])
        kept = np.flatnonzero(np.diff(matrix.indptr))
        bounds = {name: np.searchsorted(kept, [rows.start, rows.stop]) for name, rows in self.levels.items()}
        levels = {name: slice(start, stop) for name, (start, stop) in bounds.items() if start < stop}
        return type(self)(self.labels, self.units[kept], levels, sparse.csr_array(matrix[kept]))

    @cached_property
    def _dense(self) -> Array | None:
        return self.matrix.toarray() if np.prod(self.matrix.shape) < _DENSE_BELOW else None

    def sum(self, values: Array) -> Array:
        """From (..., stores) to (..., units)."""
        summed: Array = (self.matrix @ values.T).T if self._dense is None else values @ self._dense.T
        return summed

    def any(self, chosen: Mask) -> Mask:
        """Whether each unit holds one of the chosen stores."""
        return self.sum(chosen.astype(float)) > 0

    def sum_reported(self, values: Array) -> Array:
        """The sum over the stores that are not NaN, or NaN if a unit has none."""
        return np.where(self.any(~np.isnan(values)), self.sum(np.nan_to_num(values)), np.nan)

    def weighted(self, level: str, stores: Index, weights: Array) -> Array | sparse.csr_array:
        """The paper's A for one level: its rows, on these stores, each scaled by its weight."""
        if self._dense is not None:
            return self._dense[self.levels[level], stores] * weights
        return sparse.csr_array(self.matrix[self.levels[level]][:, stores] * weights)

    def past_variance(self, weights: Array, vectors: Array, noise: float, strengths: Array) -> Array:
        """diag(A Sigma A') for each row of `weights` (weeks, stores), with Sigma = noise I + V diag(strengths) V'."""
        by_store = np.ascontiguousarray(weights.T)
        variance: Array = noise * (self.matrix.power(2) @ by_store**2).T
        for unit in range(len(self.units) if len(strengths) else 0):
            members = slice(*self.matrix.indptr[unit : unit + 2])
            stores = self.matrix.indices[members]
            variance[:, unit] += strengths @ ((vectors[stores].T * self.matrix.data[members]) @ by_store[stores]) ** 2
        return np.maximum(variance, 0)
