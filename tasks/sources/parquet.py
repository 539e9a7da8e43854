"""Parquet files, and data sets: folders of them that make one table, such as sales/product=a/part-0.parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from casp.errors import InputError
from tasks.sources import typed
from tasks.sources.partitions import folder_keys, repeated
from tasks.sources.table import BLOCK_ROWS, Block, RawTable

ENDINGS = {".parquet", ".pq"}
_ROWS_FOR_A_DICTIONARY = 10_000


def data_set_of(path: Path) -> Path:
    """The folder of the data set that a file belongs to, or else the file itself."""
    partitions = len(folder_keys(path))
    is_part = path.suffix.lower() in ENDINGS and (partitions or path.parent.suffix.lower() in ENDINGS)
    return path.parents[partitions] if is_part else path


def parts_of(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if not path.name.startswith((".", "_")))
    return sorted(path for path in found if path.is_file() and data_set_of(path) == folder)


def open_parquet(path: Path, name: str) -> RawTable:
    """The folders' keys are columns too. Rows are numbered on through the files, in the order of their names."""
    if (path / "_delta_log").is_dir():
        raise InputError(f"{name} is a Delta table, whose folder also holds old rows. Export it as plain Parquet.")
    parts = parts_of(path) if path.is_dir() else [path]
    if not parts:
        raise InputError(f"{name} is a folder, and no Parquet data set.")
    with parts[0].open("rb") as file:
        header = pq.read_schema(file).names
    # The folders above the workspace, which its name leaves out, say nothing about the rows.
    header += [key for key in folder_keys(Path(name) / parts[0].relative_to(path)) if key not in header]

    def blocks(columns: list[int]) -> Iterator[Block]:
        last_row = 0
        for cells in _gathered(
            batch for part in parts for batch in _batches(part, [header[at] for at in columns], name)
        ):
            yield Block(np.arange(len(cells[0])) + last_row + 1, cells)
            last_row += len(cells[0])

    return RawTable(name, header, blocks, "parquet")


def _batches(path: Path, columns: list[str], name: str) -> Iterator[list[Any]]:
    partitions = folder_keys(path)
    with path.open("rb") as file:
        footer = pq.read_metadata(file)
        schema = footer.schema.to_arrow_schema()
        own = [column for column in dict.fromkeys(columns) if column in schema.names]
        if missing := [column for column in columns if column not in own and column not in partitions]:
            raise InputError(f"{name}: its file {path.parent.name}/{path.name} lacks the column {missing[0]}.")
        # Each row group has a dictionary of its own, which pays only if the group is large.
        is_coded = footer.num_rows >= _ROWS_FOR_A_DICTIONARY * footer.num_row_groups
        coded = [column for column in own if is_coded and typed.is_text(schema.field(column).type)]
        parquet = pq.ParquetFile(file, metadata=footer, read_dictionary=coded, pre_buffer=False, buffer_size=1 << 20)
        for batch in parquet.iter_batches(BLOCK_ROWS, columns=own):
            yield [
                batch.column(column) if column in own else repeated(partitions[column], batch.num_rows)
                for column in columns
            ]


def _gathered(batches: Iterator[list[Any]]) -> Iterator[list[Any]]:
    """Every block has a cost, so the rows of small files are put together."""
    waiting: list[list[Any]] = []
    rows = 0
    for batch in batches:
        if waiting and (rows + len(batch[0]) > BLOCK_ROWS or [a.type for a in batch] != [a.type for a in waiting[0]]):
            yield _joined(waiting)
            waiting, rows = [], 0
        waiting.append(batch)
        rows += len(batch[0])
    if waiting:
        yield _joined(waiting)


def _joined(batches: list[list[Any]]) -> list[Any]:
    return batches[0] if len(batches) == 1 else [pa.concat_arrays(arrays) for arrays in zip(*batches, strict=True)]
