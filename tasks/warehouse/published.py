"""Parquet copies of the current forecast and backtest, for readers who must not hold the warehouse open."""

from contextlib import ExitStack
from pathlib import Path

import duckdb
import polars as pl

from casp.errors import InputError
from casp.inputs.files import RunKind
from tasks.warehouse.connection import connect
from tasks.warehouse.export import write_table
from tasks.warehouse.order_file import stored_order_file
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import Run, current_run, find_run, list_runs, mark_published, rows_of
from tasks.workspace import Workspace
from tasks.workspace.files import atomic_path
from tasks.workspace.outputs import ORDER_FILE

_ORDER_FILES = (f"{ORDER_FILE}.csv", f"{ORDER_FILE}.parquet")
# All that could be ordered from, of a forecast that saw a load which has been undone.
_WITHDRAWN = (*_ORDER_FILES, "orders", "order_lines")


def published_folder(workspace: Workspace, kind: RunKind) -> Path:
    return workspace.published if kind == "forecast" else workspace.published / kind


def refresh_published(workspace: Workspace) -> None:
    """Make the published folder match the warehouse. This also finishes the work of a run that was killed.

    An order file that an ERP has moved away is not written again, since its orders would then go out twice.
    """
    with connect(workspace) as connection:
        runs = list_runs(connection)
        for kind, tables in TABLES.items():
            # The run's own record is replaced last, so it vouches for the other files.
            paths = {table: published_folder(workspace, kind) / f"{table}.parquet" for table in ("runs", *tables)}
            if kind == "forecast":
                paths |= {name: workspace.published / name for name in _ORDER_FILES}
            run = current_run(runs, kind)
            is_outdated = run is not None and run.is_outdated and kind == "forecast"
            for name in list(paths if run is None else _WITHDRAWN if is_outdated else ()):
                paths.pop(name).unlink(missing_ok=True)
            if run is not None and not _holds(paths["runs"], run):
                _publish(connection, run, paths)


def publish_run(workspace: Workspace, name: str) -> Run:
    """Put a stored run in the place of the published one."""
    with connect(workspace) as connection:
        run = find_run(connection, name)
    if run.is_outdated:
        raise InputError(f"Run {run.run_id} saw a load that has since been undone. Run the {run.kind} again.")
    with connect(workspace, write=True) as connection:
        run = mark_published(connection, run)
    refresh_published(workspace)
    return run


def after_undo(workspace: Workspace) -> str | None:
    """Withdraw the orders if they came from sales that are gone, and say what to do about the forecast."""
    refresh_published(workspace)
    with connect(workspace) as connection:
        return outdated_warning(list_runs(connection))


def outdated_warning(runs: list[Run]) -> str | None:
    live = current_run(runs, "forecast")
    if live is None or not live.is_outdated:
        return None
    return (
        f"The published forecast, {live.run_id}, was made from a load that has been undone, so no orders are "
        "published. Do not order from it: replace it by `casp forecast --publish` or `casp weekly`."
    )


def _holds(record: Path, run: Run) -> bool:
    try:
        return (run.run_id, run.revision) in pl.read_parquet(record, columns=["run_id", "revision"], glob=False).rows()
    except (OSError, pl.exceptions.PolarsError):
        return False


def _publish(connection: duckdb.DuckDBPyConnection, run: Run, paths: dict[str, Path]) -> None:
    """Every table is written before any is replaced. Of a forecast, one method is published."""
    method = run.method if run.kind == "forecast" else None
    with ExitStack() as files:
        for name, path in paths.items():
            if name not in _ORDER_FILES:
                partial = files.enter_context(atomic_path(path))
                rows_of(connection, run, name, method).to_parquet(str(partial), use_tmp_file=False)
        if order_files := [paths[name] for name in _ORDER_FILES if name in paths]:
            lines = stored_order_file(connection, run).lazy()
            for path in order_files:
                write_table(lines, path, ORDER_FILE)
