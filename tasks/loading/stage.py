"""Validate one table of sales into Parquet files shaped like the warehouse's facts, without holding the warehouse."""

import glob
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.calendar import Dates
from tasks.loading.drivers import DriverColumns
from tasks.loading.keys import Ids, RepeatFinder, row_keys
from tasks.sources.layout import ONLY_PRODUCT, plain
from tasks.sources.problems import PROBLEMS
from tasks.sources.reader import Reader

MAX_ROWS = 2_000_000_000
NO_TIME = -1
# Divides DuckDB's own. Larger ones leave it slivers, which it then spends a second of every later commit on merging.
_ROW_GROUP = 61_440
_DATE_OR_AMOUNT = re.compile(r"\d{4}|\d[-/.,:]\d")

RowKind = Literal["totals", "items", "returns"]


@dataclass(frozen=True)
class Encoding:
    """How the warehouse stores ids and drivers."""

    stores: Ids
    products: Ids
    drivers: DriverColumns


@dataclass
class Staged:
    """The good rows of one table, in `folder`."""

    reader: Reader
    folder: Path
    encoding: Encoding
    drivers: list[str]
    written_ns: int | None  # when its file was last written; a database has no such time
    rows_by_date: Counter[date] = field(default_factory=Counter)
    ranges: dict[str, float] = field(default_factory=dict)  # the least and the most of some columns
    columns: dict[str, str] = field(default_factory=dict)  # of the drivers that it has
    labels: dict[str, str] = field(default_factory=dict)
    has_repeats: bool = False
    uses_times: bool = True
    figures: int = 0  # its rows, once those for the same date, time, store and product are one
    row_kind: RowKind = "totals"
    problems: pl.DataFrame = field(default_factory=PROBLEMS.to_frame)
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.reader.table.name

    @property
    def from_database(self) -> bool:
        return self.written_ns is None

    @property
    def dates(self) -> Dates:
        header = self.reader.headers.get("week", "week")
        return Dates(self.name, header, self.rows_by_date, self.reader.formats.has_times)

    @property
    def has_times(self) -> bool:
        return self.ranges["last_second"] != NO_TIME

    @property
    def reach(self) -> dict[str, object]:
        """The ranges of dates and keys that it speaks for. A database also does for the products that it leaves out."""
        products = {"first_product_key": 0, "last_product_key": 2**31 - 1} if self.from_database else {}
        return {"first_date": min(self.rows_by_date), "last_date": max(self.rows_by_date), **self.ranges, **products}

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(sorted(self.folder.glob("*.parquet")), glob=False, hive_partitioning=False)

    def define_view(self, connection: DuckDBPyConnection) -> None:
        files = f"{glob.escape(str(self.folder))}/*.parquet"
        queries.rows(connection, "stage/staged", files=files, last_date=max(self.rows_by_date))

    def fill(self) -> None:
        self.reader.read_all(self._write)

    def read_labels(self) -> None:
        """An unused column with one value in the first block, other than a date or an amount, may name a till."""
        table, unused = self.reader.table, set(self.reader.unused_columns)
        places = [at for at, header in enumerate(table.header) if header.strip() in unused]
        if self.from_database or not places:
            return
        for at, cells in zip(places, next(table.blocks(places)).cells, strict=True):
            values = [] if pa.types.is_nested(cells.type) else cells.unique()[:3].drop_null().to_pylist()
            texts = {str(value).strip() for value in values} - {""}
            if len(texts) == 1 and not _DATE_OR_AMOUNT.search(text := texts.pop()):
                self.labels[plain(table.header[at])] = text[:200]

    def _facts(self, frame: pl.DataFrame) -> pl.DataFrame:
        only = pl.repeat(ONLY_PRODUCT, frame.height, dtype=pl.Enum([ONLY_PRODUCT]), eager=True)
        words = {name: not frame[name].dtype.is_numeric() for name in self.drivers if name in frame}
        self.columns = {name: self.encoding.drivers.column(name, words=is_words) for name, is_words in words.items()}
        second = pl.col("second").fill_null(0) if self.uses_times and "second" in frame else pl.lit(NO_TIME)
        return frame.select(
            "row",
            pl.col("week").alias("date"),
            second.cast(pl.Int32).alias("second"),
            self.encoding.stores.encode(frame["store"]),
            self.encoding.products.encode(frame.get_column("product", default=only)),
            "units",
            "out_of_stock" if "out_of_stock" in frame.columns else pl.lit(None, pl.Boolean).alias("out_of_stock"),
            *(pl.col(name).cast(pl.String if words[name] else pl.Float64).alias(self.columns[name]) for name in words),
            *(_unused_cells(frame) if self.reader.read_unused else ()),
        )

    def _write(self, blocks: Iterator[pl.DataFrame]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.rows_by_date, self.ranges, repeats = Counter(), {}, RepeatFinder(self.folder)
        # One block is written while the next is checked.
        with ThreadPoolExecutor(1) as pool:
            written: Future[None] = pool.submit(lambda: None)
            for number, frame in enumerate(blocks):
                written.result()
                written = pool.submit(self._write_block, frame, number, repeats)
            written.result()
        self.has_repeats = repeats.finish()

    def _write_block(self, frame: pl.DataFrame, number: int, repeats: RepeatFinder) -> None:
        facts = self._facts(frame)
        with (self.folder / f"{number:06}.parquet").open("wb") as file:
            facts.write_parquet(file, compression="uncompressed", statistics=False, row_group_size=_ROW_GROUP)
        repeats.add(row_keys(facts))
        for column in ("second", "store_key", "product_key", "units"):
            values = facts[column].to_numpy()
            for end, pick, value in ((f"first_{column}", min, values.min()), (f"last_{column}", max, values.max())):
                self.ranges[end] = pick(value.item(), self.ranges.get(end, value.item()))
        self.rows_by_date.update(dict(facts["date"].value_counts().rows()))
        if self.rows_by_date.total() > MAX_ROWS:
            raise InputError(f"{self.name} has over {MAX_ROWS:,} rows, the limit. Split it into several files.")


def _unused_cells(frame: pl.DataFrame) -> list[pl.Expr]:
    """Hashes of the unused cells: of all, and of the labels, which unlike amounts start with a letter."""
    cells = [frame[name].cast(pl.String).fill_null("") for name in frame.columns if name.startswith("unused ")]
    labels = [pl.when(cell.str.contains(r"^\p{L}")).then(cell).otherwise(pl.lit("")) for cell in cells]
    return [
        pl.concat_str(pl.lit(""), *labels, separator="\t").hash().alias("label"),
        pl.concat_str(pl.lit(""), *cells, separator="\t").hash().alias("unused"),
    ]
