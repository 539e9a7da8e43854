"""The chance that a series is on sale in a coming week. Out of stock, off season and ended differ only in that."""

import numpy as np

from casp.model.arrays import WEEKS_IN_YEAR, Array, Mask, ratio, run_lengths
from casp.model.demand.reading import WEEKS_TO_STOP, Weeks
from casp.model.tuning import DemandTuning

_YEARS = 3
_MOSTLY_OFF = 0.6  # of a year: with no year before it to compare, only such a long break is taken for a season
_LINGERING = 0.6  # the chance that a line which is on sale outside its usual season still is a week later


def chance_on_sale(off_sale: Weeks, sold: Mask, weeks: int, tuning: DemandTuning) -> tuple[Array, Mask]:
    """(weeks, series) chances for the weeks after the (past weeks, series) arguments, and which series are seasonal.

    A series that is off sale returns by `return_chances`. One whose weeks off sale repeat from year to year does in
    each week what it did in that week of past years.
    """
    hazards = np.append(tuning.return_chances, np.zeros(weeks + 1))
    stays_off = np.cumprod([np.roll(1 - hazards, -week) for week in range(weeks)], axis=0)
    stays_off = np.column_stack([np.zeros(weeks), stays_off[:, :WEEKS_TO_STOP]])
    chance, seasonal = 1 - stays_off[:, np.minimum(off_sale[-1], WEEKS_TO_STOP)], np.zeros(sold.shape[1], dtype=bool)
    columns = np.flatnonzero((off_sale[-2 * WEEKS_IN_YEAR :] >= WEEKS_TO_STOP).any(axis=0))
    if len(sold) <= WEEKS_IN_YEAR or not len(columns):
        return chance, seasonal

    opened = np.logical_or.accumulate(sold[:, columns], axis=0)
    on = opened & ~_long_breaks(off_sale[:, columns], sold[:, columns])
    repeats = _repeats(on, opened, tuning.season_agreement)
    # Row 0 is the origin, and the coming weeks follow it.
    rows = len(on) - 1 + np.arange(weeks + 1) - WEEKS_IN_YEAR * np.arange(1, _YEARS + 1)[:, None]
    voters = opened[np.maximum(rows, 0)] & (rows >= 0)[:, :, None]
    usual = ratio((on[np.maximum(rows, 0)] & voters).sum(axis=0), voters.sum(axis=0))
    early_or_late = on[-1] * (1 - usual[0]) * _LINGERING ** np.arange(1, weeks + 1)[:, None]
    # A break within the season is judged like any other.
    in_season = np.where(on[-1] | (off_sale[-1, columns] < WEEKS_TO_STOP) & (usual[0] > 0.5), chance[:, columns], 1)
    by_season = np.minimum(usual[1:] + early_or_late, 1) * in_season
    chance[:, columns[repeats]], seasonal[columns[repeats]] = by_season[:, repeats], True
    return chance, seasonal


def _long_breaks(off_sale: Weeks, sold: Mask) -> Mask:
    """All the weeks of each run without sales that proved a long break, and of the present run if it is off sale."""
    proven = off_sale >= WEEKS_TO_STOP
    proven[-1] = off_sale[-1] > 0
    breaks: Mask = (run_lengths(~proven[::-1]) < run_lengths(~sold[::-1]))[::-1]
    return breaks


def _repeats(on: Mask, opened: Mask, agreement: float) -> Mask:
    """Whether both the weeks on sale and those off it agree with the year before, and no season was just missed."""
    recent = slice(-2 * WEEKS_IN_YEAR, None)
    now, before, lived = on[WEEKS_IN_YEAR:][recent], on[:-WEEKS_IN_YEAR][recent], opened[:-WEEKS_IN_YEAR][recent]
    alive = opened[WEEKS_IN_YEAR:][recent]
    same_on = ratio((now & before).sum(axis=0), ((now | before) & lived).sum(axis=0))
    either_off = ((~now | ~before) & alive).sum(axis=0)
    same_off = ratio((~now & ~before & alive).sum(axis=0), either_off)
    mostly_off = (~on[-WEEKS_IN_YEAR:]).mean(axis=0) > _MOSTLY_OFF
    missed = (before & ~now)[-WEEKS_IN_YEAR // 2 :].sum(axis=0) >= np.minimum(
        WEEKS_TO_STOP, np.maximum(before[-WEEKS_IN_YEAR:].sum(axis=0), 3)
    )
    repeats: Mask = (same_on > agreement) & ((same_off > agreement) | mostly_off) & ~(missed & ~on[-1])
    return repeats
