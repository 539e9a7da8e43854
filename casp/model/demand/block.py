"""The sales and drivers of some products, as (weeks, pairs) arrays. A pair is a product in a store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from casp.lazy import lazy
from casp.model.arrays import Array, Groups, Index, Mask, carry_forward


@dataclass(frozen=True)
class Block:
    """Every array runs on past the last week of sales, through the weeks to forecast. NaN is an absent row."""

    start: int  # the first row's week, counted from the catalogue's first
    products: Index  # (products,): positions in the catalogue
    stores: Index  # (pairs,): positions in the catalogue
    by_product: Groups
    units: Array
    drivers: Array  # (drivers, weeks, pairs): what happened, then what is planned
    out_of_stock: Mask
    closed: Mask  # by the plan
    store_closed: Mask  # by a row of the plan that names no product
    own_forecast: Array | None

    @lazy
    def product_of(self) -> Index:
        """(pairs,): positions in the catalogue."""
        return self.products[self.by_product.of]

    def between(self, weeks: range) -> "Block":
        rows = slice(weeks.start - self.start, weeks.stop - self.start)
        grids = {name: getattr(self, name)[rows] for name in ("units", "out_of_stock", "closed", "store_closed")}
        own = None if self.own_forecast is None else self.own_forecast[rows]
        return replace(self, start=weeks.start, drivers=self.drivers[:, rows], own_forecast=own, **grids)


@dataclass(frozen=True)
class Rows:
    """A frame's rows as arrays, with weeks, stores and products as positions; -1 is every store, or every product."""

    week: Index
    store: Index
    product: Index
    values: dict[str, NDArray[np.float64]]

    @classmethod
    def of(
        cls, frame: pl.DataFrame, first_week: date, stores: pl.Series, products: pl.Series, columns: Sequence[str]
    ) -> "Rows":
        return cls(
            week_numbers(frame["week"], first_week),
            positions(frame["store"], stores),
            positions(frame["product"], products),
            {name: frame[name].cast(pl.Float64).to_numpy() for name in columns if name in frame},
        )

    def select(self, chosen: Mask | Index | slice) -> "Rows":
        chosen = np.flatnonzero(chosen) if isinstance(chosen, np.ndarray) and chosen.dtype == bool else chosen
        values = {name: column[chosen] for name, column in self.values.items()}
        return Rows(self.week[chosen], self.store[chosen], self.product[chosen], values)


def week_numbers(weeks: pl.Series, first_week: date) -> Index:
    days: Index = weeks.to_physical().to_numpy() - (first_week - date(1970, 1, 1)).days
    return days // 7


def positions(ids: pl.Series, known: pl.Series) -> Index:
    """Where each id stands among the `known`; -1 for a null."""
    codes = ids if isinstance(ids.dtype, pl.Enum) else ids.cast(pl.String).cast(pl.Enum(known))
    assert isinstance(codes.dtype, pl.Enum)
    places = codes.dtype.categories.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1)
    numbers = codes.to_physical().cast(pl.Int64).fill_null(-1) if codes.has_nulls() else codes.to_physical()
    found: Index = np.append(places.to_numpy(), -1).take(numbers.to_numpy())
    return found


def build_block(
    sales: Rows, weeks: range, drivers: Sequence[str], plan: Rows | None = None, own_forecast: Rows | None = None
) -> Block:
    """`sales` holds whole products, and only rows within `weeks`."""
    first, width = sales.product.min(), sales.store.max() + 1
    keys = (sales.product - first).astype(np.intp) * width + sales.store
    pairs, column = _numbered(keys)
    products, product_of = np.unique(pairs // width + first, return_inverse=True)
    shape = len(weeks), len(pairs)
    cells = (sales.week - weeks.start).astype(np.intp) * len(pairs) + column
    grids = np.full((1 + len(drivers), *shape), np.nan)
    for grid, name in zip(grids, ("units", *drivers), strict=True):
        grid.ravel()[cells] = sales.values[name]
    out_of_stock, closed, store_closed = np.zeros((3, *shape), dtype=bool)
    if "out_of_stock" in sales.values:
        out_of_stock.ravel()[cells] = sales.values["out_of_stock"] > 0
    ids = pairs // width + first, pairs % width
    own = None
    if plan is not None:
        for rows, weeks_of, columns in _matches(plan, *ids):
            for grid, name in zip(grids[1:], drivers, strict=True):
                _write(grid, weeks_of - weeks.start, columns, plan.values[name][rows])
            closures = _closures(shape, weeks_of - weeks.start, columns, plan.values["closed"][rows])
            closed |= closures
            store_closed |= closures & (plan.product[rows] < 0).all()
    if own_forecast is not None:
        own = np.full(shape, np.nan)
        for rows, weeks_of, columns in _matches(own_forecast, *ids):
            _write(own, weeks_of - weeks.start, columns, own_forecast.values["forecast"][rows])
    return Block(
        weeks.start, products, ids[1], Groups(product_of), grids[0], grids[1:], out_of_stock, closed, store_closed, own
    )


def _numbered(keys: Index) -> tuple[Index, Index]:
    """The distinct keys in order, and each key's place among them; far quicker than a sort."""
    present = np.zeros(keys.max() + 1, dtype=bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def _matches(rows: Rows, products: Index, stores: Index) -> list[tuple[Index, Index, Index]]:
    """The rows, weeks and pairs that each kind of row covers, from the most general kind to the most particular."""
    found, width = [], max(stores.max(), rows.store.max(initial=0)) + 1
    for names_product, names_store in ((False, False), (False, True), (True, False), (True, True)):
        chosen = np.flatnonzero(((rows.product >= 0) == names_product) & ((rows.store >= 0) == names_store))
        wanted = rows.product[chosen].astype(np.intp) * width * names_product + rows.store[chosen] * names_store
        keys = products * width * names_product + stores * names_store
        order = np.argsort(keys, kind="stable")
        low, high = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
        within = np.arange((high - low).sum()) - np.repeat(np.cumsum(high - low) - (high - low), high - low)
        repeated = np.repeat(chosen, high - low)
        found.append((repeated, rows.week[repeated], order[np.repeat(low, high - low) + within]))
    return found


def _write(grid: Array, weeks: Index, columns: Index, values: Array) -> None:
    kept = ~np.isnan(values) & (weeks >= 0) & (weeks < len(grid))
    grid[weeks[kept], columns[kept]] = values[kept]


def _closures(shape: tuple[int, int], weeks: Index, columns: Index, values: Array) -> Mask:
    """A closure lasts until a row of the same kind ends it: one for a whole product cannot reopen a store."""
    if not (values > 0).any():
        return np.zeros(shape, dtype=bool)
    marks, order = np.full(shape, np.nan), np.argsort(weeks, kind="stable")
    _write(marks, np.maximum(weeks[order], 0), columns[order], values[order])
    return carry_forward(marks) > 0
