"""What the rows, and the absent rows, say about demand: zero, unknown, or no longer on sale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from casp.model.arrays import Array, Mask, discounted, ratio, run_lengths
from casp.model.demand.panel import Panel

CHANCE = 0.001  # a run of weeks without a sale that is rarer than this is not low demand
WEEKS_TO_STOP = 6  # and after this many, the store gets no order
WRITTEN_ZEROS_TO_DOUBT = 3
WEEKS_TO_BE_STEADY = 6
RATE_RETENTION = 0.98


@dataclass(frozen=True)
class Demand:
    """All arrays are (weeks, stores)."""

    units: Array  # what the model learns from: NaN where unknown, and never negative
    outcome: Array  # what a backtest is scored on
    selling: Mask  # has sold the product and has not stopped
    listed: Mask  # gets a forecast: is selling, or sends rows of zeros
    steady: Mask  # has sold the same amount in every week
    step: Array  # (weeks,): the amount of which every sale so far is a multiple, or 0


def read_demand(panel: Panel, learnt: int, absent_rows: Literal["auto", "zero", "unknown"]) -> Demand:
    """Classify each week from itself and earlier ones; the first `learnt` weeks may also draw on each other."""
    written, sold = ~np.isnan(panel.units), panel.units > 0
    opened = np.logical_or.accumulate(sold, axis=0)
    implied = opened & ~written & (panel.reported if absent_rows == "auto" else absent_rows == "zero")
    known = opened & (written | implied) & ~panel.out_of_stock
    amounts = np.where(sold, panel.units, 0.0)
    step = _common_step(amounts, learnt)

    dry = run_lengths(opened & ~sold & ~(written & panel.out_of_stock))
    off_sale = _beyond_chance(amounts, known, dry, step[learnt - 1])
    if absent_rows == "zero":
        off_sale &= dry >= WEEKS_TO_STOP
    doubted = off_sale & (~written | (dry >= WRITTEN_ZEROS_TO_DOUBT))
    outcome = np.where(implied & ~doubted, 0.0, np.where(panel.out_of_stock, np.nan, panel.units))
    # A run that proved too long was off sale from its start.
    since_doubted = run_lengths(~doubted[:learnt][::-1])
    doubted[:learnt] |= (since_doubted < run_lengths(dry[:learnt][::-1] > 0))[::-1]
    units = np.where(known & ~doubted, amounts, np.nan)

    unheard = run_lengths(~written & ~implied)
    silent = _beyond_chance(written, opened, unheard * (unheard >= WEEKS_TO_STOP), 0.0)
    selling = opened & ~silent & ~(off_sale & (dry >= WEEKS_TO_STOP))
    listed = selling | (run_lengths(~written) < np.minimum(WEEKS_TO_STOP, np.arange(1, len(units) + 1))[:, None])
    unchanged = np.fmax.accumulate(units, axis=0) == np.fmin.accumulate(units, axis=0)
    steady = unchanged & (np.cumsum(known, axis=0, dtype=np.int16) >= WEEKS_TO_BE_STEADY)
    return Demand(units, outcome, selling, listed, steady, step)


def _common_step(amounts: Array, learnt: int) -> Array:
    """One unit, or one case: found from the data, so that it changes with the units of sales."""
    gaps = np.diff(np.unique(amounts[:learnt], sorted=True), prepend=0.0)
    gaps = gaps[gaps > 1e-9 * gaps.sum()]
    if not len(gaps):
        return np.zeros(len(amounts))
    multiples = amounts / gaps.min()
    whole = np.abs(multiples - np.rint(multiples)).max(axis=1) < 1e-3
    step: Array = gaps.min() * np.logical_and.accumulate(whole)
    return step


def _beyond_chance(amounts: Array | Mask, known: Mask, run: np.ndarray, step: float) -> Mask:
    """Whether each run of empty weeks is too long for the rate at which the store sold before it."""
    beyond = np.zeros(run.shape, dtype=bool)
    stores = np.flatnonzero(run.any(axis=0))
    amounts, known, run = amounts[:, stores], known[:, stores], run[:, stores]
    weeks, columns = np.nonzero(run)
    length = run[weeks, columns]
    seen, empty, total = (
        discounted(values, RATE_RETENTION)[np.maximum(weeks - length, 0), columns]
        for values in (known, known & (amounts == 0), amounts * known)
    )
    # A negative binomial of shape 2 allows for lumpier sales than a Poisson would.
    by_rate = (1 + ratio(total, seen) / step / 2) ** -2 if step else 0.5 / (seen + 1)
    beyond[weeks, stores[columns]] = np.maximum(by_rate, ratio(empty, seen)) ** length < CHANCE
    return beyond
