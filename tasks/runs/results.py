"""A run's results on disk before they are stored: one folder of Parquet files for each finished piece of work."""

import pickle
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

import polars as pl

from casp.tables import SCHEMAS
from tasks.runs.compute import BatchSummary, to_parquet
from tasks.workspace.files import atomic_path


class ResultFiles:
    """`pieces` names all the run's pieces, in order. Whole tables are made from them and replace their parts."""

    def __init__(self, folder: Path, pieces: Iterable[str]) -> None:
        self._folder = folder
        self._pieces = list(pieces)
        self._whole: dict[str, Path] = {}

    def has(self, piece: str) -> bool:
        return (self._folder / piece).exists()

    def save(self, piece: str, tables: Mapping[str, bytes], summary: BatchSummary | None = None) -> None:
        """A piece's folder appears only once it is complete, and replaces any earlier one."""
        partial = self._folder / f"{piece}.partial"
        for folder in (partial, self._folder / piece):
            shutil.rmtree(folder, ignore_errors=True)
        partial.mkdir()
        for name, parquet in {**tables, "summary": pickle.dumps(summary)}.items():
            with atomic_path(partial / name) as path:
                path.write_bytes(parquet)
        partial.rename(self._folder / piece)
        if piece not in self._pieces:
            self._pieces.append(piece)

    def summary(self, piece: str) -> BatchSummary:
        return cast(BatchSummary, pickle.loads((self._folder / piece / "summary").read_bytes()))

    def save_frames(self, piece: str, tables: Mapping[str, pl.DataFrame]) -> None:
        self.save(piece, {name: to_parquet(table) for name, table in tables.items()})

    def save_whole(self, name: str, table: pl.LazyFrame) -> None:
        path = self._folder / f"whole-{name}"
        table.sink_parquet(path)
        self._whole[name] = path

    def files(self, name: str, pieces: Iterable[str] | None = None) -> list[Path]:
        if name in self._whole:
            return [self._whole[name]]
        paths = (self._folder / piece / name for piece in pieces or self._pieces)
        return [path for path in paths if path.exists()]

    def scan(self, name: str, pieces: Iterable[str] | None = None) -> pl.LazyFrame:
        files = self.files(name, pieces)
        return pl.scan_parquet(files, glob=False) if files else pl.LazyFrame(schema=SCHEMAS[name])

    def products(self) -> int:
        return int(self.scan("models").select(pl.n_unique("product")).collect().item())

    def fallbacks(self, method: str | None = None) -> pl.DataFrame:
        """Each product for which this method failed, or any did, with the first `message`."""
        failed = self.scan("models").filter(pl.col("method").eq(method) if method else True, status="fallback")
        failed = failed.select("product", "message")
        return failed.unique("product", keep="first", maintain_order=True).collect()

    def tables(self, pieces: Iterable[str] | None = None) -> dict[str, pl.LazyFrame]:
        return {name: self.scan(name, pieces) for name in SCHEMAS}
