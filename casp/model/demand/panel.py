"""One product's sales and drivers as (weeks, stores) arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import Array, Index, Mask


@dataclass(frozen=True)
class Panel:
    """Every array runs on past the last week of sales, through the weeks to forecast. NaN is an absent row."""

    weeks: NDArray[np.datetime64]
    stores: Index  # positions in the job's list of stores
    units: Array
    drivers: Array  # (drivers, weeks, stores): what happened, then what is planned
    reported: Mask  # the store sent a row for any product
    out_of_stock: Mask
    closed: Mask  # by the plan
    own_forecast: Array | None
    shared_season: Array  # (weeks,): what the same weeks of earlier years did to all products, in logs

    def between(self, start: int, stop: int) -> Self:
        weeks = slice(start, stop)
        return replace(
            self,
            weeks=self.weeks[weeks],
            units=self.units[weeks],
            drivers=self.drivers[:, weeks],
            reported=self.reported[weeks],
            out_of_stock=self.out_of_stock[weeks],
            closed=self.closed[weeks],
            own_forecast=None if self.own_forecast is None else self.own_forecast[weeks],
            shared_season=self.shared_season[weeks],
        )
