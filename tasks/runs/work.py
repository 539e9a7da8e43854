"""The part of a run that changes nothing: from the warehouse's sales to result files in a scratch folder.

It needs no Prefect, so a command can begin it while its server is still starting. The flow's tasks then ask for the
same steps, and find them done or under way.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from threading import Thread

import polars as pl

from casp.options import Options
from casp.survey import Survey, survey
from tasks.executors import Executor, open_executor
from tasks.runs.checkpoints import checkpoint_folder
from tasks.runs.compute import Parquets, create_jobs, forecast_batch, warm_up
from tasks.runs.once import once
from tasks.runs.request import RunRequest
from tasks.runs.results import ResultFiles
from tasks.sources import read_input
from tasks.warehouse.runs import utc_now
from tasks.warehouse.snapshot import Snapshot, read_batch, take_snapshot
from tasks.workspace.files import scratch

FORECAST_BATCH_ROWS = 2_000_000
# Smaller, since a batch is also how much an interrupted backtest can lose.
BACKTEST_BATCH_ROWS = 200_000
RESULT_ROWS_PER_BATCH = 2_000_000
USUAL_WEEKS = 150
STOP_SECONDS = 2
POET_BUDGET = 1e11


@dataclass(frozen=True)
class Piece:
    """One batch of products under some of the methods."""

    name: str
    batch: Path
    job: bytes = field(repr=False, compare=False)
    inputs: Parquets = field(repr=False, compare=False)


class Work:
    def __init__(self, request: RunRequest, resources: ExitStack) -> None:
        self.request = request
        self.folder = resources.enter_context(scratch(request.workspace))
        self.sales_read_at: datetime = request.started
        self.resumed = 0  # pieces that an interrupted run had finished
        self._resources = resources
        self._workers = resources.enter_context(ExitStack())

    def stop(self) -> None:
        """End the workers, and with them the calls under way."""
        self._workers.close()

    @once
    def inputs(self) -> dict[str, pl.DataFrame]:
        request = self.request
        return {
            kind: read_input(path, kind, request.workspace, request.columns) for kind, path in request.inputs.items()
        }

    @once
    def snapshot(self) -> Snapshot:
        request = self.request
        snapshot = take_snapshot(request.workspace, self.folder, as_of=request.as_of, batch_rows=_batch_rows(request))
        self.sales_read_at = utc_now()
        return snapshot

    @once
    def executor(self) -> Executor:
        address, batches = self.request.settings.dask_address, len(self.snapshot().batches)
        return self._workers.enter_context(open_executor(address, batches, warm_up))

    @once
    def survey(self) -> Survey:
        snapshot = self.snapshot()
        self.executor()  # Its workers start meanwhile.
        return Survey.combine(survey(read_batch(batch), snapshot.drivers) for batch in snapshot.batches)

    @once
    def options(self) -> Options:
        options = self.request.options
        if self.request.names_methods or self.poet_fits():
            return options
        return options.model_copy(update={"methods": tuple(name for name in options.methods if name != "poet")})

    def poet_fits(self) -> bool:
        stores = self.survey().products.group_by("product").agg(pl.max("stores"))["stores"].cast(pl.Float64)
        return bool((stores**3).sum() * (self.request.backtest_weeks or 1) <= POET_BUDGET)

    @once
    def pieces(self) -> list[Piece]:
        request, snapshot = self.request, self.snapshot()
        frames = {kind: frame for kind, frame in self.inputs().items() if kind != "own_forecasts"}
        products = [_products(batch) for batch in snapshot.batches]
        arguments = self.options(), self.survey(), snapshot.drivers, request.backtest_weeks
        jobs, shares = self.executor().call(create_jobs, *arguments, frames | {"stores": snapshot.stores}, products)
        return [
            Piece(f"batch {number} of {len(shares)} by {', '.join(methods)}", batch, job, share)
            for number, (batch, share) in enumerate(zip(snapshot.batches, shares, strict=True), start=1)
            for methods, job in jobs.items()
        ]

    @once
    def results(self) -> ResultFiles:
        """Where the pieces' tables go. A backtest's outlast an interruption."""
        folder = self.folder
        if self.request.backtest_weeks:
            folder = self._resources.enter_context(checkpoint_folder(self.request, self.snapshot().version))
        results = ResultFiles(folder, (piece.name for piece in self.pieces()))
        self.resumed = sum(results.has(piece.name) for piece in self.pieces())
        return results

    @once
    def fit(self, piece: Piece) -> None:
        if not self.results().has(piece.name):
            tables = self.executor().call(forecast_batch, piece.job, piece.batch.read_bytes(), piece.inputs)
            self.results().save(piece.name, tables)

    def order_lines(self) -> pl.DataFrame:
        """Those of the method that is published."""
        return self.results().scan("order_lines").filter(method=self.options().methods[0]).collect()

    def do_all(self) -> None:
        # An error is kept with its step, for the task that asks for it.
        with suppress(Exception):
            self.results()
            with ThreadPoolExecutor(self.executor().slots) as threads:
                list(threads.map(self.fit, self.pieces()))


_begun: list[Work] = []


@contextmanager
def open_work(request: RunRequest) -> Iterator[Work]:
    """The work that `head_start` began for this request, or else a new one."""
    if _begun and _begun[0].request == request:
        yield _begun.pop()
        return
    with ExitStack() as resources:
        yield Work(request, resources)


@contextmanager
def head_start(request: RunRequest) -> Iterator[None]:
    with ExitStack() as stack:
        resources = ExitStack()
        work = Work(request, resources)
        thread = Thread(target=work.do_all, daemon=True)
        stack.callback(thread.join, STOP_SECONDS)
        stack.enter_context(resources)
        stack.callback(_begun.clear)
        _begun.append(work)
        thread.start()
        yield


def _products(batch: Path) -> pl.Series:
    return pl.scan_parquet(batch, glob=False).select(pl.col("product").unique()).collect().to_series()


def _batch_rows(request: RunRequest) -> int:
    """Many weeks, methods, horizons and quantiles make the results far larger than the sales."""
    options = request.options
    results_per_series = len(options.methods) * options.horizon * (len(options.quantiles) + 2)
    series = RESULT_ROWS_PER_BATCH // (results_per_series * (request.backtest_weeks or 1))
    return min(BACKTEST_BATCH_ROWS if request.backtest_weeks else FORECAST_BATCH_ROWS, max(series, 1) * USUAL_WEEKS)
