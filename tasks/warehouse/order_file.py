"""A stored forecast's orders as an ERP takes them, and the release of those that were held."""

import duckdb
import polars as pl

from casp.errors import InputError
from casp.ordering.order_file import order_file
from tasks.warehouse.connection import connect
from tasks.warehouse.runs import Run, find_run, rows_of, utc_now
from tasks.warehouse.statements import sql
from tasks.workspace import Workspace

LINE = ["store", "depot", "product"]


def stored_order_file(connection: duckdb.DuckDBPyConnection, run: Run) -> pl.DataFrame:
    return order_file(_lines(connection, run))


def held_lines(connection: duckdb.DuckDBPyConnection, run: Run) -> pl.DataFrame:
    return _lines(connection, run).drop_nulls("held")


def release_lines(workspace: Workspace, name: str, places: list[str], products: list[str]) -> tuple[Run, pl.DataFrame]:
    """Release the held lines of these stores or depots, and products; an empty list means all. Returns those lines."""
    with connect(workspace) as connection:
        run = find_forecast(connection, name)
    if run.is_outdated:
        raise InputError(f"Run {run.run_id} saw a load that has since been undone. Forecast again.")
    with connect(workspace, write=True) as connection:
        lines = held_lines(connection, run)
        for what, ids, column in (("store", places, pl.coalesce("store", "depot")), ("product", products, "product")):
            held = lines.select(id=column)["id"]
            if unknown := [given for given in ids if given not in held]:
                raise InputError(f"No such order is held for the {what} {unknown[0]!r}. `casp held` lists them.")
            lines = lines.filter(held.is_in(ids)) if ids else lines
        if lines.height:
            rows = lines.select(pl.lit(run.run_id).alias("run_id"), *LINE, released_at=utc_now())
            connection.from_arrow(rows.to_arrow()).insert_into("releases")
            connection.execute(sql("runs/revise_run"), {"run_id": run.run_id})
    return run, order_file(lines.with_columns(held=pl.lit(None, pl.String)))


def find_forecast(connection: duckdb.DuckDBPyConnection, name: str) -> Run:
    run = find_run(connection, name)
    if run.kind != "forecast":
        raise InputError(f"Run {run.run_id} is not a forecast, so it has no orders to send.")
    return run


def _lines(connection: duckdb.DuckDBPyConnection, run: Run) -> pl.DataFrame:
    """The lines of the run's first method. A released one is held no longer."""
    lines: pl.DataFrame = rows_of(connection, run, "order_lines", run.method).pl().drop("run_id")
    releases = rows_of(connection, run, "releases").pl().drop("run_id")
    lines = lines.join(releases, LINE, "left", nulls_equal=True, maintain_order="left")
    return lines.with_columns(held=pl.when(pl.col("released_at").is_null()).then("held")).drop("released_at")
