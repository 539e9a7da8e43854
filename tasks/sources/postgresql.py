"""A query's rows from PostgreSQL by COPY, which is several times quicker than fetching them as Python objects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import psycopg
import pyarrow as pa
import pyarrow.csv

from tasks.sources.table import Block

BLOCK_BYTES = 8 << 20
_TEXT = pa.dictionary(pa.int32(), pa.string())
_TYPES = (
    dict.fromkeys(["int2", "int4", "int8"], pa.int64())
    | dict.fromkeys(["float4", "float8"], pa.float64())
    | {"bool": pa.bool_(), "timestamp": pa.timestamp("us"), "timestamptz": pa.timestamp("us", "UTC")}
)


def can_copy(connection: psycopg.Connection[Any]) -> bool:
    """Some other servers speak PostgreSQL's protocol, but have no such COPY."""
    try:
        with connection.transaction(), connection.cursor().copy("copy (select 1) to stdout (format csv)") as rows:
            return bool(list(rows))
    except psycopg.Error:
        return False


def copied(connection: psycopg.Connection[Any], query: str, values: Any, columns: list[int]) -> Iterator[Block]:
    cursor = psycopg.ClientCursor(connection)
    query = cursor.mogrify(query, values)
    cursor.execute("select set_config('datestyle', 'ISO', true), set_config('client_encoding', 'UTF8', true)")
    kinds = [column.type_display.partition("(")[0] for column in cursor.execute(f"{query} limit 0").description or []]
    text, last_row = bytearray(), 0
    with cursor.copy(f"copy ({query}) to stdout (format csv)") as rows:
        for row in rows:
            text += row
            if len(text) > BLOCK_BYTES:
                yield (block := _block(text, kinds, columns, last_row))
                text, last_row = bytearray(), last_row + len(block.rows)
    if text:
        yield _block(text, kinds, columns, last_row)


def _block(text: bytearray, kinds: list[str], columns: list[int], last_row: int) -> Block:
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(text) + 1, column_names=[*map(str, range(len(kinds)))]
        ),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types={str(at): _TYPES.get(kinds[at], _TEXT) for at in columns},
            include_columns=[*map(str, set(columns))],
            null_values=["", "infinity", "-infinity"],
            true_values=["t"],
            false_values=["f"],
        ),
    )
    block = Block(np.arange(table.num_rows) + last_row + 1, [table[str(at)].combine_chunks() for at in columns])
    for place, (at, array) in enumerate(zip(columns, block.cells, strict=True)):
        if kinds[at] == "numeric":
            digits = pl.Series(array.dictionary).str.replace(r"(\.\d*[1-9])0+$|\.0+$", "$1")
            block.cells[place] = pa.DictionaryArray.from_arrays(array.indices, digits.to_arrow())
            block.numbers[place] = digits.cast(pl.Float64, strict=False).fill_nan(None).gather(pl.Series(array.indices))
    return block
