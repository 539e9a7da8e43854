"""Checks on one frame by itself: its columns' types and ranges, and its key."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from casp.errors import InputError
from casp.inputs.files import Cell, Column

DTYPES: dict[Cell, Any] = {
    "id": pl.String,
    "text": pl.String,
    "date": pl.Date,
    "number": pl.Float64,
    "flag": pl.Boolean,
}


def typed(name: str, frame: pl.DataFrame, columns: Mapping[str, Column]) -> pl.DataFrame:
    """Just these columns, of their types and in their ranges. One that may be left out is then all null."""
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"{name} must be a polars DataFrame, not {type(frame).__name__}")
    if missing := [
        column for column, rule in columns.items() if (rule.required or rule.filled) and column not in frame
    ]:
        raise InputError(f"{name} has no column {', '.join(map(repr, missing))}; it has {', '.join(frame.columns)}")
    return pl.DataFrame(
        _typed(name, frame[column], rule)
        if column in frame
        else pl.Series(column, dtype=DTYPES[rule.cell]).extend_constant(None, len(frame))
        for column, rule in columns.items()
    )


def _typed(name: str, given: pl.Series, rule: Column) -> pl.Series:
    if rule.cell == "date" and given.dtype.is_numeric():
        raise InputError(f"{name}: {given.name} must hold dates, not numbers")
    is_text_date = rule.cell == "date" and given.dtype == pl.String
    try:
        values = given.str.to_date("%Y-%m-%d") if is_text_date else given.cast(DTYPES[rule.cell])
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]} (column {given.name!r})") from None
    if rule.cell == "number":
        values = values.fill_nan(None)
        wrong = (values < rule.least) | (values > rule.most)
        if (wrong := wrong | (values != values.round()) if rule.whole else wrong).any():
            row = wrong.arg_true()[0]
            found = "infinite" if values.is_infinite()[row] else f"{values[row]:g}"
            raise InputError(f"{name}: {given.name} is {found} in row {row}, and must be {rule.range_in_words}")
    if rule.filled and values.has_nulls():
        raise InputError(f"{name}: {given.name} is empty in row {values.is_null().arg_max()}")
    return values


def check_unique(name: str, frame: pl.DataFrame, key: Sequence[str]) -> None:
    keys = frame.select(key)
    if key and keys.hash_rows().n_unique() < len(keys) and len(repeated := keys.filter(keys.is_duplicated())):
        raise InputError(f"{name} has more than one row for {row_in_words(repeated, key)}")


def check_weekday(name: str, weeks: pl.Series, anchor: date) -> None:
    if len(others := weeks.filter(weeks.dt.weekday() != anchor.isoweekday())):
        raise InputError(
            f"{name}: the week {others[0]} is a {others[0]:%A}, but the latest week of sales is dated by a {anchor:%A}"
        )


def row_in_words(rows: pl.DataFrame, key: Sequence[str]) -> str:
    """The first row, as "store 7, product tea"."""
    named = [f"{column} {rows[column][0]}" for column in key if rows[column][0] is not None]
    return ", ".join(named) or "everything"


def listing(names: pl.Series) -> str:
    shown = ", ".join(names.sort().head(3))
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3:,} more"
