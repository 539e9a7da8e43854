"""The forecasts that were published before, beside the sales that have since arrived."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tasks.warehouse.connection import connect
from tasks.warehouse.runs import Run, read_files
from tasks.warehouse.statements import sql
from tasks.workspace import Workspace


def with_actuals(
    workspace: Workspace, query: str, runs: Sequence[Run], outcomes: list[Path], path: Path
) -> pl.LazyFrame:
    """The rows of `sql/runs/<query>.sql`, written to `path` so that they can be read after the lock is let go."""
    with connect(workspace) as connection:
        connection.register("outcomes", read_files(connection, outcomes))
        connection.register("final_runs", pl.DataFrame({"run_id": run.run_id, "method": run.method} for run in runs))
        connection.sql(sql(f"runs/{query}")).to_parquet(str(path), use_tmp_file=False)
    return pl.scan_parquet(path, glob=False)
