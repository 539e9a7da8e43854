"""When a product's model is learnt anew.

The dates depend only on the product's own past, so a forecast and a backtest that reach the same week use the same
fit. Between them, levels, seasons, spikes and spreads still take in every week.
"""

import numpy as np

from casp.model.arrays import Index
from casp.model.demand.panel import Panel

LONGEST_WAIT = 13
WEEKS_OF_HISTORY = 208
GROWTH = 1.25  # this many times the stores of the last fit calls for another


def last_fits(panel: Panel) -> tuple[int, Index]:
    """The week of the first sale and, for each week, that of the latest fit (-1 before the first sale)."""
    stores = np.logical_or.accumulate(panel.units > 0, axis=0).sum(axis=1).tolist()
    # A driver's first change is worth a fit: nothing can be known of its effect before.
    low = np.fmin.accumulate(np.fmin.reduce(panel.drivers, axis=2), axis=1)
    varied = (np.fmax.accumulate(np.fmax.reduce(panel.drivers, axis=2), axis=1) > low).sum(axis=0).tolist()
    first = stores.count(0)
    fits, latest = np.full(len(stores), -1), first
    for week in range(first, len(stores)):
        due = week - latest >= min((latest - first) // 6 + 1, LONGEST_WAIT)
        if due or stores[week] > GROWTH * stores[latest] or varied[week] > varied[latest]:
            latest = week
        fits[week] = latest
    return first, fits
