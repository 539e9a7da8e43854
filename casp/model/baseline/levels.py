"""Sales divided, week by week, into what a group's members share and each member's own level.

The members are a product's stores, or a category's products. A member's sales are counts with the mean
`index * level * lift` and the variance `grain * mean + dispersion * mean^2`.
"""

from dataclasses import dataclass

import numpy as np

from casp.model.arrays import TINY, Array, Groups, Mask, accumulated
from casp.model.tuning import LevelTuning

_INDEX_RETENTION = 0.8
_LEAST_RUN_STEP, _LARGEST_RUN_STEP = 1.3, 3.0  # standard deviations
_BREAK_RETENTION = 0.98
_NEW_MEMBER_VARIANCE = 0.18  # relative, after one week: a new store takes a while to settle
_NEW_LEVEL_WEEKS = 3  # what the weeks of a break count for
_DISPERSION_PRIOR = 2.0  # weeks
_LEAST_DISPERSION = 1e-4
_USUAL_WAIT = 3.0  # expected sales; a longer wait for the first sale means that the store did not have the product


@dataclass(frozen=True)
class Levels:
    """All as known once that week has passed."""

    level: Array  # (weeks, members)
    level_variance: Array  # relative
    dispersion: Array
    sales: Array  # the week's sales, and its index * lift, both times the week's weight:
    exposure: Array  # their ratio over any weeks is the level in those weeks
    unbroken: Array  # 0 at a break in the level, and then rising toward 1
    index: Array  # (weeks, groups)
    precision: Array  # (weeks, groups): over a relative variance of the index, per unit of index; 0 with no data


def filter_levels(
    units: Array, lift: Array, size: Array, grain: Array, waiting: Mask, groups: Groups, tuning: LevelTuning
) -> Levels:
    """A gamma-Poisson filter: level = (discounted sales + a) / (discounted exposure + a / size).

    Arguments are (weeks, members). `units` is NaN where unknown, `size` is the level expected with no evidence, and
    `waiting` marks the weeks before a first sale in which there could have been one.
    """
    seen, units = ~np.isnan(units), np.fmax(units, 0)
    weeks_seen = accumulated(np.add, seen.astype(np.int16))
    first = seen & (weeks_seen == 1)
    # A series begins with a sale, so that one unit is no evidence of its rate.
    units[first] = np.maximum(units[first] - grain[first], 0)
    members, total, spread = units.shape[1], groups.sum, groups.spread
    found = Levels(*(np.empty(units.shape) for _ in range(6)), *np.empty((2, len(units), len(groups))))
    sales, exposure, new_sales, new_exposure, run, wait, squares, calm_squares, count, lately_broken = np.zeros(
        (10, members)
    )
    dispersion, usual, prior = np.full(members, tuning.dispersion), np.zeros(len(groups)), tuning.prior_sales
    evidence, unsure, run_size = sales + prior, 1 / (sales + prior), run
    any_first, any_waiting = np.any(first, axis=1), np.any(waiting, axis=1)
    for week, (y, unit, unseen) in enumerate(zip(units, grain, ~seen, strict=True)):
        here, is_first, anchor, least = 1.0 - unseen, first[week], prior / size[week], TINY * unit
        factor = lift[week] * here
        expected = factor * evidence / (exposure + anchor)
        leeway = tuning.odd_week * unit
        if any_first[week]:
            is_old, leeway[is_first] = usual > 0, np.inf
            usual = np.where(is_old, usual, total(y + unit * here) / (total(expected) + TINY))
        noise = dispersion + unsure
        weight = 1 / ((unit + noise * expected * spread(usual)) * np.maximum(run_size - 2, 1) ** 2)
        precision = total(weight * expected)
        index = total(weight * y) / (precision + TINY)
        for _ in range(2):  # an odd week counts only up to a limit, but a member's first may lie anywhere
            mean = expected * spread(index)
            limited = np.minimum(y, mean + tuning.odd_week * np.sqrt(mean * (unit + noise * mean)) + leeway)
            index = total(weight * limited) / (precision + TINY)
        if any_first[week]:  # members that are all new say how large they are, not how the group did
            is_blind = is_old & (total(seen[week] & ~is_first) == 0)
            index, precision = np.where(is_blind, usual, index), precision * ~is_blind
        usual += (1 - _INDEX_RETENTION) * (index - usual) * (precision > 0)

        shared = spread(index)
        base, mean = factor * shared, expected * shared
        beyond_counting = dispersion * (np.where(is_first, limited, mean) if any_first[week] else mean)
        weight, per_unit = 1 / (unit + beyond_counting), unit + noise * mean
        score = (y - mean) / np.sqrt(mean * per_unit + least * unit)
        kept = 1 - (1 - tuning.retention) * here
        sales = kept * sales + np.multiply(weight, limited, out=found.sales[week])
        exposure = kept * exposure + np.multiply(weight, base, out=found.exposure[week])
        if any_first[week]:
            trust = is_first * np.exp(-wait / _USUAL_WAIT) * (wait > 0)
            sales, exposure = sales + trust, exposure + trust * wait / size[week]
            beyond_counting[is_first] = 0
        if any_waiting[week]:
            wait += waiting[week] * spread(usual) * size[week] / unit

        # A run of large errors on one side is a break, and the level starts anew from it.
        is_large = np.abs(score) > _LEAST_RUN_STEP
        goes_on = (score * run > 0) & is_large | unseen
        carried = goes_on.astype(float)
        run = carried * run + score.clip(-_LARGEST_RUN_STEP, _LARGEST_RUN_STEP) * is_large
        new_sales, new_exposure, run_size = carried * new_sales + y, carried * new_exposure + base, np.abs(run)
        calm_squares = np.where(goes_on, calm_squares, squares)
        if len(broken := ((run_size > tuning.break_score) & (base > 0)).nonzero()[0]):
            worth = _NEW_LEVEL_WEEKS / (_NEW_LEVEL_WEEKS * unit[broken] + dispersion[broken] * new_sales[broken])
            sales[broken], exposure[broken] = worth * new_sales[broken], worth * new_exposure[broken]
            squares[broken], run[broken], run_size[broken], score[broken] = calm_squares[broken], 0, 0, 1
            lately_broken[broken] = 1
        np.subtract(1, lately_broken, out=found.unbroken[week])
        lately_broken *= _BREAK_RETENTION

        # Squared errors beyond a Poisson's, which a slow seller's weeks say little about.
        informative = (beyond_counting * weight) ** 2
        beyond = np.minimum(score * score, tuning.odd_week**2) * per_unit - unit
        kept = 1 - (1 - tuning.dispersion_retention) * here
        squares = kept * squares + informative * beyond / (mean + least) * dispersion / noise
        count = kept * count + informative
        typical = spread(_DISPERSION_PRIOR * (total(squares) + tuning.dispersion) / (total(count) + 1))
        dispersion = (squares + typical) / (count + _DISPERSION_PRIOR)
        dispersion = np.maximum(dispersion, _LEAST_DISPERSION, out=found.dispersion[week])

        evidence = sales + prior
        unsure = np.divide(1, evidence, out=found.level_variance[week])
        np.divide(evidence, exposure + anchor, out=found.level[week])
        found.index[week], found.precision[week] = index, precision
    found.level_variance[:] += _NEW_MEMBER_VARIANCE / np.square(np.maximum(weeks_seen, 1.0))
    return found
