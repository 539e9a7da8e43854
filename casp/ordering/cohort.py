"""Series that share a timetable, few enough for their paths of demand to stay in the processor's cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from casp.lazy import lazy
from casp.model.arrays import Array, Index
from casp.model.uncertainty.joint import JointDemand
from casp.ordering.shelf import Paths, Shelf
from casp.ordering.stock import Stock
from casp.ordering.terms import NEVER, Terms

_VALUES_AT_ONCE = 2**17  # series x paths
_LONGEST_SHELF_LIFE_SEEN = 32  # weeks: no path is longer


@dataclass(frozen=True)
class Cohort:
    """Amounts are in each series' own `scale`, so that the units of sales change nothing."""

    rows: Index
    scale: Array
    demand: JointDemand
    stock: Stock
    terms: Terms
    paths: Paths  # (weeks, series, paths)
    back_orders: bool

    @property
    def arrival(self) -> int:
        return int(self.terms.arrival[0])

    @property
    def lead_time(self) -> int:
        return int(self.terms.lead_time[0])

    @lazy
    def due(self) -> Paths:
        """(weeks, series, 1)"""
        return self.stock.due.T[:, :, None].astype(np.float32)

    def shelf(self) -> Shelf:
        life = int(self.terms.shelf_life[0])
        on_hand = self.stock.on_hand[:, None].astype(np.float32)
        return Shelf.holding(on_hand, life if life <= len(self.paths) + 1 else None, back_orders=self.back_orders)


def cohorts(
    demand: JointDemand, stock: Stock, terms: Terms, chosen: Index, weeks: Index, paths: Index, *, back_orders: bool
) -> Iterator[Cohort]:
    """Each of the `chosen` series once, with its own number of `paths` of its own number of `weeks`."""
    life = np.where(terms.shelf_life <= weeks + 1, terms.shelf_life, NEVER)
    traits = (terms.lead_time, terms.order_every, np.minimum(life, _LONGEST_SHELF_LIFE_SEEN), weeks, paths)
    kinds = np.ravel_multi_index(traits, [int(trait.max(initial=0)) + 1 for trait in traits])
    order = chosen[np.lexsort((demand.persistence[chosen], kinds[chosen]))]
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if len(order) else ():
        length, count = int(weeks[alike[0]]), int(paths[alike[0]])
        at_once = _VALUES_AT_ONCE // count
        for rows in np.split(alike, np.arange(at_once, len(alike), at_once)):
            step, mean = demand.step[rows], demand.mean[rows]
            typical = mean[:, :length].mean(axis=1)
            scale = np.where(step > 0, step, typical + (typical == 0))
            knots = demand.knots[rows, :length] / scale[:, None, None]
            scaled = JointDemand(knots, mean / scale[:, None], step / scale, demand.persistence[rows])
            held, agreed = stock.select(rows).in_units_of(scale), terms.select(rows).in_units_of(scale)
            yield Cohort(rows, scale, scaled, held, agreed, scaled.paths(length, count), back_orders)
