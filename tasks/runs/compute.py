"""What workers do. Everything arrives and leaves as bytes, so a worker needs no disk and no warehouse.

The model and pandera are imported inside the functions: a process that only hands out the work never pays for them.
"""

import pickle
from dataclasses import replace
from io import BytesIO
from typing import Any

import polars as pl

from casp.options import Options
from casp.survey import Survey

# Input files that grow with the number of products. A batch is sent only its own rows of them.
BY_PRODUCT = ("plan", "eta", "stock")
Jobs = dict[tuple[str, ...], bytes]
Parquets = dict[str, bytes]


def warm_up() -> None:
    """Do the imports, and the work that pandera puts off until its first validation."""
    import casp.engine
    from schemas.outputs import check_table

    for name, table in casp.Tables().by_name().items():
        check_table(name, table)


def create_jobs(
    options: Options,
    survey: Survey,
    drivers: list[str],
    weeks: int | None,
    frames: dict[str, pl.DataFrame],
    batches: list[pl.Series],
) -> tuple[Jobs, list[Parquets]]:
    """A pickled job for the quick methods together and for each slow, dense one; and each batch's input rows.

    `batches` holds the products of each batch.
    """
    from casp.engine import Job
    from casp.model.uncertainty.rules import DENSE_METHODS

    job = Job.create(options, survey, drivers=drivers, backtest_weeks=weeks, **frames)
    inputs = {kind: rows for kind in BY_PRODUCT if (rows := getattr(job, kind)) is not None}
    shares = {kind: _share_out(rows, batches) for kind, rows in inputs.items()}
    quick = tuple(method for method in options.methods if method not in DENSE_METHODS)
    groups = [quick, *((method,) for method in options.methods if method in DENSE_METHODS)]
    bare: dict[str, Any] = dict.fromkeys(inputs)
    jobs: Jobs = {
        methods: pickle.dumps(replace(job, options=job.options.model_copy(update={"methods": methods}), **bare))
        for methods in groups
        if methods
    }
    return jobs, [{kind: parts[number] for kind, parts in shares.items()} for number in range(len(batches))]


def _share_out(rows: pl.DataFrame, batches: list[pl.Series]) -> list[bytes]:
    """Each batch's rows. Those that name no product are about all products."""
    numbers = {product: number for number, products in enumerate(batches) for product in products}
    batch = pl.col("product").replace_strict(numbers, default=None, return_dtype=pl.Int32)
    parts = {number: part for (number,), part in rows.group_by(batch)}
    return [
        to_parquet(pl.concat(parts.get(key, rows.clear()) for key in (None, number))) for number in range(len(batches))
    ]


def forecast_batch(job: bytes, sales: bytes, inputs: Parquets) -> Parquets:
    """From Parquet files of sales and other inputs to one for each result table that has rows, validated."""
    from casp.engine import run_batch
    from schemas.outputs import check_table

    whole_job = replace(pickle.loads(job), **{kind: pl.read_parquet(rows) for kind, rows in inputs.items()})
    tables = run_batch(whole_job, pl.read_parquet(sales)).by_name()
    return {name: to_parquet(check_table(name, table)) for name, table in tables.items() if table.height}


def to_parquet(table: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    table.write_parquet(buffer, compression="lz4")
    return buffer.getvalue()
