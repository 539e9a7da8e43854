"""Everything that a run needs besides each product's own sales, checked once before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from casp import inputs
from casp.errors import InputError
from casp.model.arrays import Index, Mask
from casp.model.baseline.catalogue import Catalogue
from casp.model.baseline.patterns import public_holidays
from casp.model.hierarchy import STORE, UNASSIGNED, Hierarchy, chain_level
from casp.model.uncertainty.rules import DENSE_METHODS
from casp.options import Options
from casp.survey import Survey

MAX_WEEKS = 2600


@dataclass(frozen=True)
class Job:
    options: Options
    drivers: tuple[str, ...]
    first_week: date
    weeks: int  # of sales
    backtest_weeks: int | None
    store_units: pl.DataFrame  # level, unit and chain, for every store in order
    hierarchy: Hierarchy
    reported: Mask  # (weeks + reach, stores)
    catalogue: Catalogue
    plan: pl.DataFrame | None
    eta: pl.DataFrame | None
    stock: pl.DataFrame | None
    notes: tuple[str, ...]

    @classmethod
    def create(
        cls,
        options: Options,
        whole: Survey,
        *,
        stores: pl.DataFrame | None = None,
        drivers: Sequence[str] = (),
        plan: pl.DataFrame | None = None,
        eta: pl.DataFrame | None = None,
        weights: pl.DataFrame | None = None,
        stock: pl.DataFrame | None = None,
        backtest_weeks: int | None = None,
    ) -> Self:
        """Every column of `stores` but `store` is a level. `backtest_weeks` makes the job a backtest."""
        first_week, weeks = _calendar(whole.reports["week"], backtest_weeks)
        known = inputs.Known(
            whole.reports[STORE].unique().sort(),
            whole.products["product"].unique().sort(),
            first_week + timedelta(weeks=weeks - 1),
        )
        levels = known.levels(stores)
        chain = pl.col(level).fill_null(UNASSIGNED) if (level := chain_level(levels)) in levels else pl.lit(None)
        store_units = levels.select(level=pl.lit(STORE), unit=STORE, chain=chain.cast(pl.String))
        _check_options(options, known.products, store_units["chain"], whole, first_week)

        rows = weeks + max(options.horizon, options.lead_time)
        reported = np.zeros((rows, len(levels)), dtype=bool)
        reported[week_numbers(whole.reports, first_week), positions(whole.reports[STORE], known.stores)] = True
        means = np.full((1 + len(drivers), rows, len(known.products)), np.nan)
        cells = week_numbers(whole.products, first_week), positions(whole.products["product"], known.products)
        per_store = whole.products.select(pl.col("units") / pl.col("stores"), pl.col("^driver .*$"))
        means[:, cells[0], cells[1]] = per_store.to_numpy().T

        live = backtest_weeks is None
        return cls(
            options.model_copy(update={"methods": tuple(dict.fromkeys(options.methods))}),
            tuple(drivers),
            first_week,
            weeks,
            backtest_weeks,
            store_units,
            Hierarchy.build(levels, None if weights is None else known.weights(weights)),
            reported,
            Catalogue.learn(means[0], means[1:]),
            known.plan(plan, drivers) if plan is not None and live else None,
            None if eta is None else known.eta(eta),
            known.stock(stock) if stock is not None and live else None,
            (*known.notes, *_driver_notes(options, drivers, live=live, has_plan=plan is not None)),
        )

    @cached_property
    def units(self) -> pl.DataFrame:
        """The level, unit and chain of every store, and then of every unit above."""
        return pl.concat([self.store_units, self.hierarchy.labels], rechunk=True)

    @property
    def origin(self) -> date:
        """The last week of sales."""
        return self.first_week + timedelta(weeks=self.weeks - 1)

    @property
    def is_backtest(self) -> bool:
        return self.backtest_weeks is not None

    @property
    def reach(self) -> int:
        return max(self.options.horizon, self.options.lead_time)

    @property
    def origins(self) -> Index:
        """The weeks from which to forecast."""
        if self.backtest_weeks is None:
            return np.array([self.weeks - 1])
        return np.arange(max(self.weeks - self.backtest_weeks - self.reach, 0), self.weeks - 1)

    def wants(self, week: int) -> bool:
        """Whether a forecast that ends in this week is asked for."""
        return self.backtest_weeks is None or self.weeks - self.backtest_weeks <= week < self.weeks


def week_numbers(frame: pl.DataFrame, first_week: date) -> Index:
    days: Index = frame["week"].to_physical().to_numpy() - (first_week - date(1970, 1, 1)).days
    return days // 7


def positions(ids: pl.Series, known: pl.Series) -> Index:
    return ids.cast(pl.Enum(known)).to_physical().to_numpy().astype(np.intp)


def _calendar(dates: pl.Series, backtest_weeks: int | None) -> tuple[date, int]:
    if dates.is_empty():
        raise InputError("there are no sales to forecast from")
    distinct = dates.unique().sort()
    first, last = distinct[0], distinct[-1]
    inputs.check_weekday("sales", distinct, last)
    weeks = (last - first).days // 7 + 1
    if weeks > MAX_WEEKS:
        raise InputError(f"sales run from {first} to {last}, past the limit of {MAX_WEEKS} weeks: is a year mistyped?")
    if backtest_weeks is not None and not 0 < backtest_weeks < weeks:
        raise InputError(
            f"cannot backtest {backtest_weeks} weeks: the sales cover {weeks}, and a forecast needs one before it"
        )
    return first, weeks


def _check_options(options: Options, products: pl.Series, chains: pl.Series, whole: Survey, first_week: date) -> None:
    if options.country:
        public_holidays(options.country, range(first_week.year, first_week.year + 1))
    for override in options.overrides:
        for kind, name, names in (("product", override.product, products), ("chain", override.chain, chains)):
            if name is not None and name not in names:
                raise InputError(f"an override names the {kind} {name!r}, which has no sales")
    if dense := [method for method in options.methods if method in DENSE_METHODS]:
        from casp.covariance import MAX_DENSE_STORES

        if (stores := whole.products["stores"].to_numpy().max()) > MAX_DENSE_STORES:
            raise InputError(
                f"{' and '.join(dense)} must hold a stores x stores matrix, and so stop at {MAX_DENSE_STORES:,} "
                f"stores; a product here has {stores:,}. Use casp or naive-factor."
            )


def _driver_notes(options: Options, drivers: Sequence[str], *, live: bool, has_plan: bool) -> list[str]:
    if not drivers or "drivers" in options.without or (live and has_plan):
        return []
    if live:
        return ["No plan was given: regular prices are assumed, and the spread allows for promotions that may come."]
    if options.known_drivers:
        return [f"Drivers ({', '.join(drivers)}) were taken as known for the weeks being forecast."]
    return [f"Drivers ({', '.join(drivers)}) were taken as unknown: each forecast assumed regular prices."]
