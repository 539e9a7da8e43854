"""Validate one table of sales into Parquet files shaped like the warehouse's facts, without holding the warehouse."""

import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from casp.errors import InputError
from tasks.loading.keys import Ids, RepeatFinder, fingerprint, row_keys
from tasks.sources.calendar import Dates
from tasks.sources.layout import ONLY_PRODUCT
from tasks.sources.reader import Reader

MAX_ROWS = 2_000_000_000


@dataclass(frozen=True)
class Encoding:
    """How the warehouse stores ids and drivers."""

    stores: Ids
    products: Ids
    driver_columns: dict[str, str]

    def facts(self, frame: pl.DataFrame) -> pl.DataFrame:
        only = pl.repeat(ONLY_PRODUCT, frame.height, dtype=pl.Enum([ONLY_PRODUCT]), eager=True)
        return frame.select(
            "row",
            pl.col("week").alias("date"),
            self.stores.encode(frame["store"]),
            self.products.encode(frame.get_column("product", default=only)),
            "units",
            "out_of_stock" if "out_of_stock" in frame.columns else pl.lit(None, pl.Boolean).alias("out_of_stock"),
            *(pl.col(driver).alias(column) for driver, column in self.driver_columns.items()),
        )


@dataclass
class Staged:
    """The good rows of one table, in `folder`."""

    reader: Reader
    folder: Path
    rows_by_date: Counter[date] = field(default_factory=Counter)
    key_ranges: dict[str, int] = field(default_factory=dict)
    fingerprint: str = ""
    has_repeats: bool = False
    from_database: bool = False

    @property
    def name(self) -> str:
        return self.reader.table.name

    @property
    def dates(self) -> Dates:
        return Dates(self.name, self.reader.headers["week"], self.rows_by_date, self.reader.formats.has_times)

    def fill(self, encoding: Encoding) -> None:
        self.reader.read_all(lambda frames: self._write(map(encoding.facts, frames)))

    def _write(self, blocks: Iterator[pl.DataFrame]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.rows_by_date, repeats, total = Counter(), RepeatFinder(self.folder), 0
        for number, facts in enumerate(blocks):
            with (self.folder / f"{number:06}.parquet").open("wb") as file:
                facts.write_parquet(file, compression="uncompressed", statistics=False)
            self._widen_key_ranges(facts)
            keys = row_keys(facts)
            repeats.add(keys)
            total += fingerprint(keys, facts.drop("row", "date", "store_key", "product_key"))
            self.rows_by_date.update(dict(facts["date"].value_counts().rows()))
            if self.rows_by_date.total() > MAX_ROWS:
                raise InputError(f"{self.name} has over {MAX_ROWS:,} rows, the limit. Split it into several files.")
        self.has_repeats = repeats.finish()
        self.fingerprint = f"{self.rows_by_date.total()}-{total % 2**64:016x}"

    def _widen_key_ranges(self, facts: pl.DataFrame) -> None:
        for kind in ("store", "product"):
            keys = facts[f"{kind}_key"].to_numpy()
            for name, pick, key in ((f"first_{kind}", min, int(keys.min())), (f"last_{kind}", max, int(keys.max()))):
                self.key_ranges[name] = pick(key, self.key_ranges.get(name, key))
