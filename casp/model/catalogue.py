"""What every block needs to know about the whole: the calendar, the stores, the products and the drivers."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from casp.lazy import lazy
from casp.model.arrays import Array, Index, Mask, delay, discounted, ratio
from casp.model.baseline.drivers import Driver
from casp.model.baseline.patterns import calendar_patterns, calendar_whitener
from casp.model.demand.block import Rows
from casp.model.demand.life_cycles import LifeCycles
from casp.model.hierarchy import Hierarchy
from casp.model.tuning import Tuning
from casp.options import Options

_SIZE_RETENTION = 0.95
_ODD_WEEK = 0.4  # in logs
_SIZE_PRIOR = 1.0  # weeks' worth of belief that a store is of the usual size


@dataclass(frozen=True)
class Catalogue:
    options: Options
    tuning: Tuning
    first_week: date
    weeks: int  # of sales
    stores: pl.Series
    products: pl.DataFrame  # product, category and department
    drivers: tuple[Driver, ...]
    hierarchy: Hierarchy
    life_cycles: LifeCycles
    store_units: Array  # (weeks and all that can be forecast, stores): of all products; NaN if the store sent no row

    def date(self, week: int) -> date:
        return self.first_week + timedelta(weeks=week)

    def rows(self, frame: pl.DataFrame, *columns: str) -> Rows:
        names = [*columns, *(driver.name for driver in self.drivers)]
        return Rows.of(frame, self.first_week, self.stores, self.products["product"], names)

    def categories(self, products: Index) -> list[str | None]:
        return self.products["category"].gather(products).to_list()

    def calendar(self, start: int, weeks: int) -> Array:
        return calendar_whitener(self.date(start), weeks, self.options.country, self.tuning.effects.calendar)

    def patterns(self, weeks: range) -> dict[str, Array]:
        seasons = "seasons" not in self.options.without
        return calendar_patterns(self.date(weeks.start), len(weeks), self.options.country, seasons=seasons)


@dataclass(frozen=True)
class Trade:
    """How the stores did over all products, as (weeks, stores) arrays, each week from itself and earlier ones."""

    reported: Mask
    size: Array  # beside the mean store
    surprise: Array  # the log of the week's sales over the store's size, less the middle store's

    @classmethod
    def of(cls, store_units: Array) -> "Trade":
        reported, units = ~np.isnan(store_units), np.nan_to_num(store_units)
        share = ratio(units, units.sum(axis=1, keepdims=True)) * reported.sum(axis=1, keepdims=True)
        size = (discounted(share, _SIZE_RETENTION) + _SIZE_PRIOR) / (
            discounted(reported, _SIZE_RETENTION) + _SIZE_PRIOR
        )
        logs, weeks = np.log(share + 0.01) * reported, discounted(reported, _SIZE_RETENTION)
        rough = ratio(discounted(logs, _SIZE_RETENTION), weeks)
        limited = np.clip(logs, rough - _ODD_WEEK, rough + _ODD_WEEK) * reported  # a mistyped week leaves no trace
        moves = (logs - delay(ratio(discounted(limited, _SIZE_RETENTION), weeks), 1)) * (delay(weeks, 1, 0) > 0)
        middle = np.sort(np.where(reported, moves, np.inf), axis=1)[
            np.arange(len(moves)), np.maximum(reported.sum(axis=1) - 1, 0) // 2
        ]
        return cls(reported, size, np.where(reported, moves - middle[:, None], 0).clip(-1, 1))

    @lazy
    def volume(self) -> Array:
        """(weeks,): the summed size of the stores that reported."""
        volume: Array = (delay(self.size, 1) * self.reported).sum(axis=1)
        return volume
