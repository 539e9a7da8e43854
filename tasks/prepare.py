"""The first steps of a run: gather its data and cut it into pieces of work."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from casp.survey import Survey, survey
from tasks.executors import Executor, open_executor
from tasks.loading import feed_problems
from tasks.runs.compute import Parquets, create_jobs
from tasks.runs.request import Request
from tasks.sources import read_input
from tasks.terminal.console import complain, progress, say
from tasks.warehouse.snapshot import Snapshot, read_batch, take_snapshot

FORECAST_BATCH_ROWS = 2_000_000
# Smaller, since a batch is also how much an interrupted backtest can lose.
BACKTEST_BATCH_ROWS = 200_000
RESULT_ROWS_PER_BATCH = 2_000_000
USUAL_WEEKS = 150


@dataclass(frozen=True)
class Piece:
    """One batch of products under some of the methods."""

    name: str
    batch: Path
    job: bytes = field(repr=False)
    inputs: Parquets = field(repr=False)


@task(name="read input files", cache_policy=NO_CACHE)
def read_inputs(request: Request) -> dict[str, pl.DataFrame]:
    """Read and validate the plan, the stock and whichever other files were given."""
    return {kind: read_input(path, kind, request.workspace) for kind, path in request.inputs.items()}


@task(name="snapshot sales", cache_policy=NO_CACHE)
def snapshot_sales(request: Request, folder: Path) -> Snapshot:
    """Copy the weekly sales out of the warehouse in batches of products, so that the run need not hold it."""
    snapshot = take_snapshot(request.workspace, folder, as_of=request.as_of, batch_rows=_batch_rows(request))
    action = f"Backtesting {request.backtest_weeks} weeks" if request.backtest_weeks else "Forecasting"
    say(f"{action} from {snapshot.rows:,} rows of sales, up to the week dated {snapshot.last_week}.")
    for problem in feed_problems(request.workspace, snapshot.last_week):
        complain(f"Warning: {problem}")
    return snapshot


@task(name="survey stores and weeks", cache_policy=NO_CACHE)
def survey_sales(snapshot: Snapshot) -> Survey:
    """Find what all products share, such as the weeks in which each store reported."""

    def one_at_a_time() -> Iterator[Survey]:
        with progress(len(snapshot.batches), "Surveying sales") as advance:
            for batch in snapshot.batches:
                yield survey(read_batch(batch), snapshot.drivers)
                advance()

    return Survey.combine(one_at_a_time())


@task(name="plan batches", cache_policy=NO_CACHE)
def plan_pieces(
    executor: Executor, request: Request, snapshot: Snapshot, whole: Survey, inputs: dict[str, pl.DataFrame]
) -> list[Piece]:
    """Check the options and the input files against the sales, and list the pieces of work."""
    frames = {kind: frame for kind, frame in inputs.items() if kind != "own_forecasts"} | {"stores": snapshot.stores}
    products = [_products(batch) for batch in snapshot.batches]
    jobs, shares = executor.call(
        create_jobs, request.options, whole, snapshot.drivers, request.backtest_weeks, frames, products
    )
    return [
        Piece(f"batch {number} of {len(shares)} by {', '.join(methods)}", batch, job, share)
        for number, (batch, share) in enumerate(zip(snapshot.batches, shares, strict=True), start=1)
        for methods, job in jobs.items()
    ]


def _products(batch: Path) -> pl.Series:
    return pl.scan_parquet(batch, glob=False).select(pl.col("product").unique()).collect().to_series()


def executor_for(request: Request, snapshot: Snapshot) -> AbstractContextManager[Executor]:
    is_small = len(snapshot.batches) == 1 and not request.backtest_weeks
    return open_executor(request.settings.dask_address, is_small=is_small)


def _batch_rows(request: Request) -> int:
    """Many weeks, methods, horizons and quantiles make the results far larger than the sales."""
    options = request.options
    results_per_series = len(options.methods) * options.horizon * (len(options.quantiles) + 2)
    series = RESULT_ROWS_PER_BATCH // (results_per_series * (request.backtest_weeks or 1))
    return min(BACKTEST_BATCH_ROWS if request.backtest_weeks else FORECAST_BATCH_ROWS, max(series, 1) * USUAL_WEEKS)
