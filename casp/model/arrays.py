"""Operations on (weeks, series) arrays. Only `nearby` lets a later week reach an earlier one.

Choose columns with `take`: `values[:, columns]` is stored column by column, which slows all later work on its weeks.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.blas import daxpy

from casp.lazy import lazy
from casp.paper.spectrum import Array

__all__ = ["TINY", "Array", "Groups", "Index", "Mask"]

Mask = NDArray[np.bool_]
Index = NDArray[np.intp]

TINY = 1e-12
WEEKS_IN_YEAR = 52


@dataclass(frozen=True)
class Groups:
    """Columns that lie together in groups, as a product's stores do. No group is empty."""

    of: Index  # (columns,): each column's group, never falling

    @lazy
    def starts(self) -> Index:
        return np.flatnonzero(np.diff(self.of, prepend=-1))

    @lazy
    def sizes(self) -> Index:
        return np.diff(self.starts, append=len(self.of))

    def __len__(self) -> int:
        return len(self.starts)

    def members(self, group: int) -> slice:
        return slice(self.starts[group], self.starts[group] + self.sizes[group])

    def sum(self, values: Array | Mask, axis: int = -1) -> Array:
        return np.add.reduceat(values, self.starts, axis=axis, dtype=float)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        """Along the last axis, passing over NaN."""
        return np.fmax.reduceat(values, self.starts, axis=-1)

    def mean(self, values: Array, weights: Array | Mask) -> Array:
        return ratio(self.sum(values * weights), self.sum(weights))

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From (..., groups) to (..., columns)."""
        return values.repeat(self.sizes, axis=-1)

    def rank(self, eligible: Mask) -> Index:
        """How many eligible columns of its group stand before each column."""
        before: Index = np.cumsum(eligible) - eligible
        rank: Index = before - self.spread(before[self.starts])
        return rank


def delay(values: NDArray[Any], weeks: int, fill: float | None = None) -> NDArray[Any]:
    """Each row moved `weeks` later; the first rows take `fill`, or repeat the first."""
    moved = np.empty_like(values)
    moved[:weeks] = values[:1] if fill is None else fill
    moved[weeks:] = values[: max(len(values) - weeks, 0)]
    return moved


def accumulated(function: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    """As `function.accumulate`, which goes down each column in turn and so is far slower."""
    found = values.copy()
    for before, row in pairwise(found):
        function(before, row, out=row)
    return found


def carry_forward(values: Array) -> Array:
    """Each NaN replaced by the latest value before it, if there is one."""
    gaps, filled = np.isnan(values), values.copy()
    for week in np.flatnonzero(gaps[1:].any(axis=1)).tolist():
        np.copyto(filled[week + 1], filled[week], where=gaps[week + 1])
    return filled


def zero_gaps(values: Array) -> Array:
    return np.where(np.isnan(values), 0.0, values)


def run_lengths(where: Mask) -> NDArray[np.int16]:
    """For how many weeks in a row `where` has held."""
    weeks = np.arange(1, len(where) + 1, dtype=np.int16)[:, None]
    lengths: NDArray[np.int16] = weeks - accumulated(np.maximum, ~where * weeks)
    return lengths


def discounted(values: Array | Mask, retention: float, lag: int = 0) -> Array:
    """For each week, the sum of those at least `lag` back, each worth `retention` of the one after it."""
    sums = np.empty(values.shape)
    sums[:lag], sums[lag:] = 0, values[: max(len(values) - lag, 0)]
    if sums.size:
        for before, row in pairwise(sums[lag:]):
            daxpy(before, row, row.size, retention)  # row += retention * before, in one pass
    return sums


def nearby(values: Array | Mask, retention: float) -> Array:
    """For each week, the discounted sum of the weeks on both sides of it, without the week itself."""
    sums = discounted(values, retention, 1)
    sums += discounted(values[::-1], retention, 1)[::-1]
    return sums


def decay(origins: Index, weeks: int, retention: float) -> Array:
    """The matrix (origins, weeks) that gives `discounted` at a few origins only."""
    age = np.subtract.outer(origins, np.arange(weeks))
    return np.where(age >= 0, retention ** np.abs(age), 0.0)


def ratio(numerator: NDArray[Any], denominator: Array | Index) -> Array:
    """A weighted mean that is 0 where there is no weight."""
    mean: Array = numerator / np.maximum(denominator, TINY)
    return mean


def sample(eligible: ArrayLike, most: int) -> Index:
    """At most `most` evenly spaced positions among those eligible."""
    positions = np.flatnonzero(eligible)
    return positions[:: max(-(-len(positions) // most), 1)]
