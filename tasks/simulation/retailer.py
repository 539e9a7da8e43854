"""A simulated retailer, for the demo, the tests and the benchmarks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from casp.options import MAX_HORIZON

Floats = NDArray[np.float64]

DRIVERS = ("price", "display")
_NAMES = ("Coffee", "Ice cream", "Orange juice", "Soup")
_LAUNCH, _SEASONAL = 4, 5
_LONG_TAIL_NAMES = (*_NAMES, "Cold brew", "Mince pies")
_LAUNCH_WEEKS = 4
_SHARE_CARRIED = 1 / 3
# The first products' categories, with their departments. A large catalogue has further aisles.
_CATEGORIES = (("Drinks", "Grocery"), ("Desserts", "Frozen"), ("Drinks", "Grocery"), ("Tins", "Grocery"))
_PRODUCTS_IN_AN_AISLE = 100
_REGIONS = ("North", "East", "South", "West")
_FACTORS = 8
_STORES, _PROMOTIONS, _DEMAND, _STOCK, _RANGE = range(5)


@dataclass(frozen=True)
class Retailer:
    """Stores of very different sizes that share shocks, seasons and their chain's promotions.

    Some stores open late, close for good or shut for a refit, and a few weeks are missing from the feed.
    A product's sales depend on the seed and its own number, not on how many products there are.

    With `long_tail`, the fifth product was launched four weeks ago and the sixth sells only before Christmas. The later
    ones are mostly slow sellers, each in a third of the stores. A week without a sale then has no row.
    """

    stores: int = 1200
    chains: int = 30
    products: int = 4
    weeks: int = 156
    seed: int = 0
    last_week: date = date(2025, 12, 27)
    long_tail: bool = False

    def store_table(self) -> pl.DataFrame:
        """One row per store: store, chain, region."""
        return pl.DataFrame(
            {
                "store": self._ids,
                "chain": [f"Chain {chain + 1:02}" for chain in self._chain],
                "region": [_REGIONS[chain % len(_REGIONS)] for chain in self._chain],
            }
        )

    def product_table(self) -> pl.DataFrame:
        """One row per product: product, category, department, supplier, cost, price, start_date."""
        rows = []
        for product in range(self.products):
            category, department = _CATEGORIES[product % len(_CATEGORIES)]
            if aisle := product // _PRODUCTS_IN_AN_AISLE:
                category = f"{category} {aisle + 1}"
            price = round(self._random(_PROMOTIONS, product).uniform(2, 7), 2)
            start = self._dates[self._first_week(product)].item() if self._first_week(product) else None
            supplier = f"Supplier {product % 3 + 1}"
            rows.append((self._name(product), category, department, supplier, round(0.6 * price, 2), price, start))
        texts = dict.fromkeys(("product", "category", "department", "supplier"), pl.String)
        return pl.DataFrame(rows, [*texts.items(), "cost", "price", ("start_date", pl.Date)], orient="row")

    def sales(self) -> pl.DataFrame:
        """Every product's sales in one frame: week, store, product, units, price, display."""
        return pl.concat(self.sales_by_product())

    def sales_by_product(self) -> Iterator[pl.DataFrame]:
        """The rows of `sales`, one product at a time."""
        for product in range(self.products):
            price, display = self._promotions(product)
            columns = {"units": self._units(product, price, display), "price": price, "display": display}
            yield self._long(product, self._reporting & ((columns["units"] > 0) | (not self.long_tail)), columns)

    def plan(self, weeks: int = MAX_HORIZON) -> pl.DataFrame:
        """The price and display of the coming weeks, for the stores still trading."""
        coming = np.zeros((self.weeks + weeks, self.stores), dtype=bool)
        coming[self.weeks :] = self._trading
        return pl.concat(
            self._long(
                product, coming & self._carried(product), dict(zip(DRIVERS, self._promotions(product), strict=True))
            )
            for product in range(self.products)
        )

    def stock(self) -> pl.DataFrame:
        """One row per trading store and product: on_hand, on_order, case_size."""
        parts = []
        for product in range(self.products):
            random = self._random(_STOCK, product)
            recent = self._units(product, *self._promotions(product))[-_LAUNCH_WEEKS if self.long_tail else -8 :]
            held = 1.6 * recent.mean(axis=0) + 2 if self.long_tail else 0.6 * np.median(recent, axis=0)
            case_size = 1 if self._is_in_tail(product) else int(random.choice([6, 12, 24]))
            part = pl.DataFrame({"store": self._ids}).with_columns(
                product=pl.lit(self._name(product)),
                on_hand=random.poisson(held),
                on_order=case_size * random.binomial(1, 0.2, self.stores),
                case_size=case_size,
            )
            parts.append(part.filter(self._trading & self._carried(product)))
        return pl.concat(parts)

    def _name(self, product: int) -> str:
        names = _LONG_TAIL_NAMES if self.long_tail else _NAMES
        return names[product] if product < len(names) else f"Product {product + 1:04}"

    def _is_in_tail(self, product: int) -> bool:
        return self.long_tail and product >= len(_LONG_TAIL_NAMES)

    def _first_week(self, product: int) -> int:
        return max(self.weeks - _LAUNCH_WEEKS, 0) if self.long_tail and product == _LAUNCH else 0

    def _carried(self, product: int) -> NDArray[np.bool_]:
        """Whether each store sells the product."""
        if not self._is_in_tail(product):
            return np.ones(self.stores, dtype=bool)
        return self._random(_RANGE, product).permutation(self.stores) < self.stores * _SHARE_CARRIED

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @cached_property
    def _ids(self) -> pl.Series:
        return pl.Series([f"S{store + 1:04}" for store in range(self.stores)])

    @cached_property
    def _dates(self) -> NDArray[np.datetime64]:
        return np.datetime64(self.last_week) + 7 * np.arange(1 - self.weeks, MAX_HORIZON + 1)

    @cached_property
    def _chain(self) -> NDArray[np.int64]:
        random = self._random(_STORES, 0)
        shares = random.dirichlet(np.full(self.chains, 3.0))
        others = random.choice(self.chains, self.stores, p=shares)
        return np.sort(np.concatenate([np.arange(self.chains), others])[: self.stores])

    @cached_property
    def _log_size(self) -> Floats:
        random = self._random(_STORES, 1)
        return random.normal(0, 0.3, self.chains)[self._chain] + random.normal(0, 0.5, self.stores)

    @cached_property
    def _loadings(self) -> Floats:
        """Factors x stores. The first factor moves every store; the others move chains unevenly."""
        random = self._random(_STORES, 2)
        loadings = random.normal(0, 0.03, (_FACTORS, self.chains))[:, self._chain]
        loadings[0] = 0.05
        return loadings + random.normal(0, 0.015, (_FACTORS, self.stores))

    @cached_property
    def _reporting(self) -> NDArray[np.bool_]:
        """Weeks x stores: whether the feed has the store's sales."""
        random = self._random(_STORES, 3)
        week = np.arange(self.weeks)[:, None]
        opens, closes, refit = random.integers(1, max(self.weeks, 2), (3, self.stores))
        fate = random.random(self.stores)
        away = (
            ((fate < 0.05) & (week < opens))
            | ((fate > 0.98) & (week >= closes))
            | ((abs(fate - 0.5) < 0.02) & (week >= refit) & (week < refit + 6))
        )
        return np.asarray(~away & (random.random(away.shape) > 0.004))

    @cached_property
    def _trading(self) -> NDArray[np.bool_]:
        return np.asarray(self._reporting[-2:].any(axis=0))

    def _promotions(self, product: int) -> tuple[Floats, Floats]:
        """Price and display, past and coming weeks x stores. A chain promotes in all its stores at once."""
        random = self._random(_PROMOTIONS, product)
        shape = (len(self._dates), self.chains)
        regular = random.uniform(2, 7) * random.uniform(0.93, 1.07, self.chains)
        promoted = random.random(shape) < 0.12
        price = np.round(regular * (1 - promoted * random.choice([0.1, 0.2, 0.3], shape)), 2)
        display = (promoted & (random.random(shape) < 0.5)).astype(float)
        return price[:, self._chain], display[:, self._chain]

    def _units(self, product: int, price: Floats, display: Floats) -> Floats:
        random = self._random(_DEMAND, product)
        dates = self._dates[: self.weeks]
        year = (dates - dates.astype("datetime64[Y]")).astype(float)[:, None] / 365
        season = random.uniform(0.05, 0.3) * np.cos(2 * np.pi * (year - 0.55 * (product % 2)))
        christmas = random.uniform(0.1, 0.5) * np.exp(-(((year - 0.97) / 0.025) ** 2))
        discount = np.log(price.max(axis=0) / price[: self.weeks])
        promotion = random.normal(random.uniform(1.5, 2.5), 0.2, self.stores) * discount + 0.25 * display[: self.weeks]
        promotion[1:] -= 0.25 * discount[:-1]  # Shoppers stocked up the week before.
        shocks = random.normal(size=(self.weeks, _FACTORS))
        for week in range(1, self.weeks):
            shocks[week] = 0.6 * shocks[week - 1] + 0.8 * shocks[week]
        size = random.normal(0, 1.3) if self._is_in_tail(product) else random.normal(3.6, 0.5)
        level = size + self._log_size + random.normal(0, 0.25, self.stores)
        trend = np.linspace(-1, 1, self.weeks)[:, None] * random.normal(0.02, 0.08, self.stores)
        noise = random.normal(0, 0.08, (self.weeks, self.stores))
        rate = np.exp(level + trend + season + christmas + promotion + shocks @ self._loadings + noise)
        rate[: self._first_week(product)] = 0
        if self.long_tail and product == _SEASONAL:
            rate *= year > 0.85
        return np.asarray(random.poisson(rate * self._carried(product)), dtype=float)

    def _long(self, product: int, kept: NDArray[np.bool_], columns: dict[str, Floats]) -> pl.DataFrame:
        week, store = np.nonzero(kept)
        return pl.DataFrame({"week": self._dates[week], "store": self._ids.gather(store)}).with_columns(
            product=pl.lit(self._name(product)), **{name: values[week, store] for name, values in columns.items()}
        )
