"""Columns that stand in the names of a file's folders, as in sales/product=a/."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from tasks.sources.table import Block, RawTable, Wanted

_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_keys(path: Path) -> dict[str, str | None]:
    folders = (folder.name.partition("=") for folder in takewhile(lambda folder: "=" in folder.name, path.parents))
    return {unquote(key): None if value == _NULL else unquote(value) for key, _, value in folders}


def repeated(value: str | None, rows: int) -> Any:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([value or ""]))


def with_folder_keys(table: RawTable, path: Path, wanted: Wanted) -> RawTable:
    """The table, with the wanted columns that only its folders have."""
    own, width = wanted.matches(table.header).keys(), len(table.header)
    keys = {key: value for key, value in folder_keys(path).items() if wanted.matches([key]).keys() - own}
    values = list(keys.values())

    def blocks(columns: list[int]) -> Iterator[Block]:
        asked = [at for at in columns if at < width]
        for block in table.blocks(asked):
            cells = [
                block.cells[asked.index(at)] if at < width else repeated(values[at - width], len(block.rows))
                for at in columns
            ]
            yield replace(block, cells=cells)

    return replace(table, header=[*table.header, *keys], blocks=blocks) if keys else table
