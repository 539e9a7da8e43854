"""Files of simulated sales. Each is written once and reused by later runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from datetime import timedelta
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
        path = self.bench.inputs / "-".join(map(str, astuple(self.retailer))) / name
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

    def products(self) -> Path:
        return self.file("products.csv", lambda path: self.retailer.product_table().write_csv(path))

    def weeks(self, back: int, count: int, suffix: str) -> Path:
        """A file of `count` weeks that ends `back` weeks before the last."""
        last = self.retailer.last_week - timedelta(weeks=back)
        rows = self.scan().filter(pl.col("week").is_between(last - timedelta(weeks=count - 1), last))
        return self.file(f"{count}-to-{last}{suffix}", rows.sink_csv if suffix == ".csv" else rows.sink_parquet)

    @contextmanager
    def loaded(
        self, sales: Path | None = None, *, products: bool = False, server: bool = True
    ) -> Iterator[tuple[Path, Timing]]:
        """A workspace that holds the stores and these sales, by default all, and what loading them took."""
        options = ["--stores", self.stores(), "--drivers", ",".join(DRIVERS)]
        options += ["--products", self.products()] if products else []
        with self.bench.folder() as folder:
            yield folder, self.bench.casp(folder, "load", sales or self.sales(), *options, server=server)
