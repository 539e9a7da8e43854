"""Files of simulated sales. Each is written once and reused by later runs."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from benchmarks.bench import Bench
from benchmarks.timing import Timing
from tasks.simulation.retailer import DRIVERS, Retailer
from tasks.workspace.files import atomic_path


@dataclass(frozen=True)
class Inputs:
    bench: Bench
    retailer: Retailer

    def __str__(self) -> str:
        shape = self.retailer
        return f"{shape.stores:,} x {shape.products:,} x {shape.weeks:,}"

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        shape = self.retailer
        path = self.bench.inputs / f"{shape.stores}-{shape.chains}-{shape.products}-{shape.weeks}" / name
        if not path.exists():
            with atomic_path(path) as partial:
                write(partial)
        return path

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.sales())

    def rows(self) -> int:
        return int(self.scan().select(pl.len()).collect().item())

    def stores(self) -> Path:
        return self.file("stores.csv", lambda path: self.retailer.store_table().write_csv(path))

    def sales(self) -> Path:
        """Parquet, streamed a product at a time."""
        products = self.retailer.sales_by_product
        stream = register_io_source(lambda *_: products(), schema=lambda: next(products()).schema)
        return self.file("sales.parquet", stream.sink_parquet)

    def csv(self) -> Path:
        return self.file("sales.csv", self.scan().sink_csv)

    def excel(self) -> Path:
        return self.file("sales.xlsx", lambda path: self.scan().collect().write_excel(path))

    def database(self) -> str:
        """The URI of an SQLite database with the table `sales`."""

        def write(path: Path) -> None:
            sales = self.scan().cast({"week": pl.String}).collect()
            with closing(sqlite3.connect(path)) as connection, connection:
                connection.execute(f"create table sales ({', '.join(sales.columns)})")
                connection.executemany(f"insert into sales values ({', '.join('?' * sales.width)})", sales.iter_rows())

        return f"sqlite:///{self.file('sales.db', write)}"

    def load(self, folder: Path, *source: object) -> Timing:
        """`casp load` of the stores and of `source`, by default the Parquet file."""
        options = "--stores", self.stores(), "--drivers", ",".join(DRIVERS)
        return self.bench.casp(folder, "load", *(source or [self.sales()]), *options)

    @contextmanager
    def loaded(self, *source: object) -> Iterator[tuple[Path, Timing]]:
        """A workspace that holds these sales, and what loading them took."""
        with self.bench.folder() as folder:
            yield folder, self.load(folder, *source)
