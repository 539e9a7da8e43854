"""Parquet copies of the current forecast and backtest, for readers who must not hold the warehouse open."""

from contextlib import ExitStack
from pathlib import Path

import duckdb
import polars as pl

from tasks.warehouse.connection import connect
from tasks.warehouse.runs import TABLES, Kind, Run, copy_table, current_run, list_runs
from tasks.workspace import Workspace
from tasks.workspace.files import atomic_path


def published_folder(workspace: Workspace, kind: Kind) -> Path:
    return workspace.published if kind == "forecast" else workspace.published / kind


def refresh_published(workspace: Workspace) -> None:
    """Make the published folder match the warehouse. This also finishes the work of a run that was killed."""
    with connect(workspace) as connection:
        runs = list_runs(connection)
        for kind, tables in TABLES.items():
            # The run's own record is replaced last, so it vouches for the other files.
            paths = {table: published_folder(workspace, kind) / f"{table}.parquet" for table in ("runs", *tables)}
            run = current_run(runs, kind)
            if run is None:
                for path in paths.values():
                    path.unlink(missing_ok=True)
            elif not _holds(paths["runs"], run):
                _publish(connection, run, paths)


def _holds(record: Path, run: Run) -> bool:
    try:
        return run.run_id in pl.read_parquet(record, columns=["run_id"], glob=False)["run_id"]
    except (OSError, pl.exceptions.PolarsError):
        return False


def _publish(connection: duckdb.DuckDBPyConnection, run: Run, paths: dict[str, Path]) -> None:
    """Every file is written before any is replaced."""
    with ExitStack() as files:
        for table, path in paths.items():
            copy_table(connection, run, table, files.enter_context(atomic_path(path)))
