"""What workers do. Everything arrives and leaves as bytes, so a worker needs no disk and no warehouse.

The model and pandera are imported inside the functions: a process that only hands out the work never pays for them.
"""

import pickle
from io import BytesIO

import polars as pl

from casp.options import Options
from casp.survey import Survey


def create_jobs(
    options: Options, survey: Survey, drivers: list[str], weeks: int | None, frames: dict[str, pl.DataFrame]
) -> dict[tuple[str, ...], bytes]:
    """A pickled job for the quick methods together, and one for each of the slow, dense ones."""
    from casp.engine import Job
    from casp.model.rules import DENSE_METHODS

    quick = tuple(method for method in options.methods if method not in DENSE_METHODS)
    groups = [quick, *((method,) for method in options.methods if method in DENSE_METHODS)]
    return {
        methods: pickle.dumps(
            Job.create(
                options.model_copy(update={"methods": methods}), survey, drivers=drivers, backtest_weeks=weeks, **frames
            )
        )
        for methods in groups
        if methods
    }


def forecast_batch(job: bytes, batch: bytes) -> dict[str, bytes]:
    """From a Parquet file of sales to one for each result table that has rows, checked against its schema."""
    from casp.engine import run_batch
    from schemas.outputs import check_table

    tables = run_batch(pickle.loads(job), pl.read_parquet(batch)).by_name()
    return {name: to_parquet(check_table(name, table)) for name, table in tables.items() if table.height}


def to_parquet(table: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    table.write_parquet(buffer, compression="lz4")
    return buffer.getvalue()
