"""A forecast distribution of sales: a learnt shape, stretched and shifted on the log scale."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from casp.model.arrays import Array, Index, Mask

# A shape is its quantiles at these normal scores; between and beyond them it is linear in the score.
SCORES = np.linspace(-3.2, 3.2, 33)
_SPACING = SCORES[1] - SCORES[0]
MASS = np.diff(ndtr(np.concatenate([[-np.inf], SCORES[:-1] + _SPACING / 2, [np.inf]])))
LARGEST_SWING = np.log(300.0)
WHOLE_BELOW = 20  # steps: under this many, a quantile is one of the amounts that can be sold


@dataclass(frozen=True)
class Distribution:
    """Many forecasts at once: sales are `max(centre * exp(spread * e) - offset, 0)`, e following `shapes[group]`."""

    centre: Array
    spread: Array
    offset: Array
    mean: Array
    step: Array
    group: Index
    shapes: Array  # (groups, len(SCORES))

    def select(self, chosen: Mask | Index) -> Self:
        parts = {part.name: getattr(self, part.name)[chosen] for part in fields(self) if part.name != "shapes"}
        return type(self)(**parts, shapes=self.shapes)

    def _sales(self, errors: Array) -> Array:
        """`errors` has the forecasts on its last axis."""
        return np.maximum(self.centre * np.exp(np.minimum(self.spread * errors, LARGEST_SWING)) - self.offset, 0)

    def quantile(self, probability: Array | float) -> Array:
        position = (ndtri(probability) - SCORES[0]) / _SPACING
        knot = np.clip(np.floor(position), 0, len(SCORES) - 2).astype(int)
        low, high = self.shapes[self.group, knot], self.shapes[self.group, knot + 1]
        sales = self._sales(low + (position - knot) * (high - low))
        whole = (sales < WHOLE_BELOW * self.step) & (self.spread > 0)
        sales[whole] = np.rint(sales[whole] / self.step[whole]) * self.step[whole]
        return sales

    @cached_property
    def _grid(self) -> Array:
        return self._sales(self.shapes.T[:, self.group])

    @property
    def variance(self) -> Array:
        return MASS @ (self._grid - MASS @ self._grid) ** 2

    def linex(self, asymmetry: Array) -> Array:
        """The q that minimises the mean of exp(a (q - V)) - a (q - V) - 1: for a normal V, mean - a variance / 2."""
        a = np.where(asymmetry == 0, 1.0, asymmetry)
        margin = -logsumexp(-a * (self._grid - MASS @ self._grid), b=MASS[:, None], axis=0) / a
        best: Array = np.maximum(self.mean + margin * (asymmetry != 0), 0)
        return best

    def crps(self, actual: Array) -> Array:
        """Twice the check loss, averaged over all quantiles."""
        miss = actual - self._grid
        crps: Array = 2 * (MASS * ndtr(SCORES)) @ miss - 2 * MASS @ np.minimum(miss, 0)
        return crps

    def _score(self, sales: Array) -> tuple[Array, Array]:
        """The normal score of an amount, and its derivative."""
        shifted = np.maximum(np.maximum(sales, 0) + self.offset, 1e-300)
        spread = np.maximum(self.spread, 1e-6)
        error = (np.log(shifted) - np.log(np.maximum(self.centre, 1e-300))) / spread
        knot = np.clip((self.shapes[self.group] <= error[:, None]).sum(axis=1) - 1, 0, len(SCORES) - 2)
        low = self.shapes[self.group, knot]
        slope = _SPACING / (self.shapes[self.group, knot + 1] - low)
        return np.clip(SCORES[knot] + (error - low) * slope, -8, 8), slope / spread / np.maximum(shifted, 1e-12)

    def probability_below(self, sales: Array) -> Array:
        probability: Array = ndtr(self._score(sales)[0])
        return probability

    def log_score(self, actual: Array) -> Array:
        """Minus the log density; at zero sales, minus the log probability of selling nothing."""
        score, slope = self._score(actual)
        density = 0.5 * score**2 + 0.5 * np.log(2 * np.pi) - np.log(slope)
        return np.where(actual > 0, density, -np.log(ndtr(score)))


def growth(shapes: Array, group: Index, spread: Array) -> Array:
    """The mean of exp(spread * e), from a table: an exponential for every knot of every cell would cost far more."""
    spacing, points = 0.01, 301
    table = np.exp(np.minimum(spacing * np.arange(points)[:, None, None] * shapes, LARGEST_SWING)) @ MASS
    position = np.minimum(spread / spacing, points - 1.001)
    row = position.astype(int)
    low = table[row, group]
    mean: Array = low + (position - row) * (table[row + 1, group] - low)
    return mean
