"""The last check before orders leave: one far beyond what sales and the plan explain is held for a person to see."""

import numpy as np
import polars as pl

from casp.model.arrays import Array, Mask
from casp.model.results.outlook import Outlook

RECENT_WEEKS = 13
SEASON_MARGIN = 2  # weeks on either side of the same weeks last year
SPIKE = 4  # the latest week is odd at this many times the highest of the year before it
RISE_AFTER_A_SPIKE = 1.25
UNITS_OF_GRACE = 4  # an order of a few units is never worth a person's time


def reasons_to_hold(outlook: Outlook, units: Array, weeks: Mask, unit: Array, gate: float) -> pl.Series:
    """Why each series' order of `units` is held, or null. `weeks` (series, coming weeks) marks those that it serves.

    Sales explain the second highest of the recent weeks, so that one wrong week explains nothing, or else the highest
    of the same weeks last year. The plan explains a multiple of that, and an infinite lift the whole forecast.
    """
    reasons: list[str | None] = [None] * len(units)
    rows = np.flatnonzero((units > UNITS_OF_GRACE * unit) & (gate > 0))
    past, served = np.nan_to_num(outlook.past[rows], nan=-1), weeks[rows]
    top = np.sort(past[:, -RECENT_WEEKS:], axis=1)
    recent = np.where(top[:, -2] >= 0, top[:, -2], top[:, -1])
    # Where the recent weeks are unknown, the year before them stands in.
    recent = np.where(recent >= 0, recent, past.max(axis=1))
    a_year_ago = past.shape[1] - 52 + np.arange(served.shape[1])
    near = np.abs(np.arange(past.shape[1]) - a_year_ago[:, None]) <= SEASON_MARGIN
    weekly = np.maximum(recent, np.where(served @ near, past, -1).max(axis=1))
    mean, is_planned = outlook.demand.mean[rows], outlook.lift[rows] == np.inf
    lift, planned = np.where(is_planned, 1, np.maximum(outlook.lift[rows], 1)), np.where(is_planned, mean, 0)
    explained = np.where(served, np.maximum(weekly[:, None] * lift, planned), 0).sum(axis=1)
    grace, latest, earlier = UNITS_OF_GRACE * unit[rows], past[:, -1], past[:, :-1].max(axis=1)
    is_far = (weekly >= 0) & (units[rows] > gate * explained + grace)
    rises = (mean * served).sum(axis=1) > RISE_AFTER_A_SPIKE * explained
    follows_a_spike = (earlier > 0) & (latest > SPIKE * earlier + grace) & rises
    for at in np.flatnonzero(is_far | follows_a_spike).tolist():
        reasons[rows[at]] = (
            f"The latest week's sales of {_shown(latest[at])} have raised this order; the most in the year before "
            f"was {_shown(earlier[at])}."
            if follows_a_spike[at]
            else f"{_shown(units[rows[at]])} units are wanted, where recent sales, last year's season and the plan "
            f"explain {_shown(explained[at])}."
        )
    return pl.Series("held", reasons, dtype=pl.String)


def _shown(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"
