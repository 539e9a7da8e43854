"""The integers that stand for store and product ids in the warehouse, and for a whole row's key."""

from pathlib import Path

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from casp.errors import InputError
from tasks.loading import queries

Hashes = NDArray[np.uint64]

MAX_IDS = {"store": 1_000_000, "product": 10_000_000}
_STORE_BITS, _PRODUCT_BITS = 20, 24
_ODD = np.uint64(0x9E3779B97F4A7C15)
_BUCKET_STARTS = np.arange(1, 16, dtype=np.uint64) << np.uint64(60)


class Ids:
    """The keys of one kind of id. Loads take turns, so a load can number its new ids before it writes."""

    def __init__(self, connection: DuckDBPyConnection, kind: str) -> None:
        self.kind = kind
        self.keys: dict[str, int] = dict(queries.rows(connection, "state/ids", kind=kind))
        self.stored = len(self.keys)
        self.aliases: dict[str, str] = {}  # another spelling -> the id that it stands for
        self.unsold: set[str] = set()  # the spellings that have a key, but no sales
        self._look_up = pl.Enum([])  # most of the keys, for a whole column at once

    def encode(self, ids: pl.Series) -> pl.Series:
        """The keys of an Enum column."""
        names, codes = ids.dtype.categories, ids.to_physical()  # type: ignore[attr-defined]
        names = names.replace(self.aliases) if self.aliases else names
        if len(self.keys) > 1.1 * len(self._look_up.categories):
            self._look_up = pl.Enum(list(self.keys))
        keys = (
            names.cast(self._look_up, strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy(writable=True)
        )
        missing = np.flatnonzero((keys < 0) & (np.bincount(codes.to_numpy(), minlength=len(names)) > 0))
        keys[missing] = [self.keys.setdefault(name, len(self.keys)) for name in names.gather(missing).to_list()]
        if len(self.keys) > MAX_IDS[self.kind]:
            raise InputError(
                f"There are over {MAX_IDS[self.kind]:,} {self.kind}s, the limit. Is the column the right one?"
            )
        return pl.Series(f"{self.kind}_key", keys).gather(codes)

    def sold(self) -> pl.Series:
        return pl.Series([name for name in self.keys if name not in self.unsold], dtype=pl.String)

    def table(self) -> pl.DataFrame:
        """Every key and its id. The new ones come after the first `stored`."""
        keys = pl.int_range(len(self.keys), dtype=pl.Int32, eager=True)
        return pl.DataFrame({f"{self.kind}_key": keys, self.kind: pl.Series(list(self.keys), dtype=pl.String)})


def row_keys(facts: pl.DataFrame) -> Hashes:
    """One evenly spread number for each date, store and product. Different keys never share one."""
    day, store, product = (
        facts[name].to_physical().to_numpy().astype(np.uint64) for name in ("date", "store_key", "product_key")
    )
    packed: Hashes = (((day << np.uint64(_STORE_BITS)) | store) << np.uint64(_PRODUCT_BITS)) | product
    return packed * _ODD


class RepeatFinder:
    """Whether any row key comes twice, with only a sixteenth of them in memory at a time."""

    def __init__(self, folder: Path) -> None:
        self._buckets = [folder / f"keys-{number}" for number in range(len(_BUCKET_STARTS) + 1)]

    def add(self, keys: Hashes) -> None:
        keys = np.sort(keys)
        for bucket, part in zip(self._buckets, np.split(keys, keys.searchsorted(_BUCKET_STARTS)), strict=True):
            with bucket.open("ab") as file:
                file.write(part.data)

    def finish(self) -> bool:
        found = False
        for bucket in filter(Path.exists, self._buckets):
            if not found:
                keys = np.fromfile(bucket, dtype=np.uint64)
                keys.sort()
                found = bool((keys[1:] == keys[:-1]).any())
            bucket.unlink()
        return found
