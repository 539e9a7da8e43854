"""Forecasts and backtests in the warehouse, each under its run id."""

import glob
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from casp.errors import InputError
from casp.inputs.files import RunKind
from tasks.warehouse.connection import connect
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.statements import sql
from tasks.workspace import Workspace


@dataclass(frozen=True)
class Run:
    run_id: str
    kind: RunKind
    created_at: datetime
    origin: date
    products: int
    fallback_products: int
    data_version: str
    settings: dict[str, Any]
    sales_read_at: datetime
    by_weekly_job: bool = False
    published_at: datetime | None = None
    revision: int = 0
    is_current: bool = False
    is_outdated: bool = False  # It saw a load that has since been undone.

    @property
    def method(self) -> str:
        """The one that is published, and that reports lead with."""
        return str(self.settings["methods"][0])

    @property
    def is_weekly_publication(self) -> bool:
        return self.by_weekly_job and self.published_at is not None

    def report(self, workspace: Workspace) -> Path:
        return workspace.reports / f"{self.kind}-{self.run_id}.html"


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def list_runs(connection: duckdb.DuckDBPyConnection) -> list[Run]:
    """Newest first."""
    runs = connection.sql(sql("runs/list_runs"))
    records = (dict(zip(runs.columns, row, strict=True)) for row in runs.fetchall())
    return [Run(**record | {"settings": json.loads(record["settings"])}) for record in records]


def current_run(runs: Iterable[Run], kind: RunKind) -> Run | None:
    return next((run for run in runs if run.kind == kind and run.is_current), None)


def final_forecasts(runs: Iterable[Run]) -> list[Run]:
    """For each week, oldest first, the forecast that was published last. Trials and outdated runs do not count."""
    published = [run for run in runs if run.kind == "forecast" and run.published_at and not run.is_outdated]
    return list({run.origin: run for run in sorted(published, key=lambda run: (run.origin, run.published_at))}.values())


def find_run(connection: duckdb.DuckDBPyConnection, name: str) -> Run:
    """By its id or either end of it, or by its kind for the published one."""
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


def add_run(connection: duckdb.DuckDBPyConnection, run: Run, files: Mapping[str, list[Path]]) -> None:
    """Add the run, unpublished, and its tables from Parquet files."""
    [statement] = connection.extract_statements(sql("runs/add_run"))
    record = vars(run) | {"settings": json.dumps(run.settings)}
    connection.execute(statement, {name: record[name] for name in statement.named_parameters})
    for table, paths in files.items():
        if paths:
            rows = read_files(connection, paths)
            columns = map(duckdb.ColumnExpression, connection.table(table).columns[1:])
            rows.select(duckdb.ConstantExpression(run.run_id), *columns).insert_into(table)


def read_files(connection: duckdb.DuckDBPyConnection, paths: Iterable[Path]) -> duckdb.DuckDBPyRelation:
    return connection.read_parquet([glob.escape(str(path)) for path in paths], hive_partitioning=False)


def mark_published(connection: duckdb.DuckDBPyConnection, run: Run) -> Run:
    run = replace(run, published_at=utc_now(), is_current=True)
    connection.execute(sql("runs/publish_run"), {"run_id": run.run_id, "published_at": run.published_at})
    return run


def rows_of(
    connection: duckdb.DuckDBPyConnection, run: Run, table: str, method: str | None = None
) -> duckdb.DuckDBPyRelation:
    """One run's rows of a table: of all its methods, or of one."""
    rows = connection.table(table)
    for column, value in (("run_id", run.run_id), ("method", method)):
        if value and column in rows.columns:
            rows = rows.filter(duckdb.ColumnExpression(column) == duckdb.ConstantExpression(value))
    return rows


def scan_table(
    connection: duckdb.DuckDBPyConnection, run: Run, table: str, folder: Path, method: str | None = None
) -> pl.LazyFrame:
    """One run's rows of a table, copied to a scratch folder so that they can be read after the lock is let go."""
    if table not in TABLES[run.kind]:
        raise InputError(f"A {run.kind} has no table {table!r}. Its tables are {', '.join(TABLES[run.kind])}.")
    path = folder / f"{run.run_id}-{table}.parquet"
    rows_of(connection, run, table, method).to_parquet(str(path), use_tmp_file=False)
    return pl.scan_parquet(path, glob=False).drop("run_id")


def prune_runs(workspace: Workspace, keep: int) -> list[Run]:
    """Delete all but the newest `keep` runs of each kind, with their reports. The published runs always stay."""
    if not workspace.warehouse.exists():
        return []
    with connect(workspace, write=True) as connection:
        runs = list_runs(connection)
        # The weekly job's latest run stays too: it is what tells that other runs are trials.
        kept = [run for run in runs if run.is_current] + [run for run in runs if run.is_weekly_publication][:1]
        old = [run for kind in TABLES for run in [run for run in runs if run.kind == kind][keep:] if run not in kept]
        for run in old:
            for table in (*TABLES[run.kind], "runs"):
                connection.execute(f"delete from {table} where run_id = ?", [run.run_id])
    for run in old:
        for page in workspace.reports.glob(f"{run.report(workspace).stem}*.html"):
            page.unlink(missing_ok=True)
    return old
