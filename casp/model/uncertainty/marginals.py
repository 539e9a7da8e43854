"""Forecast distributions of sales, each held as its quantiles at fixed normal scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from casp.model.arrays import Array, Index

SCORES = np.linspace(-3.2, 3.2, 33)
_SPACING = SCORES[1] - SCORES[0]
MASS = np.diff(ndtr(np.concatenate([[-np.inf], SCORES[:-1] + _SPACING / 2, [np.inf]])))
_TAIL_KNOTS = 3  # beyond the last knot, the line through it and this many before it goes on


def interpolation(scores: Array) -> Array:
    """The matrix (knots, len(scores)) that takes values at `SCORES` to values at other normal scores."""
    low, high, share = _between(scores)
    weights = np.zeros((len(SCORES), len(scores)))
    weights[low, np.arange(len(scores))], weights[high, np.arange(len(scores))] = 1 - share, share
    return weights


def _between(scores: Array) -> tuple[Any, Any, Array]:
    """The two knots whose line gives the value at each score, and how far along that line it lies."""
    position, last = (scores - SCORES[0]) / _SPACING, len(SCORES) - 1
    low = np.where(position > last, last - _TAIL_KNOTS, np.clip(np.floor(position), 0, last - 1)).astype(int)
    high = np.where(position > last, last, low + 1)
    return low, high, (position - low) / (high - low)


def read_at(knots: Array, scores: Array) -> Array:
    """Each row of (n, knots) read at its own row of (n, m) normal scores."""
    low, high, share = _between(scores)
    starts = np.arange(0, knots.size, len(SCORES))[:, None]
    below = knots.ravel()[low + starts]
    read: Array = below + share * (knots.ravel()[high + starts] - below)
    return read


def count_under_knots(places: Index) -> Index:
    """(n, knots): how many of each row's values lie under each knot, from their (n, m) places among the knots."""
    rows, width = len(places), len(SCORES) + 1
    counts = np.bincount((places + width * np.arange(rows)[:, None]).ravel(), minlength=rows * width)
    under: Index = counts.reshape(rows, width).cumsum(axis=1)[:, :-1]
    return under


def sellable(amounts: Array, step: Array) -> Array:
    """The nearest amounts that can be sold: not negative, and multiples of `step` where that is above 0."""
    unit = np.where(step > 0, step, 1)
    return np.maximum(np.where(step > 0, np.rint(amounts / unit) * unit, amounts), 0) + 0.0


@dataclass(frozen=True)
class Distribution:
    """Many forecasts at once. Sales are `sellable(q(Z), step)` for a standard normal Z, where q joins the knots."""

    knots: Array  # (n, len(SCORES)), never falling along a row
    mean: Array  # (n,)
    step: Array  # (n,): one unit or one case; 0 where sales are continuous

    def select(self, rows: Any) -> Self:
        return type(self)(self.knots[rows], self.mean[rows], self.step[rows])

    def quantile(self, probability: Array | float) -> Array:
        """(n,) quantiles, at one probability or at one for each forecast."""
        low, high, share = _between(np.asarray(ndtri(probability)))
        rows = np.arange(len(self.mean)) if np.ndim(probability) else slice(None)
        below = self.knots[rows, low]
        return sellable(below + share * (self.knots[rows, high] - below), self.step)

    def _grid(self) -> Array:
        """(n, knots): the sales at each knot, which has the probability `MASS`."""
        return sellable(self.knots, self.step[:, None])

    @property
    def variance(self) -> Array:
        grid = self._grid()
        return (grid - (grid @ MASS)[:, None]) ** 2 @ MASS

    def linex(self, asymmetry: Array) -> Array:
        """The q that minimises the mean of exp(a (q - V)) - a (q - V) - 1: for a normal V, mean - a variance / 2."""
        a, grid = np.where(asymmetry == 0, 1.0, asymmetry), self._grid()
        margin = -logsumexp(-a[:, None] * (grid - (grid @ MASS)[:, None]), b=MASS, axis=1) / a
        best: Array = np.maximum(self.mean + margin * (asymmetry != 0), 0)
        return best

    def crps(self, actual: Array) -> Array:
        """Twice the check loss, averaged over all quantiles."""
        miss = actual[:, None] - self._grid()
        crps: Array = 2 * miss @ (MASS * ndtr(SCORES)) - 2 * np.minimum(miss, 0) @ MASS
        return crps

    def _score(self, amounts: Array) -> tuple[Array, Array]:
        """The normal score at which q reaches each amount, and the score's derivative by the amount."""
        rows, last = np.arange(len(amounts)), len(SCORES) - 1
        low = np.clip((self.knots <= amounts[:, None]).sum(axis=1) - 1, 0, last - 1)
        below = self.knots[rows, low]
        slope = _SPACING / np.maximum(self.knots[rows, low + 1] - below, 1e-9 * (self.mean + 1e-9))
        return np.clip(SCORES[low] + (amounts - below) * slope, -8, 8), slope

    def probability_up_to(self, sales: Array) -> Array:
        """The chance of selling at most this much."""
        unit = np.where(self.step > 0, self.step, 1)
        edge = np.where(self.step > 0, (np.floor(sales / unit + 1e-9) + 0.5) * unit, sales)
        probability: Array = ndtr(self._score(edge)[0])
        return probability

    def scores_around(self, actual: Array) -> tuple[Array, Array]:
        """The normal scores between which just `actual` is sold."""
        low = np.where(actual > 0, self._score(actual - self.step / 2)[0], -np.inf)
        return low, self._score(np.maximum(actual, 0) + self.step / 2)[0]

    def pit(self, actual: Array) -> Array:
        """The chance of selling less than `actual`, plus half that of selling just as much."""
        pit: Array = ndtr(self.scores_around(actual)).mean(axis=0)
        return pit

    def log_score(self, actual: Array) -> Array:
        """Minus the log density at `actual`; at zero sales, minus the log probability of selling nothing."""
        score, slope = self._score(actual)
        density = 0.5 * score**2 + 0.5 * np.log(2 * np.pi) - np.log(slope)
        return np.where(actual > 0, density, -np.log(ndtr(self._score(self.step / 2)[0])))


def with_chance(knots: Array, chance: Array) -> Array:
    """The (n, knots) of sales that follow `knots` with this (n,) chance, and are otherwise 0."""
    knots = knots * (chance > 0)[:, None]
    rows = np.flatnonzero((chance > 0) & (chance < 1))
    rank = 1 - (1 - ndtr(SCORES)) / chance[rows, None]
    knots[rows] = np.where(rank > 0, np.maximum(read_at(knots[rows], ndtri(np.maximum(rank, 1e-4))), 0), 0)
    return knots
