"""The values that a database driver returns, as a block of typed columns."""

from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from tasks.sources.table import Block
from tasks.sources.typed import as_text

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), date: pa.date32(), bool: pa.bool_()}


def block_of(rows: NDArray[np.int64], columns: list[tuple[Any, ...]]) -> Block:
    block = Block(rows, [])
    for at, values in enumerate(columns):
        if (array := _of_one_type(values)) is None:
            array, block.numbers[at] = _as_text_and_numbers(values)
        block.cells.append(array)
    return block


def _of_one_type(values: tuple[Any, ...]) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {datetime}:
        # The zone in which a server sends an instant is its own, and says nothing about the shops.
        if next(filter(None, values)).tzinfo:
            return pa.array([value and value.astimezone(UTC) for value in values], pa.timestamp("us", "UTC"))
        return pa.array(values, pa.timestamp("us"))
    with suppress(KeyError, OverflowError):
        return pa.array(values, _TYPES[kinds.pop()]) if len(kinds) == 1 else None
    return None


def _as_text_and_numbers(values: tuple[Any, ...]) -> tuple[Any, pl.Series]:
    """As an id, a decimal needs all of its digits; as a number, it must not be read again by a decimal mark."""
    places: dict[Any, int] = {}
    hashable = (str(value) if isinstance(value, list | dict | bytearray) else value for value in values)
    codes = pa.array([places.setdefault(value, len(places)) for value in hashable], pa.int32())
    numbers = [float(value) if type(value) in (int, float, Decimal) else None for value in places]
    texts = [str(value).removesuffix(".0") if type(value) is float else as_text(value) or "" for value in places]
    by_row = pl.Series(numbers, dtype=pl.Float64).fill_nan(None).gather(pl.Series(codes))
    return pa.DictionaryArray.from_arrays(codes, pa.array(texts, pa.string())), by_row
