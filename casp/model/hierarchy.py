"""The units above stores: chains and other levels, a user's weighted sums, and the total."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from casp.lazy import lazy
from casp.model.arrays import Array, Groups, Index, Mask, zero_gaps

STORE, TOTAL, WEIGHTED = "store", "total", "weighted"
UNASSIGNED = "(unassigned)"


def chain_level(stores: pl.DataFrame) -> str:
    """The level that overrides call a chain: `chain` itself, or else the first."""
    levels = [level for level in stores.columns if level != STORE]
    return "chain" if "chain" in levels or not levels else levels[0]


@dataclass(frozen=True)
class Hierarchy:
    """One row of `matrix` (units, stores) for each of the `labels`, level after level."""

    labels: pl.DataFrame  # level, unit and chain
    matrix: sparse.csc_array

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
        return cls(labels, sparse.csc_array(matrix))


@dataclass(frozen=True)
class Sums:
    """The paper's A for a block: a row for each product and each unit that holds one of its stores."""

    matrix: sparse.csr_array  # (sums, pairs)
    units: Index  # (sums,): rows of the hierarchy's labels
    levels: Index  # (sums,): each one's level, by number; -1 for a weighted sum
    by_product: Groups

    @classmethod
    def of(cls, hierarchy: Hierarchy, stores: Index, by_product: Groups) -> Self:
        links, count = sparse.coo_array(hierarchy.matrix[:, stores]), len(hierarchy.labels)
        keys, rows = np.unique(by_product.of[links.col] * count + links.row, return_inverse=True)
        matrix = sparse.csr_array((links.data, (rows, links.col)), shape=(len(keys), len(stores)))
        levels = np.where(hierarchy.labels["level"] == WEIGHTED, -1, hierarchy.labels["level"].rle_id().cast(int))
        return cls(matrix, keys % count, levels[keys % count], Groups(keys // count))

    @lazy
    def _squared(self) -> sparse.csr_array:
        return sparse.csr_array(self.matrix.power(2))

    def chains(self, hierarchy: Hierarchy) -> sparse.csr_array:
        """The rows of `matrix` that are chains."""
        return sparse.csr_array(self.matrix[hierarchy.labels["chain"].is_not_null().to_numpy()[self.units]])

    def sum(self, values: Array | Mask) -> Array:
        """From (..., pairs) to (..., sums)."""
        return np.ascontiguousarray((self.matrix @ values.T).T)

    def sum_variances(self, variances: Array) -> Array:
        """The variance of each sum of independent pairs."""
        return np.ascontiguousarray((self._squared @ variances.T).T)

    def sum_reported(self, values: Array) -> Array:
        """The sum over the pairs that are not NaN, or NaN if there is none."""
        return np.where(self.sum(~np.isnan(values)) > 0, self.sum(zero_gaps(values)), np.nan)

    def project(self, weights: Array, vectors: Array) -> Array:
        """(sums, k): A diag(weights) V, for (pairs,) weights and (pairs, k) vectors."""
        projected: Array = self.matrix @ (weights[:, None] * vectors)
        return projected

    def lone_members(self, included: Mask) -> Index:
        """(sums,): the pair that alone makes up a sum, among those included, or -1."""
        is_lone = (self.sum(included) == 1) & (self.sum_variances(included.astype(float)) == 1)
        return np.where(is_lone, self.sum(included * np.arange(len(included), dtype=float)), -1).astype(np.intp)
