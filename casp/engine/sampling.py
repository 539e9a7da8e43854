"""Which products each fit learns from. The choice rests only on their names and on sales up to the fit."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from casp.engine.driver_columns import DriverColumns
from casp.model.arrays import Array, Index
from casp.model.catalogue import Catalogue
from casp.model.demand.block import Rows
from casp.model.schedule import weeks_learnt

_SAMPLE_PAIRS, _SAMPLE_PRODUCTS = 4000, 300
_OF_A_CATEGORY, _OF_NO_CATEGORY = 20, 300  # products that stand for the others in the overview
_OF_ALL_CATEGORIES, _FEWEST_OF_A_CATEGORY = 3000, 5
_RECENT_WEEKS = 52


def _luck(names: pl.Series) -> Array:
    """A fixed exponential draw for each name."""
    hashes = np.array([zlib.crc32(name.encode()) * 2654435761 % 2**32 for name in names], dtype=float)
    luck: Array = -np.log((hashes + 1) / (2**32 + 1))
    return luck


def thinned(sales: Rows, stores: pl.DataFrame) -> Rows:
    """With no product in more stores than a whole sample has pairs. `stores` has each one's `unit` and `chain`.

    Chains are drawn whole, as their sums are learnt from too.
    """
    if len(stores) <= _SAMPLE_PAIRS or not len(sales.store):
        return sales
    order = np.lexsort((_luck(stores["unit"]), _luck(stores["chain"].fill_null(""))))
    products, product = np.unique(sales.product, return_inverse=True)
    kept = np.zeros((len(products), len(stores)), dtype=bool)
    kept[product, sales.store] = True
    kept[:, order] &= np.cumsum(kept[:, order], axis=1) <= _SAMPLE_PAIRS
    return sales.select(kept[product, sales.store])


@dataclass(frozen=True)
class Overview:
    """Products summed over their stores, as if all were one store."""

    sales: Rows
    plan: Rows | None
    members: dict[int, Index]  # by fit: the products that stand for their families
    samples: dict[int, Index]  # by fit: the products whose stores are learnt from

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        columns: DriverColumns,
        by_product: pl.DataFrame,
        fits: list[int],
        plan: pl.DataFrame | None,
    ) -> Self:
        names = catalogue.products["product"]
        product, week = by_product["place"].to_numpy(), by_product["number"].to_numpy()
        units, stores = by_product["units"].to_numpy(), by_product["stores"].to_numpy()
        luck = _luck(names)
        members, samples = {}, {}
        for fit in fits:
            seen = (week <= fit) & (week > fit - weeks_learnt(catalogue.options))
            sales = np.bincount(
                product[seen], units[seen] * np.where(week[seen] > fit - _RECENT_WEEKS, 1, 0.01), len(names)
            )
            pairs = np.zeros(len(names), dtype=np.intp)
            np.maximum.at(pairs, product[seen], stores[seen].astype(np.intp))
            # A draw without replacement, in which a better seller has the better chance.
            order = np.argsort(luck / np.sqrt(sales / (sales.sum() or 1) + 1e-12))
            order = order[pairs[order] > 0]
            samples[fit] = np.sort(order[np.cumsum(pairs[order]) - pairs[order] < _SAMPLE_PAIRS][:_SAMPLE_PRODUCTS])
            family = pl.coalesce("category", "department")
            families = catalogue.products[order].select(family.n_unique()).item()
            of_each = min(max(_OF_ALL_CATEGORIES // max(families, 1), _FEWEST_OF_A_CATEGORY), _OF_A_CATEGORY)
            most = pl.when(family.is_null()).then(_OF_NO_CATEGORY).otherwise(of_each)
            kept = catalogue.products[order].select(pl.int_range(pl.len()).over(family) < most).to_series().to_numpy()
            members[fit] = np.sort(order[kept])

        def as_one_store(rows: pl.DataFrame, *more: str) -> Rows:
            return catalogue.rows(rows.with_columns(store=pl.lit(catalogue.stores[0])), *more)

        chosen = by_product.filter(np.isin(product, np.concatenate(list(members.values()))))
        planned = None
        if plan is not None:
            means = (
                columns.with_flags(plan, blank=None)
                .group_by("week", "product")
                .agg(pl.col(d.name).mean() for d in catalogue.drivers)
            )
            planned = as_one_store(means.with_columns(closed=None), "closed")
        return cls(as_one_store(columns.means(chosen), "units"), planned, members, samples)
