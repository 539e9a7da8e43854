"""What the model hands to ordering and to the tables."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from casp.model.arrays import Array, Mask
from casp.model.uncertainty.joint import JointDemand

PAST_WEEKS = 60


@dataclass(frozen=True)
class Outlook:
    """One method's forecast from one origin, for a block of whole products.

    A series is a product in a store, or in a unit above stores. The stores' rows come first. A block has the same
    series at every origin, and `listed` says which of them get a forecast; the others' demand is 0.
    """

    method: str
    origin: date  # the last week of sales seen
    series: pl.DataFrame  # product, level, unit, and the chain that the unit is or is in
    above: sparse.csr_array  # (series above stores, store series): the weights of their sums
    listed: Mask  # (series,)
    demand: JointDemand  # (series, coming weeks)
    lift: Array  # (series, coming weeks): what the plan does to the mean, or what a large promotion would
    past: Array  # (series, PAST_WEEKS): sales up to the origin, odd weeks included; NaN where unknown
    actual: Array  # (series, coming weeks): in a backtest the sales that came, else or if unknown NaN
    # For the gate, in a live forecast: (store series, PAST_WEEKS).
    past_lift: Array | None = None  # the factor that the drivers explain
    past_trade: Array | None = None  # the store's sales of all products; NaN if it sent no row

    @property
    def stores(self) -> int:
        """How many of the series are stores'."""
        return int(self.above.shape[1])

    def with_store_means(self, mean: Array) -> Self:
        """With other (store series, coming weeks) means, which the units above add up."""
        change = self.above @ (mean - self.demand.mean[: self.stores])
        summed = np.where(change == 0, self.demand.mean[self.stores :], self.above @ mean)
        return replace(self, demand=self.demand.with_mean(np.concatenate([mean, summed])))
