"""The last check before orders leave: one that sales and the plan do not explain is held for a person to see."""

import numpy as np
import polars as pl

from casp.model.arrays import WEEKS_IN_YEAR, Array, Mask, ratio
from casp.model.hierarchy import TOTAL
from casp.model.results.outlook import Outlook

RECENT_WEEKS = 13
SEASON_MARGIN = 2  # weeks on either side of the same weeks last year
UNITS_OF_GRACE = 6  # a few units are never worth a person's time
WEEKS_OF_A_STEADY_SELLER = 10  # of the recent weeks, with sales
# The latest week looks mistyped at so many times the mean and the highest of the recent weeks, if enough of them sold.
JUMP_OVER_MEAN, JUMP_OVER_HIGHEST, WEEKS_TO_JUDGE = 5, 3, 6


def reasons_to_hold(outlook: Outlook, units: Array, served: Mask, unit: Array, gate: float) -> pl.Series:
    """Why each series' order of `units` is held, or null. `served` (series, coming weeks) marks the weeks it is for."""
    reasons: list[str | None] = [None] * len(units)
    if gate > 0:
        grace = UNITS_OF_GRACE * unit
        explained = _explained(outlook, served)
        for row in np.flatnonzero(units > gate * explained + grace).tolist():
            reasons[row] = (
                f"{_shown(units[row])} units are wanted, where recent sales, last year's season and the plan explain "
                f"{_shown(explained[row])}."
            )
        for whose, jump in _jumps(outlook, grace).items():
            for row in np.flatnonzero((jump > 0) & (units > 0)).tolist():
                reasons[row] = f"{whose} in the latest week look mistyped: {jump[row]:,.0f} times the usual."
    return pl.Series("held", reasons, dtype=pl.String)


def _explained(outlook: Outlook, served: Mask) -> Array:
    """(series,): the demand in the served weeks that the past and the plan explain; NaN if there is no past.

    The past explains the highest of the same weeks last year, or that of the recent weeks before the latest, raised as
    the store's trade rose last year. The plan explains a multiple of that, and an infinite lift the whole forecast.
    """
    past, weeks = outlook.past, np.arange(outlook.past.shape[1])
    a_year_ago = len(weeks) - WEEKS_IN_YEAR
    is_near = served @ (np.abs(weeks - a_year_ago - np.arange(served.shape[1])[:, None]) <= SEASON_MARGIN)
    recent = past[:, -RECENT_WEEKS - 1 : -1]
    # An item that sells now and then shows what it can do only in a whole year.
    is_lumpy = ((recent > 0).sum(axis=1) < WEEKS_OF_A_STEADY_SELLER) & (past[:, -RECENT_WEEKS:] > 0).any(axis=1)
    weekly = np.where(is_lumpy, _highest(past), _highest(recent))
    if (trade := outlook.past_trade) is not None:
        then, before = _highest(np.where(is_near[: len(trade)], trade, np.nan)), _highest(trade[:, :a_year_ago])
        weekly[: len(trade)] *= np.fmax(np.divide(then, before, out=np.ones(len(trade)), where=before > 0), 1)
    weekly = np.fmax(weekly, _highest(np.where(is_near, past, np.nan)))
    is_given = outlook.lift == np.inf
    lift = np.where(is_given, 1, np.maximum(outlook.lift, 1))
    explained: Array = (np.where(is_given, outlook.demand.mean, weekly[:, None] * lift)).sum(axis=1, where=served)
    return explained


def _jumps(outlook: Outlook, grace: Array) -> dict[str, Array]:
    """(series,) jumps of the latest week, or 0: of the series itself, its product everywhere, and its whole store."""
    stores = outlook.stores
    lift = np.ones_like(outlook.past[:stores]) if outlook.past_lift is None else np.maximum(outlook.past_lift, 1)
    regular = outlook.past[:stores] / lift
    # A large promotion may do nearly as much again as it was expected to.
    regular[:, -1] /= np.maximum(lift[:, -1] - 1, 1)
    # Units above stores are judged by their mean store, so that more stores are no jump.
    summed = ratio(outlook.above @ np.nan_to_num(regular), outlook.above @ ~np.isnan(regular))
    own = _jump(np.vstack([regular, summed * (outlook.above @ ~np.isnan(regular[:, -1:]))]), grace)
    of_total = (pl.col("jump") * (pl.col("level") == TOTAL)).max().over("product")
    everywhere = outlook.series.with_columns(jump=own).select(of_total).to_series().to_numpy()
    jumps = {"Its sales": own, "The product's sales in all stores": everywhere}
    if outlook.past_trade is not None:
        trade = outlook.past_trade - np.nan_to_num(outlook.past[:stores] - regular)
        jumps["The store's sales of all products"] = np.pad(_jump(trade, grace[:stores]), (0, len(own) - stores))
    return jumps


def _jump(past: Array, grace: Array) -> Array:
    """The latest week over the mean of the recent ones, if it is far above all of them and last year's; else 0."""
    latest, recent = past[:, -1], np.nan_to_num(past[:, -RECENT_WEEKS - 1 : -1])
    last_year = past[:, -WEEKS_IN_YEAR - 1 - SEASON_MARGIN : -WEEKS_IN_YEAR + SEASON_MARGIN]
    sold = (recent > 0).sum(axis=1)
    usual, highest = ratio(recent.sum(axis=1), sold), np.fmax(recent.max(axis=1), _highest(last_year))
    limit = np.maximum(JUMP_OVER_MEAN * usual, JUMP_OVER_HIGHEST * highest) + grace
    return np.where((sold >= WEEKS_TO_JUDGE) & (latest > limit), ratio(latest, usual), 0)


def _highest(sales: Array) -> Array:
    """Of each row's known weeks; NaN if it has none."""
    highest: Array = np.fmax.reduce(sales, axis=1)
    return highest


def _shown(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"
