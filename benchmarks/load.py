"""`casp load` of a large CSV file, beside DuckDB reading it into a table unchecked."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.table import Table, at_most
from benchmarks.timing import seconds
from tasks.simulation.retailer import DRIVERS, Retailer

_TYPES = {"week": "date", "store": "text", "product": "text"} | dict.fromkeys(("units", *DRIVERS), "double")


def run(bench: Bench) -> Iterator[Table]:
    inputs = Inputs(bench, bench.size(Retailer(products=112), quick=Retailer(stores=40, chains=4)))
    csv = inputs.csv()
    with bench.folder() as folder:
        bare = seconds(lambda: _read_bare(csv, folder))
    with inputs.loaded(csv) as (_, ours):
        yield Table(
            f"Load {inputs.rows():,} simulated rows from {csv.stat().st_size / 1e6:,.0f} MB of CSV",
            [
                {"loader": "DuckDB's typed `read_csv`", "seconds": bare},
                {"loader": "`casp load`"} | ours.row() | at_most(ours.seconds / bare, 3),
            ],
            "Both write a database file. Only the command's time includes starting Python.",
        )


def _read_bare(csv: Path, folder: Path) -> None:
    with duckdb.connect(folder / "bare.duckdb") as connection:
        connection.execute("create table sales as from read_csv(?, header = true, types = ?)", [str(csv), _TYPES])
