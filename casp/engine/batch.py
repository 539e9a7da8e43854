"""Run a job on a batch of products. The results do not depend on how products are batched."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from casp.engine.block_run import BlockRun, Step
from casp.engine.block_tables import BlockTables
from casp.engine.job import Job
from casp.engine.learn import Learnt
from casp.errors import InputError
from casp.model.arrays import Array
from casp.model.demand.block import Block, Rows, build_block
from casp.model.forecasting import BlockModel
from casp.model.hierarchy import Sums
from casp.model.methods import FALLBACK, METHODS
from casp.model.results.outlook import Outlook
from casp.model.uncertainty.categories import CategoryPart
from casp.ordering.adjustments import adjustment_sums
from casp.tables import Tables, as_table
from casp.threads import one_blas_thread, side_by_side

Result = TypeVar("Result")
_PAIRS_IN_A_BLOCK = 4500
_MOST_ATTEMPTS = 64  # at finding the products that make a block fail, by halving it


@dataclass(frozen=True)
class Batch:
    tables: Tables
    sums: list[CategoryPart]
    failures: list[tuple[str, str, str]]  # method, product and traceback
    outcomes: pl.DataFrame  # week, store, product and the actual sales, as a backtest would score them


def run_batch(
    job: Job,
    learnt: Learnt,
    sales: pl.DataFrame,
    *,
    step: Step = nullcontext,
    adjustment_sums: Mapping[str, Array] | None = None,
    outcomes_since: date | None = None,
    threads: int = 1,
) -> Batch:
    """`sales` holds all the rows of some products. `step` is entered, with its name, around each stage of the work."""
    blocks = _Blocks(job, learnt, sales, step)
    failures: list[tuple[str, str, str]] = []
    outcomes = [pl.DataFrame(schema={"week": pl.Date, "store": pl.String, "product": pl.String, "actual": pl.Float64})]

    def write(run: BlockRun, name: str, method: str | None) -> BlockTables:
        sums = None if adjustment_sums is None else adjustment_sums[name]
        first = name == job.options.methods[0]
        written = BlockTables(run, name, METHODS[method].under(job.options) if method else FALLBACK, sums, first=first)
        if first and outcomes_since:
            outcomes.append(run.outcomes(outcomes_since))
        return written

    def forecast(rows: Rows) -> tuple[Tables, list[CategoryPart]]:
        found = []
        for name, products, written, failure in blocks.attempt(rows, write):
            status = {
                "status": pl.lit("fallback" if failure else "ok"),
                "message": pl.lit(failure and failure.strip().splitlines()[-1], pl.String),
            }
            frames = {table: as_table(table, rows.with_columns(**status)) for table, rows in written.frames.items()}
            found.append((Tables(**frames), written.categories))
            failures.extend((name, product, failure) for product in products if failure)
        return Tables.concat(tables for tables, _ in found), [part for _, parts in found for part in parts]

    with one_blas_thread():
        results = side_by_side(forecast, blocks.divided(), threads)
    notes = Tables(notes=pl.DataFrame({"note": job.notes}, schema={"note": pl.String}))
    return Batch(
        Tables.concat([notes, *(tables for tables, _ in results)]),
        [part for _, parts in results for part in parts],
        sorted(failures),
        pl.concat(outcomes),
    )


def sum_adjustments(job: Job, learnt: Learnt, sales: pl.DataFrame) -> dict[str, Array]:
    """By method, the forecasts that fixed adjustments cover in this batch. Add them over all batches."""
    blocks = _Blocks(job, learnt, sales, nullcontext)
    sums: dict[str, Array] = {name: np.zeros(()) for name in job.options.methods}

    def covered(run: BlockRun, name: str, method: str | None) -> Array:
        ((*_, outlook),) = run.forecasts(name, METHODS[method].under(job.options) if method else FALLBACK)
        return adjustment_sums(outlook, job.inputs)

    with one_blas_thread():
        for rows in blocks.divided():
            for name, _, found, _ in blocks.attempt(rows, covered):
                sums[name] = sums[name] + found
    return sums


def outlooks(job: Job, learnt: Learnt, sales: pl.DataFrame, method: str = "casp") -> Iterator[Iterator[Outlook]]:
    """For each block of these products, its outlooks from every origin of the job, oldest first."""
    blocks = _Blocks(job, learnt, sales, nullcontext)
    for rows in blocks.divided():
        yield (outlook for *_, outlook in blocks.run(rows).forecasts(method, METHODS[method].under(job.options)))


class _Blocks:
    def __init__(self, job: Job, learnt: Learnt, sales: pl.DataFrame, step: Step) -> None:
        self._job, self._learnt, self._step, catalogue = job, learnt, step, job.catalogue
        drivers = [*(driver.name for driver in job.columns.numbers), *job.columns.words]
        sales = catalogue.life_cycles.with_borrowed(sales, learnt.lent, drivers)
        self._rows = catalogue.rows(job.columns.with_flags(sales), "units", "out_of_stock")
        plan, own = job.inputs.get("plan"), job.inputs.get("eta")
        self._plan = None if plan is None else catalogue.rows(job.columns.with_flags(plan, blank=None), "closed")
        self._own = None if own is None else catalogue.rows(own, "forecast")
        self._attempts = 0

    def divided(self) -> list[Rows]:
        windows = [context.window.weeks for _, context in self._learnt.fits.values()]
        rows = _within(self._rows, range(windows[0].start, windows[-1].stop))
        results = self._job.reach * sum(map(len, self._job.origins.values()))
        return _divide(rows, _PAIRS_IN_A_BLOCK * 100 // max(results, 100))

    def run(self, rows: Rows) -> BlockRun:
        job, fits, models = self._job, self._learnt.fits, {}
        windows = [context.window.weeks for _, context in fits.values()]
        drivers = [driver.name for driver in job.catalogue.drivers]
        whole = build_block(rows, range(windows[0].start, windows[-1].stop), drivers, self._plan, self._own)
        sums = Sums.of(job.catalogue.hierarchy, whole.stores, whole.by_product)
        for week, (fit, context) in fits.items():
            block: Block = whole.between(context.window.weeks)
            demand, origins = context.window.demand(block, fit.usual_step), job.origins[week] - block.start
            models[week] = BlockModel(
                context, fit, block, demand, sums, origins, job.run == "forecast" or job.options.known_drivers
            )
        return BlockRun(job, models, self._step)

    def attempt(
        self, rows: Rows, work: Callable[[BlockRun, str, str | None], Result], methods: tuple[str, ...] | None = None
    ) -> Iterator[tuple[str, list[str], Result, str | None]]:
        """Each method's work on these rows: its name, the products, the result and, if it fell back, the traceback.

        A fault in one product, or in one method, spares the others.
        """
        run = self.run(rows)
        products = run.products
        names = self._job.catalogue.products["product"].gather(products).to_list()
        for name in methods or self._job.options.methods:
            try:
                result = work(run, name, name)
            except InputError:
                raise
            except Exception:
                failure, self._attempts = traceback.format_exc(), self._attempts + 1
                if len(products) == 1 or self._attempts > _MOST_ATTEMPTS:
                    yield name, names, work(run, name, None), failure
                else:
                    is_early = rows.product < products[len(products) // 2]
                    for half in (is_early, ~is_early):
                        yield from self.attempt(rows.select(half), work, (name,))
            else:
                yield name, names, result, None


def _within(rows: Rows, weeks: range) -> Rows:
    within = (rows.week >= weeks.start) & (rows.week < weeks.stop)
    return rows if within.all() else rows.select(within)


def _divide(rows: Rows, pairs: int) -> list[Rows]:
    """Into blocks of whole products, each of about this many pairs."""
    if not len(rows.product):
        return []
    first, width = rows.product.min(), rows.store.max() + 1
    product = rows.product - first
    present = np.zeros((product.max() + 1, width), dtype=bool)
    present.ravel()[product * width + rows.store] = True
    # Rows that come product by product are cut where they lie, which saves copying them.
    runs = np.append(0, np.flatnonzero(product[1:] != product[:-1]) + 1)
    is_grouped = len(runs) == present.any(axis=1).sum()
    ends = np.cumsum(present.sum(axis=1)[product[runs] if is_grouped else slice(None)])
    count = -(-ends[-1] // pairs)
    numbers = ((ends - 1).clip(0) * count // ends[-1]).astype(np.uint16)
    if is_grouped:
        bounds = np.append(runs, len(product))[np.unique(np.searchsorted(numbers, np.arange(count + 1)))]
        return [rows.select(slice(start, stop)) for start, stop in pairwise(bounds)]
    numbers = numbers[product]
    order, sizes = np.argsort(numbers, kind="stable"), np.bincount(numbers)
    return [rows.select(block) for block in np.split(order, np.cumsum(sizes[sizes > 0])[:-1])]
