"""Operations along the weeks of a (weeks, stores) array. None lets a later week reach an earlier one."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casp.paper.spectrum import Array

__all__ = ["TINY", "Array", "Index", "Mask", "carry_forward", "delay", "discounted", "ratio", "run_lengths", "sample"]

Mask = NDArray[np.bool_]
Index = NDArray[np.intp]

TINY = 1e-12
_BLOCK = 16


def delay(values: Array, weeks: int, fill: float | None = None) -> Array:
    """Each row moved `weeks` later; the first rows take `fill`, or repeat the first."""
    moved = np.empty_like(values)
    moved[:weeks] = values[:1] if fill is None else fill
    moved[weeks:] = values[: max(len(values) - weeks, 0)]
    return moved


def _latest(where: Mask) -> NDArray[np.int16]:
    """The latest row so far in which `where` held, or -1."""
    rows = np.arange(1, len(where) + 1, dtype=np.int16)[:, None]
    return np.maximum.accumulate(where * rows, axis=0) - np.int16(1)


def carry_forward(values: Array) -> Array:
    """Each NaN replaced by the latest value before it, if there is one."""
    gaps = np.isnan(values)
    filled = values.copy()
    rows, columns = np.nonzero(gaps)
    if len(rows):
        filled[rows, columns] = values[np.maximum(_latest(~gaps)[rows, columns], 0), columns]
    return filled


def run_lengths(where: Mask) -> NDArray[np.int16]:
    """For how many weeks in a row `where` has held."""
    return np.arange(len(where), dtype=np.int16)[:, None] - _latest(~where)


@cache
def _discounts(retention: float) -> Array:
    return np.tril(retention ** np.abs(np.subtract.outer(np.arange(_BLOCK), np.arange(_BLOCK))))


def discounted(values: Array | Mask, retention: float, lag: int = 0) -> Array:
    """For each week, the sum of those at least `lag` back, each worth `retention` of the one after it."""
    sums = np.empty(values.shape)
    sums[:lag] = 0
    # Small matrix products, a block of weeks at a time, are several times quicker than a recursive filter.
    for start in range(lag, len(values), _BLOCK):
        weeks = min(_BLOCK, len(values) - start)
        block = values[start - lag : start - lag + weeks].astype(float)
        if start > lag:
            block[0] += retention * sums[start - 1]
        np.matmul(_discounts(retention)[:weeks, :weeks], block, out=sums[start : start + weeks])
    return sums


def ratio(numerator: Array, denominator: Array | Index) -> Array:
    """A weighted mean that is 0 where there is no weight."""
    return numerator / np.maximum(denominator, TINY)


def sample(eligible: ArrayLike, most: int) -> Index:
    """At most `most` evenly spaced positions among those eligible."""
    positions = np.flatnonzero(eligible)
    return positions[:: max(-(-len(positions) // most), 1)]
