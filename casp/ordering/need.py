"""What each path of demand would ask of this order: in the weeks that it serves, and for as long as it can be sold."""

import numpy as np

from casp.lazy import lazy
from casp.model.arrays import TINY, Array
from casp.ordering.cohort import Cohort
from casp.ordering.shelf import ROUNDING, Paths, column

LONGEST_HOLD = 52  # weeks: stock that would last longer is as good as unsold
SLOWEST_PACE = 0.1  # of the forecast


class Need:
    """Stock is run down the paths with no order. An order q is sold last, so a path takes min(q, what it misses).

    An order serves the weeks from its arrival until the next delivery, or until it expires if that is sooner.
    """

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self._shelf = cohort, cohort.shelf()
        # Whether, on every path, nothing is lost or thrown away before the arrival, and nothing is due after it.
        self.is_plain = ~cohort.stock.due[:, cohort.arrival + 1 :].any(axis=1) & (self._shelf.shelf_life is None)
        for week in range(cohort.arrival):
            short, _ = self._shelf.trade(cohort.due[week], cohort.paths[week])
            self.is_plain &= cohort.back_orders or ~short.any(axis=1)
        self._expiry = min(len(cohort.paths), cohort.arrival + int(cohort.terms.shelf_life[0]))
        self._served = range(cohort.arrival, min(cohort.lead_time, self._expiry))
        self.by_week = self._missed(self._served, np.zeros_like(cohort.paths[0]))  # each (series, paths)
        self.old_stock = self._shelf.on_hand  # when the next delivery comes
        self.amounts = np.maximum.reduce(self.by_week) if cohort.back_orders else self.by_week[-1]
        self.demand: Array = cohort.demand.mean[:, self._served].sum(axis=1)
        self._rising = np.sort(self.amounts, axis=1)

    def _missed(self, weeks: range, so_far: Paths) -> list[Paths]:
        """By the end of each week: all that was lost since the arrival, or all that is waiting."""
        missed = [so_far]
        for week in weeks:
            short, _ = self._shelf.trade(self.cohort.due[week], self.cohort.paths[week])
            missed.append(short if self.cohort.back_orders else missed[-1] + short)
        return missed[1:] or missed

    def quantile(self, probability: Array) -> Array:
        return quantiles(self._rising, probability)

    def chance_above(self, order: Array) -> Array:
        """The chance of missing a sale with this order."""
        chance: Array = (self.amounts > column(order + ROUNDING)).mean(axis=1)
        return chance

    def shortage(self, order: Array) -> Array:
        """The mean units missed with this order."""
        return mean_excess(self.amounts, column(order))

    def order_for_shortage(self, allowed: Array) -> Array:
        """The least q with mean (need - q)+ <= allowed: the largest of (sum of the k top needs - n allowed) / k."""
        count = self.amounts.shape[1]
        tops = np.cumsum(self._rising[:, ::-1], axis=1, dtype=float)
        order: Array = np.maximum(((tops - count * allowed[:, None]) / np.arange(1, count + 1)).max(axis=1), 0)
        return order

    @lazy
    def pace(self) -> Paths:
        """(series, paths): later demand over its forecast, as a path's lead time predicts it by linear regression."""
        paths, lead_time = self.cohort.paths, self.cohort.lead_time
        early, late = paths[:lead_time].sum(axis=0), paths[lead_time:].sum(axis=0)
        early -= early.mean(axis=1, keepdims=True)
        slope = np.vecdot(early, late) / (np.vecdot(early, early) * late.mean(axis=1) + TINY)
        pace: Paths = np.maximum(1 + slope[:, None] * early, SLOWEST_PACE)
        return pace

    @lazy
    def sellable(self) -> Paths:
        """(series, paths): how much of this order can be sold before its shelf life, its season or its sales end.

        Past the paths, demand is the forecast at the path's pace, and past the forecast its last week goes on.
        """
        cohort, mean = self.cohort, self.cohort.demand.mean
        missed = self._missed(range(self._served.stop, self._expiry), self.by_week[-1])[-1]
        end = np.minimum(cohort.terms.weeks_left, cohort.arrival + np.minimum(cohort.terms.shelf_life, LONGEST_HOLD))
        weeks = np.arange(mean.shape[1])
        later = (mean * ((weeks >= len(cohort.paths)) & (weeks < end[:, None]))).sum(axis=1)
        later += mean[:, -1] * np.maximum(end - len(weeks), 0)
        return np.maximum(missed, self.amounts) + np.maximum(column(later) * self.pace - self._shelf.on_hand, 0)

    def unsold(self, order: Array) -> Array:
        """The mean units of this order that are never sold."""
        return mean_excess(column(order), self.sellable)


def mean_excess(amounts: Paths, over: Paths) -> Array:
    excess: Array = np.maximum(amounts - over, 0).mean(axis=1).astype(float)
    return excess


def quantiles(rising: Paths, probability: Array) -> Array:
    """For each row, the least value that this share of the row does not exceed."""
    ranks = np.clip(np.ceil(probability * rising.shape[1] - 1e-9).astype(int) - 1, 0, rising.shape[1] - 1)
    values: Array = rising[np.arange(len(rising)), ranks].astype(float)
    return values
