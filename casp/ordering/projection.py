"""Stock in each week of the lead time, and the chance of running out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array
from casp.model.uncertainty.joint import JointDemand
from casp.ordering.cohort import cohorts
from casp.ordering.policy import FEWEST_PATHS
from casp.ordering.shelf import ROUNDING
from casp.ordering.stock import Stock
from casp.ordering.terms import Terms

_LOW, _HIGH = int(0.05 * FEWEST_PATHS), int(0.95 * FEWEST_PATHS)


@dataclass(frozen=True)
class Projection:
    weekly: dict[str, Array]  # (series, weeks), NaN past a series' lead time: columns of `projected_stock`
    before_arrival: dict[str, Array]  # (series,): columns of `orders`

    @classmethod
    def of(cls, demand: JointDemand, stock: Stock, terms: Terms, *, back_orders: bool) -> Self:
        """`stock` has this order among its deliveries."""
        series = len(stock.on_hand)
        weekly, before = np.full((5, series, terms.lead_time.max(initial=0)), np.nan), np.full((3, series), np.nan)
        known, paths = np.flatnonzero(~np.isnan(stock.on_hand)), np.full(series, FEWEST_PATHS)
        for cohort in cohorts(demand, stock, terms, known, terms.lead_time, paths, back_orders=back_orders):
            rows, scale, shelf = cohort.rows, cohort.scale, cohort.shelf()
            missed = np.zeros_like(cohort.paths[0])
            for week, (due, sales) in enumerate(zip(cohort.due, cohort.paths, strict=False)):
                if week == cohort.arrival:
                    means = (missed.mean(axis=1) * scale, shelf.on_hand.mean(axis=1) * scale)
                    before[:, rows] = (missed > ROUNDING).mean(axis=1), *means
                short = np.minimum(shelf.trade(due, sales)[0], sales)
                missed += short
                left = np.sort(shelf.on_hand, axis=1)
                amounts = left.mean(axis=1), left[:, _LOW], left[:, _HIGH], short.mean(axis=1)
                weekly[:, rows, week] = *(amount * scale for amount in amounts), (short > ROUNDING).mean(axis=1)
        return cls(
            dict(zip(("stock", "low", "high", "units_short", "run_out_chance"), weekly, strict=True)),
            dict(zip(("run_out_chance", "units_short", "stock_at_arrival"), before, strict=True)),
        )
