"""What the reports are told about a stored run."""

from datetime import UTC
from hashlib import sha256
from pathlib import Path

import duckdb
import polars as pl

from casp.errors import InputError
from tasks.report import Background, RunInfo, write_pair_page
from tasks.warehouse import connect
from tasks.warehouse.order_file import find_forecast
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import Run, rows_of
from tasks.warehouse.snapshot import Snapshot, take_snapshot
from tasks.workspace import Workspace
from tasks.workspace.files import scratch


def run_info(run: Run) -> RunInfo:
    return RunInfo(run.run_id, run.created_at.replace(tzinfo=UTC), run.settings, trial=run.published_at is None)


def background(snapshot: Snapshot, **earlier: pl.LazyFrame | None) -> Background:
    sales = [batch.scan() for batch in snapshot.batches]
    return Background(snapshot.stores, snapshot.products, sales, **earlier)


def explain_pair(workspace: Workspace, name: str, unit: str, product: str, out: Path | None) -> Path:
    """Write the page of one product in one store or chain, and return its path from the workspace."""
    if out is not None and out.suffix.lower() != ".html":
        raise InputError(f"The page is HTML: end the name {out.name!r} in .html.")
    with connect(workspace) as connection:
        run = find_forecast(connection, name)
        tables = {table: _of_product(rows_of(connection, run, table), product) for table in TABLES["forecast"]}
    if tables["orders"].is_empty() and tables["flags"].is_empty():
        raise InputError(f"Run {run.run_id} has no product {product!r}. The store comes first, then the product's id.")
    # Ids may hold any character, so the file is named by a digest of them.
    report = run.report(workspace).relative_to(workspace.root)
    path = out or report.with_stem(f"{report.stem}-{sha256(repr((unit, product)).encode()).hexdigest()[:8]}")
    with scratch(workspace) as folder:
        snapshot = take_snapshot(workspace, folder, as_of=run.origin, products=[product])
        lazy = {table: rows.lazy() for table, rows in tables.items()}
        write_pair_page(workspace.root / path.expanduser(), run_info(run), lazy, background(snapshot), product, unit)
    return path


def _of_product(rows: duckdb.DuckDBPyRelation, product: str) -> pl.DataFrame:
    if "product" in rows.columns:
        rows = rows.filter(duckdb.ColumnExpression("product") == duckdb.ConstantExpression(product))
    frame: pl.DataFrame = rows.pl()
    return frame.drop("run_id")
