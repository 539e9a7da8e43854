"""Cells that come with a type, from Parquet or a database. Their values are taken as they are, never read as text."""

from decimal import Decimal
from typing import Any
from uuid import UUID

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from tasks.sources import cells

_FAR_MILLISECONDS = 10**15  # a time beyond this is no date to the libraries
_UTC = ("UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00")


def is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def numbers(array: Any) -> pl.Series:
    # By way of its digits, a 32-bit or a decimal 1.17 stays 1.17.
    exact = array.cast(pa.string()) if array.type == pa.float32() or pa.types.is_decimal(array.type) else array
    return pl.Series(exact.cast(pa.float64(), safe=False)).fill_nan(None)


def times(array: Any) -> tuple[pl.Series, pl.Series | None, bool]:
    """Timestamps on their own clock; the same in UTC if they are instants; and whether their zone is a local one."""
    array = array.cast(pa.timestamp("ms", array.type.tz), safe=False)
    array = pc.if_else(pc.less(pc.abs(array.cast(pa.int64())), _FAR_MILLISECONDS), array, None)
    if array.type.tz is None:
        return pl.Series(array), None, False
    return pl.Series(pc.local_timestamp(array)), pl.Series(array.cast(pa.timestamp("ms"))), array.type.tz not in _UTC


def distinct_text(array: Any) -> tuple[pl.Series, pl.Series]:
    """A column's distinct values as tidy text, and each row's place among them. A null is the last, an empty text."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_decimal(array.type) and array.type.bit_width < 128:
        array = array.cast(pa.decimal128(array.type.precision, array.type.scale))
    coded = array.dictionary_encode()
    values = coded.dictionary
    if pa.types.is_floating(values.type):
        text = cells.float_ids(pl.Series(values))
    elif is_text(values.type) or pa.types.is_integer(values.type):
        text = pl.Series(values).cast(pl.String)
    elif pa.types.is_temporal(values.type):
        text = pl.Series(values.cast(pa.string()))
    else:
        text = pl.Series([as_text(value) for value in values.to_pylist()], dtype=pl.String)
    codes = pl.Series(coded.indices).cast(pl.UInt32)
    if codes.has_nulls():
        text, codes = text.extend_constant("", 1), codes.fill_null(len(text))
    return cells.tidy(text), codes


def as_text(value: object) -> str | None:
    """The decimal 7.000 is the id 7. Bytes are text, a UUID or else a number, as a MySQL BIT is."""
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").removesuffix(".") if "." in f"{value:f}" else f"{value:f}"
    if isinstance(value, bytes | memoryview):
        raw = bytes(value)
        text = raw.decode(errors="surrogateescape")
        return text if text.isprintable() else str(UUID(bytes=raw) if len(raw) == 16 else int.from_bytes(raw[:80]))
    return None if value is None else str(value)
