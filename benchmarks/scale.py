"""Loading and forecasting one simulated retailer by the commands, with the memory that they take."""

from pathlib import Path

import polars as pl

from benchmarks.inputs import Inputs
from benchmarks.table import Row, Table
from tasks.workspace import Workspace

SHAPE, WAREHOUSE = "stores x products x weeks", "warehouse GB"


def load_and_forecast(inputs: Inputs, sales: Path | None = None) -> list[Row]:
    """`sales` takes the place of the retailer's own."""
    sales = sales or inputs.sales()
    size = {SHAPE: str(inputs), "rows": pl.scan_parquet(sales).select(pl.len()).collect().item()}
    with inputs.loaded(sales, products=inputs.retailer.long_tail) as (folder, loading):
        stored = {WAREHOUSE: Workspace(folder).warehouse.stat().st_size / 1e9}
        forecasting = inputs.bench.casp(folder, "forecast")
    return [size | {"command": "load"} | loading.row() | stored, size | {"command": "forecast"} | forecasting.row()]


def beside(title: str, first: list[Row], second: list[Row], ratio: str) -> Table:
    compared = [row | {ratio: row["seconds"] / other["seconds"]} for other, row in zip(first, second, strict=True)]
    return Table(title, first + compared)
