"""Everything that a run needs besides each product's own sales, checked once before any work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

import numpy as np
import polars as pl

from casp.engine.driver_columns import DriverColumns
from casp.engine.sampling import Overview
from casp.errors import InputError
from casp.inputs.checked import Inputs, Sold
from casp.inputs.columns import check_weekday
from casp.inputs.files import FILES, RunKind
from casp.lazy import lazy
from casp.model.arrays import Index
from casp.model.baseline.patterns import public_holidays
from casp.model.catalogue import Catalogue
from casp.model.demand.block import positions, week_numbers
from casp.model.demand.life_cycles import LifeCycles
from casp.model.hierarchy import STORE, UNASSIGNED, Hierarchy, chain_level
from casp.model.methods import METHODS
from casp.model.schedule import last_fits, weeks_needed
from casp.model.tuning import Tuning
from casp.model.uncertainty.joint import MAX_WEEKS
from casp.options import Options
from casp.ordering.adjustments import needs_sums
from casp.ordering.calendar import Calendar
from casp.ordering.preflight import check_orders, weeks_ahead
from casp.survey import Survey

MAX_WEEKS_OF_SALES = 2600


@dataclass(frozen=True)
class Job:
    run: RunKind
    catalogue: Catalogue
    inputs: Inputs
    columns: DriverColumns
    units: pl.DataFrame  # level, unit and chain: of every store, and then of every unit above
    reach: int  # the weeks ahead that are forecast
    backtest_weeks: int | None
    origins: dict[int, Index]  # the weeks from which to forecast, by the week of their fit
    overview: Overview | None  # only `learn` needs it
    notes: tuple[str, ...]

    @classmethod
    def create(
        cls,
        options: Options,
        whole: Survey,
        given: Mapping[str, pl.DataFrame | None],
        *,
        drivers: Sequence[str] = (),
        backtest_weeks: int | None = None,
        inventory: bool = False,
        tuning: Tuning | None = None,
    ) -> Self:
        """`given` holds `stores` and any of the input files. `backtest_weeks` makes the job a backtest."""
        options = options.model_copy(update={"methods": tuple(dict.fromkeys(options.methods))})
        run: RunKind = "forecast" if backtest_weeks is None else "inventory" if inventory else "backtest"
        first_week, weeks = _calendar(whole.reports["week"], backtest_weeks, weeks_needed(options, backtest_weeks))
        ids = whole.reports[STORE].unique().sort(), whole.products["product"].unique().sort()
        reports, by_product = (rows.filter(pl.col("week") >= first_week) for rows in (whole.reports, whole.products))
        columns = DriverColumns.of(drivers, by_product, options)
        given = {
            name: frame for name, frame in given.items() if name not in FILES or run in (FILES[name].runs or [run])
        }
        inputs = Inputs.checked(given, Sold(*ids, reports["week"].sort()[-1]), drivers, list(columns.words))
        notes = [*inputs.notes, *check_orders(options, inputs), *_driver_notes(options, drivers, inputs, run)]
        _check_options(options, by_product, first_week)
        if (plan := inputs.get("plan")) is not None:
            notes += columns.check_plan(plan, by_product)

        levels, stores = inputs.levels, inputs.stores[STORE]
        chain = pl.col(level).fill_null(UNASSIGNED) if (level := chain_level(levels)) in levels else pl.lit(None)
        hierarchy, chain = Hierarchy.build(levels, inputs.get("weights")), chain.cast(pl.String)
        reports, by_product = (
            rows.with_columns(number=week_numbers(rows["week"], first_week)) for rows in (reports, by_product)
        )
        by_product = by_product.with_columns(place=positions(by_product["product"], inputs.products["product"]))
        first_day = Calendar.of(inputs.origin, options).order_date - timedelta(weeks=weeks)
        masters = inputs.products, inputs.stores.with_columns(chain=chain)
        lives = LifeCycles.of(*masters, by_product, reports, first_day, weeks, live=run == "forecast")
        store_units = np.full((weeks + MAX_WEEKS, len(stores)), np.nan)
        store_units[reports["number"].to_numpy(), positions(reports[STORE], stores)] = reports["units"].to_numpy()
        if run == "forecast":
            notes += lives.notes(inputs.get("stock"))
            borrowers, lenders = (positions(lives.stores.lenders[side], stores) for side in ("borrower", "lender"))
            store_units[:, borrowers] = store_units[:, lenders]
        catalogue = Catalogue(
            options,
            tuning or Tuning(),
            first_week,
            weeks,
            stores,
            inputs.products.select("product", "category", "department"),
            () if "drivers" in options.without else columns.drivers,
            hierarchy,
            lives,
            store_units,
        )

        reach = max(options.horizon, weeks_ahead(options, inputs, run))
        lead_time = weeks_ahead(options, inputs, "backtest")
        waiting = lead_time if inventory else max(options.horizon, lead_time)
        origins = (
            np.array([weeks - 1])
            if backtest_weeks is None
            else np.arange(max(weeks - backtest_weeks - waiting, 0), weeks - 1)
        )
        varies = np.zeros((weeks, len(columns.drivers)), dtype=bool)
        if columns.drivers:
            moves = columns.varies(by_product)
            varies[week_numbers(moves["week"], first_week)] = moves.drop("week").to_numpy()
        rows = np.bincount(by_product["number"].to_numpy(), by_product["stores"].to_numpy(), weeks).astype(float)
        fits = last_fits(first_week, rows, varies)[origins]
        by_fit = {fit: origins[fits == fit] for fit in np.unique(fits).tolist()}
        overview = Overview.of(catalogue, columns, by_product, list(by_fit), plan)
        units = pl.concat([levels.select(level=pl.lit(STORE), unit=STORE, chain=chain), hierarchy.labels], rechunk=True)
        return cls(run, catalogue, inputs, columns, units, reach, backtest_weeks, by_fit, overview, tuple(notes))

    @property
    def options(self) -> Options:
        return self.catalogue.options

    @lazy
    def sample(self) -> pl.Series:
        """The products whose sales `learn` needs."""
        assert self.overview is not None
        chosen = self.catalogue.products["product"].gather(np.concatenate(list(self.overview.samples.values())))
        return pl.concat([chosen, self.catalogue.life_cycles.products.lenders["lender"]]).unique().sort()

    @property
    def needs_adjustment_sums(self) -> bool:
        return needs_sums(self.inputs)

    def of_products(self, products: pl.Series) -> Self:
        """What a batch of these products needs."""
        links = self.catalogue.life_cycles.products.lenders
        guests = links.filter(pl.col("host").is_in(products.cast(pl.String).implode()))["borrower"]
        return replace(
            self, inputs=self.inputs.of_products(pl.concat([products.cast(pl.String), guests])), overview=None
        )

    def wants(self, week: int) -> bool:
        """Whether a forecast that ends in this week is asked for."""
        weeks = self.catalogue.weeks
        return self.backtest_weeks is None or weeks - self.backtest_weeks <= week < weeks


def _calendar(dates: pl.Series, backtest_weeks: int | None, most: int) -> tuple[date, int]:
    """The first week that the run reads, and how many there are."""
    if dates.is_empty():
        raise InputError("there are no sales to forecast from")
    distinct = dates.unique().sort()
    first, last = distinct[0], distinct[-1]
    check_weekday("sales", distinct, last)
    weeks = (last - first).days // 7 + 1
    if weeks > MAX_WEEKS_OF_SALES:
        raise InputError(
            f"sales run from {first} to {last}, past the limit of {MAX_WEEKS_OF_SALES} weeks: is a year mistyped?"
        )
    first = next(week for week in distinct if (last - week).days // 7 < most)
    weeks = (last - first).days // 7 + 1
    if backtest_weeks is not None and not 0 < backtest_weeks < weeks:
        raise InputError(
            f"cannot backtest {backtest_weeks} weeks: the sales cover {weeks}, and a forecast needs one before it"
        )
    return first, weeks


def _check_options(options: Options, by_product: pl.DataFrame, first_week: date) -> None:
    if options.country:
        public_holidays(options.country, range(first_week.year, first_week.year + 2))
    if dense := [method for method in options.methods if METHODS[method].is_dense]:
        from casp.covariance import MAX_DENSE_STORES

        if (stores := by_product["stores"].to_numpy().max()) > MAX_DENSE_STORES:
            raise InputError(
                f"{' and '.join(dense)} must hold a stores x stores matrix, and so stop at {MAX_DENSE_STORES:,} "
                f"stores; a product here has {stores:,}. Use casp or naive-factor."
            )


def _driver_notes(options: Options, drivers: Sequence[str], inputs: Inputs, run: RunKind) -> list[str]:
    if not drivers or "drivers" in options.without or inputs.get("plan") is not None:
        return []
    if run == "forecast":
        return ["No plan was given: regular prices are assumed, and the spread allows for promotions that may come."]
    if options.known_drivers:
        return [f"Drivers ({', '.join(drivers)}) were taken as known for the weeks being forecast."]
    return [f"Drivers ({', '.join(drivers)}) were taken as unknown: each forecast assumed regular prices."]
