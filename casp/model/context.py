"""What all blocks share between one fit and the next, and the baseline that a block makes with it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.lazy import lazy
from casp.model.baseline.cleaning import Cleaned
from casp.model.baseline.common import Common, Forecaster
from casp.model.baseline.effects import EffectPrior
from casp.model.baseline.eta import Baseline, Divided
from casp.model.baseline.families import Families
from casp.model.baseline.prototypes import Prototypes
from casp.model.catalogue import Catalogue, Trade
from casp.model.demand.block import Block, Rows, build_block
from casp.model.demand.reading import Demand, read_demand


@dataclass(frozen=True)
class Window:
    """The weeks that a fit reads, and those that it goes on to forecast."""

    catalogue: Catalogue
    weeks: range
    learnt: int  # how many of them had passed at the fit

    @lazy
    def trade(self) -> Trade:
        return Trade.of(self.catalogue.store_units[self.weeks.start : self.weeks.stop])

    def block(self, sales: Rows, plan: Rows | None = None, own_forecast: Rows | None = None) -> Block | None:
        """None if these products have no row in these weeks."""
        if not (within := (sales.week >= self.weeks.start) & (sales.week < self.weeks.stop)).any():
            return None
        drivers = [driver.name for driver in self.catalogue.drivers]
        return build_block(sales if within.all() else sales.select(within), self.weeks, drivers, plan, own_forecast)

    def demand(self, block: Block, usual_step: float | None) -> Demand:
        catalogue = self.catalogue
        return read_demand(
            block, self.trade.reported, catalogue.options.absent_rows, usual_step, catalogue.tuning.demand
        )

    def families(self, overview: Block, usual_step: float, effects: EffectPrior | None) -> Families:
        catalogue, fed = self.catalogue, np.any(self.trade.reported, axis=1, keepdims=True)
        demand = read_demand(overview, fed, catalogue.options.absent_rows, usual_step, catalogue.tuning.demand)
        cleaned = Cleaned.of(catalogue, overview, demand, effects, self.learnt)
        return Families.find(catalogue, self.trade, overview, demand, cleaned, self.learnt)


@dataclass(frozen=True)
class Context:
    window: Window
    families: Families
    forecaster: Forecaster
    of_families: Common

    @classmethod
    def of(
        cls,
        window: Window,
        families: Families,
        prototypes: Prototypes,
        ahead: int,
        last_origin: int | None = None,
    ) -> Self:
        """Forecasts reach `ahead` weeks. Those from `last_origin`, if there is one, can be explained."""
        patterns, tuning = window.catalogue.patterns(window.weeks), window.catalogue.tuning.series
        whiteners = prototypes.whiteners(patterns, window.learnt)
        forecaster = Forecaster(patterns, prototypes, whiteners, window.learnt, ahead, last_origin, tuning)
        return cls(window, families, forecaster, families.forecast(forecaster))

    def baseline(self, divided: Divided) -> Baseline:
        window = self.window
        return Baseline.of(window.catalogue, window.trade, divided, self.families, self.of_families, self.forecaster)
