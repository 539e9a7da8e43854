"""Tables with a column for each week or day, as planners keep them, turned into a row for each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from casp.errors import InputError
from tasks.sources import typed
from tasks.sources.dates import date_in
from tasks.sources.table import BLOCK_ROWS, Block, RawTable


def lengthened(table: RawTable, dated: list[int], values: str) -> RawTable:
    """The table with two more columns: each `dated` header, and the cell below it. Rows keep their numbers."""
    width, headers = len(table.header), [table.header[at].strip() for at in dated]
    if repeated := [header for header, times in Counter(headers).items() if times > 1]:
        raise InputError(f"{table.name} has several columns for {repeated[0]}. Keep the one that holds the {values}.")
    dates = pa.array([date_in(header) for header in headers])
    # Words such as "Week ending" say what the dates mean.
    title = headers[0].removesuffix(date_in(headers[0])).strip() or "date"

    def blocks(columns: list[int]) -> Iterator[Block]:
        kept = [at for at in columns if at < width]
        for block in table.blocks([*kept, *dated]):
            cells, numbers = _stacked(block, range(len(kept), len(block.cells)))
            height, step = len(block.rows), max(1, BLOCK_ROWS // len(dated))
            for first in range(0, height, step):
                rows = np.arange(first, min(first + step, height))
                row, week = np.repeat(rows, len(dated)), np.tile(np.arange(len(dated), dtype=np.int32), len(rows))
                cell = week * np.int64(height) + row
                long = {at: _coded(block.cells[place]).take(row) for place, at in enumerate(kept)}
                long |= {width: pa.DictionaryArray.from_arrays(week, dates), width + 1: cells.take(cell)}
                found = {
                    at: block.numbers[place].gather(row) for place, at in enumerate(kept) if place in block.numbers
                }
                found |= {} if numbers is None else {width + 1: numbers.gather(cell)}
                by_place = {place: found[at] for place, at in enumerate(columns) if at in found}
                yield Block(block.rows[row], [long[at] for at in columns], block.misshapen, by_place)

    header = ["" if at in dated else cell for at, cell in enumerate(table.header)]
    return replace(table, header=[*header, title, values], blocks=blocks)


def _coded(array: Any) -> Any:
    return array.dictionary_encode() if typed.is_text(array.type) else array


def _stacked(block: Block, places: range) -> tuple[Any, pl.Series | None]:
    """The columns one below the other, and those of their cells that are typed as numbers if only some are."""
    arrays = [block.cells[place] for place in places]
    if len({array.type for array in arrays}) == 1 and not block.numbers:
        return pa.chunked_array(arrays).combine_chunks(), None
    none = pl.repeat(None, len(block.rows), dtype=pl.Float64, eager=True)
    numbers = [
        typed.numbers(array) if typed.is_number(array.type) else block.numbers.get(place, none)
        for place, array in zip(places, arrays, strict=True)
    ]
    return pa.concat_arrays([array.cast(pa.string()) for array in arrays]), pl.concat(numbers)
