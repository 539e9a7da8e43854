"""The part of a run that changes nothing: from the warehouse's sales to result files in a scratch folder.

It needs no Prefect, so a command can begin it while its server is still starting. The flow's tasks then ask for the
same steps, and find them done or under way.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import polars as pl

from casp import engine
from casp.options import Options
from casp.scoring.drift import RECENT_WEEKS
from tasks.executors import Executor, open_executor
from tasks.executors.threads import in_parallel
from tasks.runs import compute
from tasks.runs.batching import WITHOUT_POET, affordable, is_long
from tasks.runs.checkpoints import checkpoint_folder
from tasks.runs.gathering import Gathering
from tasks.runs.kept import Kept
from tasks.runs.once import once
from tasks.runs.request import RunRequest
from tasks.runs.results import ResultFiles
from tasks.runs.sales_batch import SalesBatch
from tasks.runs.tuning import release_memory
from tasks.warehouse import connect
from tasks.warehouse.earlier import with_actuals
from tasks.warehouse.runs import Run, final_forecasts, list_runs

Result = TypeVar("Result")


@dataclass(frozen=True)
class Piece:
    """One batch of products."""

    name: str
    sales: SalesBatch


class Work:
    def __init__(self, gathering: Gathering, resources: ExitStack) -> None:
        self.gathering, self.request, self.folder = gathering, gathering.request, gathering.folder
        self.inputs, self.snapshot = gathering.inputs, gathering.snapshot
        self.resumed = 0  # pieces that an interrupted run had finished
        self._resources = resources
        self._workers = resources.enter_context(ExitStack())

    def stop(self) -> None:
        """End the workers, and with them the calls under way."""
        self._workers.close()

    @once
    def pieces(self) -> list[Piece]:
        batches = self.snapshot().batches
        return [Piece(f"batch {number} of {len(batches)}", batch) for number, batch in enumerate(batches, start=1)]

    @once
    def executor(self) -> Executor:
        address, batches = self.request.settings.dask_address, len(self.pieces())
        executor = open_executor(address, batches, is_long=is_long(self.request, batches), warm_up=compute.warm_up)
        return self._workers.enter_context(executor)

    @once
    def survey(self) -> engine.Survey:
        snapshot = self.snapshot()
        self.executor()  # Its workers start meanwhile.
        return engine.Survey.combine(engine.survey(batch.read(), snapshot.drivers) for batch in snapshot.batches)

    @once
    def options(self) -> Options:
        options, snapshot = affordable(self.request, self.survey()), self.snapshot()
        known: dict[str, Any] = {"driver_kinds": snapshot.driver_kinds | options.driver_kinds}
        if options.weeks_dated_by == "auto" and snapshot.weeks_dated_by == "end":
            known["weeks_dated_by"] = "last-day"
        return options.model_copy(update=known)

    @once
    def job(self) -> engine.Job:
        request, snapshot = self.request, self.snapshot()
        given = {kind: frame for kind, frame in self.inputs().items() if kind != "own_forecasts"}
        return engine.Job.create(
            self.options(),
            self.survey(),
            given | {"stores": snapshot.stores, "products": snapshot.products},
            drivers=snapshot.drivers,
            backtest_weeks=request.backtest_weeks,
            inventory=request.kind == "inventory",
        )

    @once
    def learnt(self) -> engine.Learnt:
        job = self.job()
        parts = (batch.of_products(job.sample) for batch in self.snapshot().batches)
        learnt = engine.learn(job, pl.concat(parts, how="diagonal").collect(), Kept(self.request.workspace))
        if is_long(self.request, len(self.pieces())):
            release_memory()
        return learnt

    @once
    def adjustment_sums(self) -> Any:
        """What each adjustment's products come to without it, where a fixed amount is shared among batches."""
        if not self.job().needs_adjustment_sums:
            return None
        parts = self._for_each_piece(partial(self._call, compute.sum_adjustments))
        return {method: sum(part[method] for part in parts) for method in parts[0]}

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
            # The weekly job scores the latest weeks, and any forecast's report shows the last one's misses.
            weeks = timedelta(weeks=RECENT_WEEKS - 1 if self.request.by_weekly_job else 0)
            scored_since = self.snapshot().last_week - weeks if self.published_before() else None
            more = self.adjustment_sums(), scored_since, self.executor().threads
            tables, summary = self._call(compute.forecast_batch, piece, *more)
            self.results().save(piece.name, tables, summary)

    def summaries(self) -> Iterator[compute.BatchSummary]:
        return (self.results().summary(piece.name) for piece in self.pieces())

    @once
    def combine(self) -> None:
        """Add what takes all the batches: the categories' forecasts, and each note once."""
        results = self.results()
        results.save("all batches", compute.checked(engine.combine(self.job(), [s.sums for s in self.summaries()])))
        if self.options().methods != self.request.options.methods:
            results.save_frames("size", {"notes": pl.DataFrame({"note": [WITHOUT_POET]})})

    @once
    def published_before(self) -> list[Run]:
        """For a forecast, the one that was published for each earlier week."""
        if self.request.kind != "forecast":
            return []
        last_week = self.snapshot().last_week
        with connect(self.request.workspace) as connection:
            return [run for run in final_forecasts(list_runs(connection)) if run.origin < last_week]

    @once
    def earlier(self, query: str) -> pl.LazyFrame | None:
        """What those runs said of the latest weeks, with what sold."""
        if not (outcomes := self.results().files("outcomes")):
            return None
        return with_actuals(self.request.workspace, query, self.published_before(), outcomes, self.folder / query)

    def order_lines(self) -> pl.DataFrame:
        """Those of the method that is published."""
        return self.results().scan("order_lines").filter(method=self.options().methods[0]).collect()

    def do_all(self) -> None:
        """An error is kept with its step, for the task that asks for it."""
        self.inputs()
        self.job()
        self.results()
        self.learnt()
        self._for_each_piece(self.fit)
        self.combine()

    def _call(self, function: Callable[..., Result], piece: Piece, *more: Any) -> Result:
        job = self.job().of_products(piece.sales.products)
        return self.executor().call(function, job, self.learnt(), piece.sales, *more)

    def _for_each_piece(self, function: Callable[[Piece], Result]) -> list[Result]:
        return in_parallel([partial(function, piece) for piece in self.pieces()], self.executor().slots)


begun: list[Work] = []


@contextmanager
def open_work(request: RunRequest) -> Iterator[Work]:
    """The work that `head_start` began for this request, or else a new one."""
    if begun and begun[0].request == request:
        yield begun.pop()
        return
    with ExitStack() as resources:
        yield Work(Gathering(request, resources), resources)
