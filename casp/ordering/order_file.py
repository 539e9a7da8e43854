"""The rows that go to an ERP."""

import polars as pl

from casp.errors import InputError
from casp.inputs.columns import row_in_words, typed
from casp.inputs.files import ID

_KEY = ("store", "depot", "product")


def order_file(order_lines: pl.DataFrame, release: pl.DataFrame | None = None) -> pl.DataFrame:
    """The first method's lines, without those that the gate holds.

    `release` names held lines to send all the same, by any of store, depot and product; a null stands for all.
    """
    lines = order_lines.filter(pl.col("method") == pl.col("method").first()).with_row_index("line")
    held, released = lines.filter(pl.col("held").is_not_null()), []
    if release is not None and not set(_KEY) & set(release.columns):
        raise InputError(f"release needs a column among {', '.join(_KEY)}")
    for row in () if release is None else typed("release", release, dict.fromkeys(_KEY, ID)).iter_slices(1):
        named = held.filter(True, *(pl.col(name) == row[name][0] for name in _KEY if row[name][0] is not None))
        if named.is_empty():
            raise InputError(f"no order for {row_in_words(row, _KEY)} is held")
        released += named["line"].to_list()
    sent = lines.filter(pl.col("held").is_null() | pl.col("line").is_in(released))
    return sent.drop("line", "method", "held").sort("supplier", *_KEY, nulls_last=True)
