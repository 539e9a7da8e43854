"""Families of products, whose shared series a product can borrow: the catalogue, its categories, or lines alike.

They are found from the overview, a block in which each product is summed over its stores.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Groups, Index, discounted, ratio
from casp.model.baseline.cleaning import Cleaned
from casp.model.baseline.common import Common, Forecaster, LogSeries, swings
from casp.model.baseline.levels import filter_levels
from casp.model.catalogue import Catalogue, Trade
from casp.model.demand.block import Block
from casp.model.demand.reading import Demand

WHOLE = "catalogue"
_PRODUCTS_IN_A_CATALOGUE, _PRODUCTS_IN_A_FAMILY = 4, 2
_MOST_KINDS = 8
_ALIKE = 0.7  # the correlation of two series' smoothed swings from which they are of a kind
_WEEKS_TO_BE_ALIKE = 20
_LIKENESS_RETENTION = 0.5


def _master_families(catalogue: Catalogue, products: Index) -> list[tuple[str | None, str | None]]:
    rows = catalogue.products[products]
    return [
        (category and f"category {category}", department and f"department {department}")
        for category, department in zip(rows["category"], rows["department"], strict=True)
    ]


@dataclass(frozen=True)
class Families:
    names: list[str]  # the first is the whole catalogue
    series: LogSeries
    members: Index  # the overview's products, as positions in the catalogue
    promotions: Array  # (weeks, members): each one's lift over its usual one, times its share of its rivals' sales
    rivals: list[str]  # for each member, the family in which it competes

    @classmethod
    def find(
        cls, catalogue: Catalogue, trade: Trade, overview: Block, demand: Demand, cleaned: Cleaned, learnt: int
    ) -> Self:
        weeks, count = overview.units.shape
        exposure = cleaned.factor * np.maximum(trade.volume[:weeks, None], 1e-3)
        sales = np.nansum(cleaned.units[:learnt], axis=0)
        size = ratio(sales, (exposure * ~np.isnan(cleaned.units))[:learnt].sum(axis=0))
        size = np.where(size > 0, size / (size.max() or 1), 1e-3)

        def series_of(members: list[Index]) -> LogSeries:
            columns = np.concatenate([np.empty(0, dtype=np.intp), *members])
            if not len(columns):
                return LogSeries(*np.zeros((3, weeks, 0)))
            groups = Groups(np.repeat(np.arange(len(members)), [len(chosen) for chosen in members]))
            units, grain = cleaned.units.take(columns, axis=1), demand.grain.take(columns, axis=1)
            sizes, nothing = np.broadcast_to(size[columns], units.shape), np.zeros(units.shape, dtype=bool)
            return LogSeries.of(
                filter_levels(
                    units, exposure.take(columns, axis=1), sizes, grain, nothing, groups, catalogue.tuning.levels
                )
            )

        listed = _master_families(catalogue, overview.products)
        members = {WHOLE: np.arange(count)} if count >= _PRODUCTS_IN_A_CATALOGUE else {}
        named = defaultdict(list)
        for product, names in enumerate(listed):
            for name in filter(None, names):
                named[name].append(product)
        members |= {name: np.array(own) for name, own in named.items() if len(own) >= _PRODUCTS_IN_A_FAMILY}
        loose = np.flatnonzero([not any(names) for names in listed])
        logs = np.log((cleaned.units + demand.grain) / exposure)[:learnt, loose]
        members |= {f"kind {number}": loose[kind] for number, kind in enumerate(_kinds(logs, count))}

        rivals = [next((name for name in names if name in members), WHOLE) for names in listed]
        promotion = cleaned.lift.promotion * cleaned.lift.planned
        usual = ratio(promotion[:learnt].sum(axis=0), cleaned.lift.planned[:learnt].sum(axis=0))
        family = np.unique(rivals, return_inverse=True)[1]
        share = ratio(sales, np.bincount(family, sales)[family])
        promotions = (promotion - usual) * cleaned.lift.planned * share
        return cls(list(members), series_of(list(members.values())), overview.products, promotions, rivals)

    def forecast(self, forecaster: Forecaster) -> Common:
        weeks, ahead = len(self.series.values), forecaster.ahead
        common = Common(*(np.zeros((*shape, 0)) for shape in ((weeks,), (ahead, weeks), (ahead, weeks), (ahead,))))
        is_whole = np.array([name == WHOLE for name in self.names], dtype=bool)
        for chosen in (np.flatnonzero(is_whole), np.flatnonzero(~is_whole)):
            if len(chosen):
                series = self.series.select(chosen)
                parent = common.of(np.full(len(chosen), common.values.shape[1] - 1))
                added = forecaster.forecast(series, [self.names[family] for family in chosen], parent)
                common = Common(
                    *(np.concatenate(pair, axis=-1) for pair in zip(_parts(common), _parts(added), strict=True))
                )
        return common

    def of_products(self, catalogue: Catalogue, products: Index, values: Array) -> Index:
        """Each product's family, or -1: by the master, or else by how its (weeks, products) log series behaves."""
        places = {name: place for place, name in enumerate(self.names)}
        listed = _master_families(catalogue, products)
        family = np.array([next((places[n] for n in (*names, WHOLE) if n in places), -1) for names in listed])
        kinds = np.flatnonzero([name.startswith("kind ") for name in self.names])
        if len(kinds):
            likeness = _likeness(values, self.series.values[: len(values), kinds])
            alike = (likeness.max(axis=1) > _ALIKE) & [not any(names) for names in listed]
            family[alike] = kinds[likeness.argmax(axis=1)][alike]
        return family

    def rivals_lift(self, catalogue: Catalogue, products: Index) -> Array:
        """(weeks, products): how much more than usual the other products of its family are promoted."""
        names, family = np.unique(self.rivals, return_inverse=True)
        places = {str(name): place for place, name in enumerate(names)}
        summed = self.promotions @ (family[:, None] == np.arange(len(names) + 1))
        listed = _master_families(catalogue, products)
        lift: Array = summed[:, [next((places[n] for n in (*own, WHOLE) if n in places), -1) for own in listed]]
        _, ours, members = np.intersect1d(products, self.members, return_indices=True)
        lift[:, ours] -= self.promotions[:, members]
        return lift


def _parts(common: Common) -> tuple[Array, ...]:
    return common.values, common.forecast, common.variance, common.season


def _likeness(values: Array, others: Array) -> Array:
    """(series, others): the correlation of smoothed swings, over the weeks that each of the first has."""
    seen = ~np.isnan(values)
    own, other = discounted(swings(values), _LIKENESS_RETENTION) * seen, discounted(swings(others), _LIKENESS_RETENTION)
    likeness = ratio(own.T @ other, np.sqrt((own**2).sum(axis=0)[:, None] * (seen.T @ other**2)))
    return np.where((seen.sum(axis=0) >= _WEEKS_TO_BE_ALIKE)[:, None], likeness, 0.0)


def _kinds(logs: Array, products: int) -> list[Index]:
    """Sets of series that swing together, the largest first. One that is most of the catalogue is no kind apart."""
    likeness = _likeness(logs, logs)
    alike = (np.minimum(likeness, likeness.T) > _ALIKE) & (logs.shape[1] > 0)
    kinds: list[Index] = []
    while len(kinds) < _MOST_KINDS and alike.sum(axis=1).max(initial=0) >= _PRODUCTS_IN_A_FAMILY:
        kind = np.flatnonzero(alike[alike.sum(axis=1).argmax()])
        alike[kind], alike[:, kind] = False, False
        if len(kind) < 0.9 * products:
            kinds.append(kind)
    return kinds
