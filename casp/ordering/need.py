"""The order that each path of demand would need to miss no sale between this delivery and the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Mask
from casp.ordering.cohort import Cohort
from casp.ordering.shelf import Paths, Shelf

_ROUNDING = 1e-5  # of a series' scale: paths are in single precision


@dataclass(frozen=True)
class Need:
    amounts: Paths  # (series, paths), rising along a row
    at_arrival: Shelf
    demand: Array  # (series,): the mean demand in the weeks that the order serves
    is_plain: Mask  # (series,): on no path is anything lost or thrown away before it, or due after it

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """What would be lost with no order; if customers wait, the most that would be waiting."""
        shelf, paths, due = cohort.shelf(), cohort.paths, cohort.due
        is_plain = ~cohort.stock.due[:, cohort.arrival + 1 :].any(axis=1) & (shelf.shelf_life is None)
        for week in range(cohort.arrival):
            short, _ = shelf.trade(due[week], paths[week])
            is_plain &= cohort.back_orders or ~short.any(axis=1)
        at_arrival, amounts = shelf.copy(), np.zeros_like(paths[0])
        served = range(cohort.arrival, min(cohort.lead_time, cohort.arrival + (shelf.shelf_life or cohort.lead_time)))
        for week in served:
            short, _ = shelf.trade(due[week], paths[week])
            (np.maximum if cohort.back_orders else np.add)(amounts, short, out=amounts)
        amounts.sort(axis=1)
        return cls(amounts, at_arrival, cohort.demand.mean[:, served].sum(axis=1), is_plain)

    def quantile(self, probability: Array) -> Array:
        return quantiles(self.amounts, probability)

    def chance_above(self, order: Array) -> Array:
        """The chance of missing a sale with this order."""
        chance: Array = (self.amounts > (order[:, None] + _ROUNDING).astype(np.float32)).mean(axis=1)
        return chance

    def shortage(self, order: Array) -> Array:
        """The mean units missed with this order."""
        missed: Array = np.maximum(self.amounts - order[:, None].astype(np.float32), 0).mean(axis=1).astype(float)
        return missed

    def order_for_shortage(self, allowed: Array) -> Array:
        """The least q with mean (need - q)+ <= allowed: the largest of (sum of the k top needs - n allowed) / k."""
        count = self.amounts.shape[1]
        tops = np.cumsum(self.amounts[:, ::-1], axis=1, dtype=float)
        order: Array = np.maximum(((tops - count * allowed[:, None]) / np.arange(1, count + 1)).max(axis=1), 0)
        return order


def quantiles(rising: Paths, probability: Array) -> Array:
    """For each row, the least value that this share of the row does not exceed."""
    ranks = np.clip(np.ceil(probability * rising.shape[1] - 1e-9).astype(int) - 1, 0, rising.shape[1] - 1)
    values: Array = rising[np.arange(len(rising)), ranks].astype(float)
    return values
