"""What workers do. Sales arrive and tables leave as bytes, so a worker needs no disk and no warehouse."""

import time
from collections import Counter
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
from tasks.executors import check_cancelled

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
    sales: bytes,
    adjustment_sums: dict[str, Array] | None,
    scored_since: date | None,
) -> tuple[Parquets, BatchSummary]:
    """A Parquet file for each result table that has rows, validated; and for the `outcomes` from `scored_since` on."""
    seconds: Counter[str] = Counter()

    @contextmanager
    def step(name: str) -> Iterator[None]:
        check_cancelled()
        start = time.thread_time()
        yield
        seconds.update({name: time.thread_time() - start})

    rows = pl.read_parquet(sales)
    batch = engine.run_batch(job, learnt, rows, step=step, adjustment_sums=adjustment_sums)
    tables = checked(batch.tables)
    if scored_since:
        tables["outcomes"] = to_parquet(engine.outcomes(job, rows).filter(pl.col("week") >= scored_since))
    return tables, BatchSummary(batch.sums, list(batch.failures), dict(seconds))


def sum_adjustments(job: engine.Job, learnt: engine.Learnt, sales: bytes) -> dict[str, Array]:
    return engine.sum_adjustments(job, learnt, pl.read_parquet(sales))


def checked(tables: Tables) -> Parquets:
    return {name: to_parquet(check_table(name, table)) for name, table in tables.by_name().items() if table.height}


def to_parquet(table: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    table.write_parquet(buffer, compression="lz4")
    return buffer.getvalue()
