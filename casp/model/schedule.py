"""When the model is learnt anew, and from which weeks.

The dates depend only on the calendar and on earlier weeks, so a forecast and a backtest that reach the same week use
the same fit. Between fits, levels, seasons, spikes and spreads still take in every week.
"""

from datetime import date

import numpy as np

from casp.model.arrays import WEEKS_IN_YEAR, Array, Index, Mask
from casp.options import Options

LONGEST_WAIT = 13
_WEEKS_OF_HISTORY = 208
_YOUNG_WEEKS = 52  # until then, a fit is due whenever the history has grown by a fifth
_GROWTH = 1.5  # this many times the rows of any recent week calls for a fit


def weeks_learnt(options: Options) -> int:
    return max(_WEEKS_OF_HISTORY, options.window + options.lag)


def weeks_needed(options: Options, backtest_weeks: int | None = None) -> int:
    """How many of the latest weeks a run reads."""
    return weeks_learnt(options) + LONGEST_WAIT + (backtest_weeks + 2 * LONGEST_WAIT if backtest_weeks else 0)


def last_fits(first_week: date, rows: Array, varies: Mask) -> Index:
    """For each week, that of the latest fit. `rows` counts each week's rows of sales.

    `varies` is (weeks, drivers): whether a driver moved. Its first move is worth a fit, as nothing was known of it.
    """
    fits, latest = np.zeros(len(rows), dtype=np.intp), 0
    for week in range(1, len(rows)):
        is_due = (first_week.toordinal() // 7 + week) % LONGEST_WAIT == 0
        is_young = week < _YOUNG_WEEKS and week - latest > latest // 5
        has_grown = rows[week] > _GROWTH * rows[max(week - LONGEST_WAIT, 0) : week].max()
        has_moved = (varies[week] & ~varies[max(week - WEEKS_IN_YEAR, 0) : week].any(axis=0)).any()
        if is_due or is_young or has_grown or has_moved:
            latest = week
        fits[week] = latest
    return fits
