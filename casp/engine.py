"""Run a job on a batch of products. The results do not depend on how products are batched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from casp.job import Job, positions, week_numbers
from casp.model.arrays import Array, Index, Mask, carry_forward
from casp.model.demand.panel import Panel
from casp.model.product import forecast_product
from casp.model.results.assembly import assemble
from casp.ordering.orders import in_cases
from casp.survey import Survey, survey
from casp.tables import Tables

__all__ = ["Job", "Survey", "run_batch", "survey"]

UNPLANNED = (
    "Where the plan gives no drivers for a product and week, regular prices are assumed, "
    "and the spread allows for promotions that may come."
)
WITHOUT_OWN_FORECAST = "Where your own forecast has no value, CASP's baseline stands in for it."
WITHOUT_STOCK = "Some stores have no row in the stock file; they have an order-up-to level but no order in cases."

_thread_pools = cache(ThreadpoolController)


def run_batch(job: Job, sales: pl.DataFrame) -> Tables:
    """`sales` holds all the rows of some products."""
    parts, notes = [], dict.fromkeys(job.notes)
    # Threads only slow the algebra on matrices this small.
    with _thread_pools().limit(limits=1, user_api="blas"):
        for product, panel in _panels(job, sales):
            parts.append(forecast_product(job, product, panel))
            coming = slice(job.weeks, None)
            if job.plan is not None and job.drivers and np.isnan(panel.drivers[:, coming]).all(axis=(0, 2)).any():
                notes[UNPLANNED] = None
            forecast_weeks = slice(job.origins[0] + 1, job.weeks) if job.is_backtest else coming
            if job.eta is not None and (
                panel.own_forecast is None or np.isnan(panel.own_forecast[forecast_weeks]).any()
            ):
                notes[WITHOUT_OWN_FORECAST] = None
    tables = assemble(job, parts)
    if job.stock is not None:
        tables = replace(tables, orders=in_cases(tables.orders, job.stock))
        if tables.orders.filter(level="store")["cases"].has_nulls():
            notes[WITHOUT_STOCK] = None
    return replace(tables, notes=pl.DataFrame({"note": list(notes)}, schema={"note": pl.String}))


def _by_product(job: Job, frame: pl.DataFrame | None, products: pl.Series) -> dict[str | None, pl.DataFrame]:
    """Rows for these products, or for all (None), with weeks and stores as positions; -1 is every store."""
    if frame is None:
        return {}
    frame = frame.filter(pl.col("product").is_in(products.implode()).fill_null(True))
    store = pl.col("store").cast(pl.Enum(job.store_units["unit"])).to_physical().cast(pl.Int32).fill_null(-1)
    frame = frame.with_columns(store, week=week_numbers(frame, job.first_week))
    frame = frame.filter(pl.col("week").is_between(0, len(job.reported) - 1))
    return {product: rows for (product,), rows in frame.partition_by("product", as_dict=True).items()}


def _panels(job: Job, sales: pl.DataFrame) -> Iterator[tuple[str, Panel]]:
    groups = sales.select("product").with_row_index("row").group_by("product").agg("row")
    groups = groups.cast({"product": pl.String}).sort("product")
    weeks, stores = week_numbers(sales, job.first_week), positions(sales["store"], job.store_units["unit"])
    values = [sales[column].cast(pl.Float64).to_numpy() for column in ("units", *job.drivers)]
    out_of_stock = sales["out_of_stock"].fill_null(False).to_numpy() if "out_of_stock" in sales else None
    plans, own = _by_product(job, job.plan, groups["product"]), _by_product(job, job.eta, groups["product"])
    dates = np.datetime64(job.first_week) + 7 * np.arange(len(job.reported))

    for product, row_numbers in zip(groups["product"], groups["row"], strict=True):
        rows = row_numbers.to_numpy().astype(np.intp)
        present = np.bincount(stores[rows], minlength=len(job.store_units)) > 0
        column = np.where(present, np.cumsum(present) - 1, -1)
        shape = len(dates), int(present.sum())
        cells = weeks[rows] * shape[1] + column[stores[rows]]
        grids = np.full((len(values), *shape), np.nan)
        for grid, source in zip(grids, values, strict=True):
            grid.ravel()[cells] = source[rows]
        empty_shelf = np.zeros(shape, dtype=bool)
        if out_of_stock is not None:
            empty_shelf.ravel()[cells] = out_of_stock[rows]
        closed = np.zeros(shape, dtype=bool)
        for plan in (plans[key] for key in (None, product) if key in plans):
            _lay_over(grids[1:], plan, job.drivers, column)
            closed |= _closures(plan, shape, column)
        own_forecast = None
        if product in own:
            own_forecast = np.full(shape, np.nan)
            _lay_over(own_forecast[None], own[product], ["forecast"], column)
        yield (
            product,
            Panel(
                dates,
                np.flatnonzero(present),
                grids[0],
                grids[1:],
                job.reported[:, present],
                empty_shelf,
                closed,
                own_forecast,
                job.catalogue.season,
            ),
        )


def _closures(plan: pl.DataFrame, shape: tuple[int, int], column: Index) -> Mask:
    """A closure lasts until a row of the same kind ends it: one for a whole product cannot reopen a store."""
    marks = np.full((2, *shape), np.nan)
    for kind, rows in zip(marks, (plan.filter(pl.col("store") < 0), plan.filter(pl.col("store") >= 0)), strict=True):
        _lay_over(kind[None], rows, ["closed"], column)
    return (carry_forward(marks[0]) > 0) | (carry_forward(marks[1]) > 0)


def _lay_over(grids: Array, rows: pl.DataFrame, names: Sequence[str], column: Index) -> None:
    """Write the rows' values into (names, weeks, stores): first those for every store, then those for one."""
    weeks, stores = rows["week"].to_numpy(), rows["store"].to_numpy()
    for grid, name in zip(grids, names, strict=True):
        values = rows[name].cast(pl.Float64).to_numpy()
        everywhere = ~np.isnan(values) & (stores < 0)
        grid[weeks[everywhere]] = values[everywhere, None]
        here = ~np.isnan(values) & (stores >= 0) & (column[stores] >= 0)
        grid[weeks[here], column[stores[here]]] = values[here]
