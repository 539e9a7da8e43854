"""Sales divided, week by week, into what a group's members share and each member's own level.

The members are a product's stores, or a category's products. A member's sales are counts with the mean
`index * level * lift` and the variance `grain * mean + dispersion * mean^2`.
"""

from dataclasses import dataclass

import numpy as np

from casp.model.arrays import TINY, Array, Groups, Mask, zero_gaps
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
    seen, units = ~np.isnan(units), zero_gaps(units)
    weeks_seen = np.cumsum(seen, axis=0, dtype=np.int16)
    first = seen & (weeks_seen == 1)
    # A series begins with a sale, so that one unit is no evidence of its rate.
    units = np.where(first, np.maximum(units - grain, 0), units)
    lift, members = lift * seen, units.shape[1]
    found = Levels(*np.zeros((6, *units.shape)), *np.zeros((2, len(units), len(groups))))
    sales, exposure, new_sales, new_exposure, run, wait, squares, calm_squares, count, lately_broken = np.zeros(
        (10, members)
    )
    dispersion, usual, prior = np.full(members, tuning.dispersion), np.zeros(len(groups)), tuning.prior_sales
    any_first, any_waiting = np.any(first, axis=1), np.any(waiting, axis=1)
    for week, (y, factor, unit, here) in enumerate(zip(units, lift, grain, seen, strict=True)):
        evidence = sales + prior
        expected = factor * evidence / (exposure + prior / size[week])
        if any_first[week]:
            is_old = usual > 0
            usual = np.where(usual > 0, usual, groups.sum(y + unit * here) / (groups.sum(expected) + TINY))
        noise = dispersion + 1 / evidence
        weight = 1 / (unit + noise * expected * usual[groups.of]) / np.maximum(np.abs(run) - 2, 1) ** 2
        precision = groups.sum(weight * expected)
        index = groups.sum(weight * y) / (precision + TINY)
        for _ in range(2):  # an odd week counts only up to a limit, but a member's first may lie anywhere
            mean = expected * index[groups.of]
            room = tuning.odd_week * (np.sqrt(mean * (unit + noise * mean)) + unit)
            limited = np.where(first[week], y, np.minimum(y, mean + room))
            index = groups.sum(weight * limited) / (precision + TINY)
        if any_first[week]:  # members that are all new say how large they are, not how the group did
            is_blind = is_old & (groups.sum(here & ~first[week]) == 0)
            index, precision = np.where(is_blind, usual, index), precision * ~is_blind
        usual += np.where(precision > 0, (1 - _INDEX_RETENTION) * (index - usual), 0)

        base = factor * index[groups.of]
        mean = expected * index[groups.of]
        weight = 1 / (unit + dispersion * (mean + (limited - mean) * first[week]))
        score = (y - mean) / np.sqrt(mean * (unit + noise * mean) + TINY * unit * unit)
        kept = 1 - (1 - tuning.retention) * here
        found.sales[week], found.exposure[week] = weight * limited, weight * base
        sales, exposure = kept * sales + found.sales[week], kept * exposure + found.exposure[week]
        if any_first[week]:
            trust = first[week] * np.exp(-wait / _USUAL_WAIT) * (wait > 0)
            sales, exposure = sales + trust, exposure + trust * wait / size[week]
        if any_waiting[week]:
            wait += waiting[week] * usual[groups.of] * size[week] / unit

        # A run of large errors on one side is a break, and the level starts anew from it.
        goes_on = (score * run > 0) & (np.abs(score) > _LEAST_RUN_STEP) | ~here
        run = goes_on * run + np.clip(score, -_LARGEST_RUN_STEP, _LARGEST_RUN_STEP) * (np.abs(score) > _LEAST_RUN_STEP)
        new_sales, new_exposure = goes_on * new_sales + y, goes_on * new_exposure + base
        calm_squares = np.where(goes_on, calm_squares, squares)
        if len(broken := np.flatnonzero((np.abs(run) > tuning.break_score) & (base > 0))):
            worth = _NEW_LEVEL_WEEKS / (_NEW_LEVEL_WEEKS * unit + dispersion * new_sales)[broken]
            sales[broken], exposure[broken] = worth * new_sales[broken], worth * new_exposure[broken]
            squares[broken], run[broken], score[broken] = calm_squares[broken], 0, 1
            lately_broken[broken] = 1
        found.unbroken[week] = 1 - lately_broken
        lately_broken *= _BREAK_RETENTION

        # Squared errors beyond a Poisson's, which a slow seller's weeks say little about.
        informative = (dispersion * mean * weight) ** 2 * ~first[week]
        beyond = np.minimum(score * score, tuning.odd_week**2) * (unit + noise * mean) - unit
        kept = 1 - (1 - tuning.dispersion_retention) * here
        squares = kept * squares + informative * beyond / (mean + TINY * unit) * dispersion / noise
        count = kept * count + informative
        typical = ((groups.sum(squares) + tuning.dispersion) / (groups.sum(count) + 1))[groups.of]
        dispersion = np.maximum(
            (squares + _DISPERSION_PRIOR * typical) / (count + _DISPERSION_PRIOR), _LEAST_DISPERSION
        )

        found.level_variance[week] = 1 / (sales + prior)
        found.level[week], found.dispersion[week] = (sales + prior) / (exposure + prior / size[week]), dispersion
        found.index[week], found.precision[week] = index, precision
    found.level_variance[:] += _NEW_MEMBER_VARIANCE / np.square(np.maximum(weeks_seen, 1.0))
    return found
