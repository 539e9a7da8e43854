"""What workers do. Sales come with the call and tables leave as bytes, so a worker needs no disk and no warehouse."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from io import BytesIO

import polars as pl

from casp import engine
from casp.model.arrays import Array
from casp.model.uncertainty.categories import CategoryPart
from casp.tables import Tables
from schemas.outputs import check_table
from tasks.executors import cancellation_check
from tasks.runs.sales_batch import SalesBatch

Parquets = dict[str, bytes]


@dataclass(frozen=True)
class BatchSummary:
    """What a batch leaves beside its tables."""

    sums: list[CategoryPart]  # for the categories' forecasts
    failures: list[tuple[str, str, str]]  # method, product and traceback
    seconds: dict[str, float]  # by step of the model


def warm_up() -> None:
    """Importing this module is most of it. pandera puts more work off until its first validation."""
    check_table("notes", pl.DataFrame({"note": [""]}))


def forecast_batch(
    job: engine.Job,
    learnt: engine.Learnt,
    sales: SalesBatch,
    adjustment_sums: dict[str, Array] | None,
    scored_since: date | None,
    threads: int,
) -> tuple[Parquets, BatchSummary]:
    """A Parquet file for each result table that has rows, validated; and for the `outcomes` from `scored_since` on."""
    spans: list[tuple[str, float]] = []

    check_cancelled = cancellation_check()

    @contextmanager
    def step(name: str) -> Iterator[None]:
        check_cancelled()
        start = time.thread_time()
        yield
        spans.append((name, time.thread_time() - start))

    rows = sales.read()
    batch = engine.run_batch(
        job, learnt, rows, step=step, adjustment_sums=adjustment_sums, outcomes_since=scored_since, threads=threads
    )
    tables = checked(batch.tables)
    if scored_since:
        tables["outcomes"] = to_parquet(batch.outcomes)
    seconds = {name: sum(span for of, span in spans if of == name) for name in dict(spans)}
    return tables, BatchSummary(batch.sums, list(batch.failures), seconds)


def sum_adjustments(job: engine.Job, learnt: engine.Learnt, sales: SalesBatch) -> dict[str, Array]:
    return engine.sum_adjustments(job, learnt, sales.read())


def checked(tables: Tables) -> Parquets:
    return {name: to_parquet(check_table(name, table)) for name, table in tables.by_name().items() if table.height}


def to_parquet(table: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    table.write_parquet(buffer, compression="lz4")
    return buffer.getvalue()
