"""What the rows, and the absent rows, say about demand: an amount, unknown, or not on sale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import Array, Groups, Index, Mask, accumulated, discounted, ratio, run_lengths
from casp.model.demand import steps
from casp.model.demand.block import Block
from casp.model.tuning import DemandTuning

WEEKS_TO_STOP = 6  # off sale, after which a store gets no order unless its season opens
_WEEKS_TO_BE_STEADY = 6
_COLLAPSE = 0.1  # of a product's usual sales
_TOTAL_RETENTION = 0.9
_SHORT_SPELL = 2  # weeks; such a spell counts toward how often a series sells nothing, however unlikely it seemed

Weeks = NDArray[np.int16]
AbsentRows = Literal["auto", "zero", "unknown"]


@dataclass(frozen=True)
class Demand:
    """Arrays are (weeks, pairs) unless stated. Each week is read from itself and earlier weeks only."""

    units: Array  # what the model learns from: NaN where unknown or off sale, and never negative
    at_least: Array | None  # the sales of weeks out of stock, and 0 in the others
    outcome: Array  # what a backtest is scored on
    opened: Mask  # has had its first sale
    waiting: Mask  # has not, though the store reports
    off_sale: Weeks  # for how many weeks it has been known to be
    product_off_sale: Weeks  # (weeks, products): the same for all its stores together
    silent: Mask  # has long sent nothing, not even an implied zero
    writing: Mask  # has lately sent a row, if only of zero
    steady: Mask  # has sold the same amount in every week
    step: Array  # (weeks, products): the amount of which every sale is a multiple, or 0
    grain: Array  # the step, or a tiny amount in its place
    usual_step: float

    def weeks_off(self, by_product: Groups, rows: int | slice | Index) -> Weeks:
        """In these rows, how long each pair has been off sale: by its own sales, or by its product's."""
        off: Weeks = np.maximum(self.off_sale[rows], by_product.spread(self.product_off_sale[rows]))
        return off


def read_demand(
    block: Block, store_reports: Mask, absent_rows: AbsentRows, usual_step: float | None, tuning: DemandTuning
) -> Demand:
    """`store_reports` is (weeks, stores): whether any row came. With no `usual_step`, it is found here."""
    products, written, sold = block.by_product, ~np.isnan(block.units), block.units > 0
    reported, fed = store_reports[: len(sold)].take(block.stores, axis=1), np.any(store_reports[: len(sold)], axis=1)
    amounts = np.fmax(block.units, 0)
    opened = accumulated(np.logical_or, sold)
    heard = written | (reported if absent_rows == "auto" else fed[:, None] & (absent_rows == "zero"))
    known = opened & heard & ~block.out_of_stock & (sold | ~block.closed)

    own, trusted = steps.own_steps(amounts, products)
    usual_step = steps.usual_step(own[-1], trusted[-1]) if usual_step is None else usual_step
    step = steps.settled_steps(own, trusted, usual_step)
    unit = steps.counting_units(step, amounts, products)
    grain = products.spread(unit)

    totals, judged = products.sum(amounts) / unit, products.max(known | sold)
    product_off = weeks_off_sale(totals, judged, tuning)
    known &= products.spread(product_off == 0)
    off = weeks_off_sale(amounts / grain, known | sold, tuning)
    if block.out_of_stock.any():  # a shelf that is flagged empty is still meant to be filled
        off, product_off = off * ~block.out_of_stock, product_off * ~products.max(block.out_of_stock)
    if absent_rows == "zero":
        off *= run_lengths(~sold) >= WEEKS_TO_STOP
    # When a product collapses, the stores' first zeros are part of that, and not stores that ran out.
    usual = ratio(discounted(totals, _TOTAL_RETENTION, 1), discounted(judged & (product_off == 0), _TOTAL_RETENTION, 1))
    on_sale = known & ((off == 0) | (off <= _SHORT_SPELL) & products.spread(totals < _COLLAPSE * usual))
    units = np.where(on_sale, amounts, np.nan)

    silent = run_lengths(~heard & opened) >= WEEKS_TO_STOP
    if len(quiet := np.flatnonzero(silent.any(axis=0))):
        silent[:, quiet] &= weeks_off_sale((heard & opened)[:, quiet].astype(float), opened[:, quiet], tuning) > 0
    weeks_so_far = np.arange(1, len(units) + 1, dtype=np.int16)[:, None]
    outcome = np.where(written, block.units, units)
    outcome[block.out_of_stock] = np.nan
    return Demand(
        units,
        amounts * block.out_of_stock if block.out_of_stock.any() else None,
        outcome,
        opened,
        heard & ~opened,
        off,
        product_off,
        silent,
        run_lengths(~written) < np.minimum(WEEKS_TO_STOP, weeks_so_far),
        _steady(units, on_sale),
        step,
        grain,
        usual_step,
    )


def weeks_off_sale(counts: Array, known: Mask, tuning: DemandTuning) -> Weeks:
    """For (weeks, series) counts: how many known weeks ago the present run of zeros grew too long for chance, or 0.

    With z zeros in the s weeks before the run, its n-th week is another zero with the beta-binomial chance
    (z + a + n - 1) / (s + n), where a is larger the more often a count of the series' mean would be zero.
    """
    off = np.zeros(counts.shape, dtype=np.int16)
    columns = np.flatnonzero((known & (counts == 0)).any(axis=0))
    if not len(columns):
        return off
    counts, known = counts.take(columns, axis=1), known.take(columns, axis=1)
    selling, idle = known & (counts > 0), known & (counts == 0)
    seen, zeros, total, run, prior, since = np.zeros((6, len(columns)))
    chance, found = np.ones(len(columns)), np.empty(counts.shape, dtype=np.int16)
    for week, (sells, idles, sold) in enumerate(zip(1.0 * selling, idle, counts * selling, strict=True)):
        chance *= np.where(idles, (zeros + prior + run) / (seen + 1 + run), 1)
        run += idles
        since += idles & (chance < tuning.dry_spell_chance) & (seen > 0)
        ended = ((since == 0) | (run <= _SHORT_SPELL)) * run * sells
        kept = 1 - (1 - tuning.rate_retention) * np.minimum(ended + sells, 25)
        seen, zeros, total = kept * seen + ended + sells, kept * zeros + ended, kept * total + sold
        prior = 0.01 + 0.9 / (1 + total / (2 * seen + 1e-9)) ** 2
        goes_on = 1 - sells
        run, since, chance = run * goes_on, since * goes_on, chance * goes_on + sells
        found[week] = since
    off[:, columns] = found
    return off


def _steady(units: Array, known: Mask) -> Mask:
    steady = np.zeros(units.shape, dtype=bool)
    moves_early = (np.abs(np.diff(units[:_WEEKS_TO_BE_STEADY], axis=0)) > 0).any(axis=0)
    columns = np.flatnonzero(~moves_early)
    unchanged = np.fmax.accumulate(units[:, columns], axis=0) == np.fmin.accumulate(units[:, columns], axis=0)
    steady[:, columns] = unchanged & (np.cumsum(known[:, columns], axis=0) >= _WEEKS_TO_BE_STEADY)
    return steady
