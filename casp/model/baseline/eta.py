"""The structural forecast of a pair: its product's series, times its own level, times the drivers' lift."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.lazy import lazy
from casp.model.arrays import Array, Index, Mask, ratio
from casp.model.baseline.cleaning import Cleaned, to_factor
from casp.model.baseline.common import Common, Forecaster, LogSeries
from casp.model.baseline.effects import EffectPrior
from casp.model.baseline.families import Families
from casp.model.baseline.levels import Levels, filter_levels
from casp.model.catalogue import Catalogue, Trade
from casp.model.demand.block import Block
from casp.model.demand.reading import Demand

_BIAS_PRIOR = 2  # weeks' worth of belief that a user's own forecast is unbiased
_UNTRIED_VARIANCE = 0.2  # relative: how far a new product or store may be from its look-alike
_SMALL_LIFT = 0.1
_LAUNCH_VARIANCE = 0.1  # relative, after one week of sales; it soon fades
_LARGEST_VARIANCE = 0.5  # of a product's log series, as far as it raises the mean


@dataclass(frozen=True)
class Divided:
    """A block's demand, divided into lift, products' series and pairs' levels."""

    block: Block
    demand: Demand
    cleaned: Cleaned
    levels: Levels
    series: LogSeries
    learnt: int

    @classmethod
    def of(
        cls, catalogue: Catalogue, trade: Trade, block: Block, demand: Demand, prior: EffectPrior | None, learnt: int
    ) -> Self:
        cleaned = Cleaned.of(catalogue, block, demand, prior, learnt)
        size, tuning = trade.size[: len(block.units)].take(block.stores, axis=1), catalogue.tuning.levels
        levels = filter_levels(
            cleaned.units, cleaned.factor, size, demand.grain, demand.waiting, block.by_product, tuning
        )
        noise: Array | float = 0.0
        if cleaned.regressors is not None:
            noise = block.by_product.mean(cleaned.lift.promotion, ~np.isnan(cleaned.units)) ** 2
            noise = np.minimum(noise / (noise[:learnt].mean(axis=0) + _SMALL_LIFT**2), 25)
        return cls(block, demand, cleaned, levels, LogSeries.of(levels, noise), learnt)


@dataclass(frozen=True)
class Expected:
    """(origins, pairs) arrays about the week that lies `ahead` of each origin."""

    origins: Index
    ahead: int
    mean: Array
    lift: Array  # in logs, as assumed
    planned: Mask
    supplied: Mask  # the user's own forecast takes the place of the model's
    shared_variance: Array  # relative; the part that the product's stores share
    variance: Array


@dataclass(frozen=True)
class Baseline:
    divided: Divided
    common: Common
    family: Common  # of each product's family
    rivals: Array  # (weeks, products)
    trade: Trade
    first_day: int  # the ordinal of the first week's date
    is_untried: Mask  # (pairs,): its sales are a look-alike's

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        trade: Trade,
        divided: Divided,
        families: Families,
        of_families: Common,
        forecaster: Forecaster,
    ) -> Self:
        products = divided.block.products
        family = of_families.of(families.of_products(catalogue, products, divided.series.values[: divided.learnt]))
        common = forecaster.forecast(divided.series, product_keys(catalogue, products), family)
        first_day = catalogue.date(divided.block.start).toordinal()
        lives = catalogue.life_cycles
        is_untried = lives.products.is_untried[divided.block.product_of] | lives.stores.is_untried[divided.block.stores]
        return cls(divided, common, family, families.rivals_lift(catalogue, products), trade, first_day, is_untried)

    def expected(self, origins: Index, ahead: int, *, known_drivers: bool = True) -> Expected:
        """Without `known_drivers`, or where a week has none, prices are regular and promotions off."""
        levels, lifts, spread = self.divided.levels, self.divided.cleaned.lift, self.divided.block.by_product.spread
        lift, planned = lifts.total[origins + ahead], lifts.planned[origins + ahead]
        factor = self.divided.cleaned.factor[origins + ahead]
        if self.divided.cleaned.regressors is not None and not (known_drivers and planned.all()):
            planned = planned & known_drivers
            cells = np.flatnonzero(~planned)
            assumed = lifts.unplanned(origins, ahead, after_plan=known_drivers).take(cells)
            lift.put(cells, assumed)
            factor.put(cells, to_factor(assumed))
        shared = np.minimum(self.common.variance[ahead - 1, origins], _LARGEST_VARIANCE)
        mean = spread(np.exp(self.common.forecast[ahead - 1, origins] + shared / 2)) * levels.level[origins] * factor
        shared += _LAUNCH_VARIANCE / self._weeks_sold[origins] ** 2
        shared, supplied = lifts.variance[origins + ahead] * planned + spread(shared), np.zeros(mean.shape, dtype=bool)
        if (own := self.divided.block.own_forecast) is not None:
            supplied = ~np.isnan(own[origins + ahead])
            corrected = np.maximum(own[origins + ahead], 0) * spread(self._own_bias[origins])
            mean = np.where(supplied, np.maximum(corrected, 0.01 * mean), mean)
        shared += _UNTRIED_VARIANCE * self.is_untried
        relative = levels.dispersion[origins] + shared + levels.level_variance[origins]
        variance = (self.divided.demand.grain[origins] + relative * mean) * mean
        return Expected(origins, ahead, mean, lift, planned | supplied, supplied, shared, variance)

    @lazy
    def _weeks_sold(self) -> Array:
        return np.maximum(np.cumsum(self.divided.levels.precision > 0, axis=0), 1.0)

    @lazy
    def _own_bias(self) -> Array:
        """(weeks, products): sales over the user's own forecasts of them so far; nearer 1 while those are few."""
        units, own, products = (
            self.divided.cleaned.units,
            self.divided.block.own_forecast,
            self.divided.block.by_product,
        )
        assert own is not None
        both = ~np.isnan(units + own)
        came, said = (np.cumsum(products.sum(np.where(both, np.maximum(v, 0), 0)), axis=0) for v in (units, own))
        weeks = np.cumsum(products.max(both), axis=0)
        bias: Array = np.where(came * said > 0, ratio(came, said), 1) ** (weeks / (weeks + _BIAS_PRIOR))
        return bias

    @lazy
    def past(self) -> Expected:
        """The one-week forecast from every week but the last."""
        return self.expected(np.arange(len(self.divided.block.units) - 1), 1)


def product_keys(catalogue: Catalogue, products: Index) -> list[str]:
    return [f"product {product}" for product in catalogue.products["product"].gather(products)]
