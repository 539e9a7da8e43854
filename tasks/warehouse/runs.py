"""Forecasts and backtests in the warehouse, each under its run id."""

import glob
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal

import duckdb
import polars as pl

from casp.errors import InputError
from tasks.warehouse.connection import connect
from tasks.warehouse.statements import sql
from tasks.workspace import Workspace

Kind = Literal["forecast", "backtest"]

TABLES: dict[Kind, tuple[str, ...]] = {
    "forecast": ("forecasts", "orders", "models", "explanations", "fans", "history", "flags", "notes"),
    "backtest": ("forecasts", "orders", "models", "scores", "loss_ratios", "metrics", "order_metrics", "notes"),
}


@dataclass(frozen=True)
class Run:
    run_id: str
    kind: Kind
    created_at: datetime
    origin: date
    products: int
    fallback_products: int
    data_version: str
    settings: dict[str, Any]
    published_at: datetime | None = None
    is_current: bool = False

    def report(self, workspace: Workspace) -> Path:
        return workspace.reports / f"{self.kind}-{self.run_id}.html"


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def list_runs(connection: duckdb.DuckDBPyConnection) -> list[Run]:
    """Newest first."""
    runs = connection.sql(sql("runs/list_runs"))
    records = (dict(zip(runs.columns, row, strict=True)) for row in runs.fetchall())
    return [Run(**record | {"settings": json.loads(record["settings"])}) for record in records]


def current_run(runs: Iterable[Run], kind: Kind) -> Run | None:
    return next((run for run in runs if run.kind == kind and run.is_current), None)


def find_run(connection: duckdb.DuckDBPyConnection, name: str) -> Run:
    """By its id or either end of it, or "forecast" or "backtest" for the published one."""
    runs, name = list_runs(connection), name.strip().lower()
    found = [
        run
        for run in runs
        if run.run_id.startswith(name) or run.run_id.endswith(name) or (run.is_current and run.kind == name)
    ]
    if len(found) > 1:
        raise InputError(f"{name!r} fits {len(found)} runs. Give more of the id; `casp status` lists them.")
    if not found:
        raise InputError(f"There is no run {name!r} in this folder's warehouse. `casp status` lists the runs.")
    return found[0]


def store_run(workspace: Workspace, run: Run, files: Mapping[str, list[Path]]) -> Run:
    """Add the run and its tables, from Parquet files, in one transaction."""
    with connect(workspace, write=True) as connection:
        if _supersedes(connection, run):
            run = replace(run, published_at=utc_now(), is_current=True)
        record = asdict(run) | {"settings": json.dumps(run.settings)}
        del record["is_current"]
        connection.execute(sql("runs/add_run"), record)
        for table, paths in files.items():
            if paths:
                rows = connection.read_parquet([glob.escape(str(path)) for path in paths], hive_partitioning=False)
                columns = map(duckdb.ColumnExpression, connection.table(table).columns[1:])
                rows.select(duckdb.ConstantExpression(run.run_id), *columns).insert_into(table)
    return run


def _supersedes(connection: duckdb.DuckDBPyConnection, run: Run) -> bool:
    """A run that saw fewer weeks never replaces the published one, unless that one's last week was since undone."""
    current = current_run(list_runs(connection), run.kind)
    if current is None or (run.origin, run.created_at) > (current.origin, current.created_at):
        return True
    [(last_week,)] = connection.execute(sql("runs/last_week")).fetchall()
    return last_week is not None and current.origin > last_week >= run.origin


def copy_table(connection: duckdb.DuckDBPyConnection, run: Run, table: str, path: Path) -> None:
    """Write one run's rows of a table as Parquet."""
    of_run = duckdb.ColumnExpression("run_id") == duckdb.ConstantExpression(run.run_id)
    connection.table(table).filter(of_run).to_parquet(str(path), use_tmp_file=False)


def scan_table(connection: duckdb.DuckDBPyConnection, run: Run, table: str, folder: Path) -> pl.LazyFrame:
    """One run's rows of a table, copied to a scratch folder so that they can be read after the lock is let go."""
    if table not in TABLES[run.kind]:
        raise InputError(f"A {run.kind} has no table {table!r}. Its tables are {', '.join(TABLES[run.kind])}.")
    path = folder / f"{run.run_id}-{table}.parquet"
    copy_table(connection, run, table, path)
    return pl.scan_parquet(path, glob=False).drop("run_id")


def prune_runs(workspace: Workspace, keep: int) -> list[Run]:
    """Delete all but the newest `keep` runs of each kind, with their reports. The published runs always stay."""
    if not workspace.warehouse.exists():
        return []
    with connect(workspace, write=True) as connection:
        runs = list_runs(connection)
        old = [run for kind in TABLES for run in [run for run in runs if run.kind == kind][keep:] if not run.is_current]
        for run in old:
            for table in (*TABLES[run.kind], "runs"):
                connection.execute(f"delete from {table} where run_id = ?", [run.run_id])
    for run in old:
        run.report(workspace).unlink(missing_ok=True)
    return old
