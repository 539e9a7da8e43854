"""The schemas of the files that `casp.inputs.files` declares.

A column's `description` finishes the sentence "must be ...".
"""

from collections.abc import Mapping

import pandera.polars as pa
import polars as pl

from casp.inputs.files import Column

MAX_ID_LENGTH = 200


def schema(columns: Mapping[str, Column]) -> pa.DataFrameSchema:
    return pa.DataFrameSchema({name: _column(rule) for name, rule in columns.items()})


def _column(rule: Column) -> pa.Column:
    dtype: type[pl.DataType] | None = pl.Float64
    match rule.cell:
        case "date":
            dtype, checks = pl.Date, [pa.Check.in_range(rule.first_date, rule.last_date)]
            must_be = f"a real date or ISO week in the years {rule.first_date.year} to {rule.last_date.year}"
        case "id":
            # No dtype: each block of rows has an Enum of its own ids.
            dtype, checks = None, [pa.Check(lambda data: data.lazyframe.select(pl.col(data.key) != ""))]
            must_be = f"an id of at most {MAX_ID_LENGTH} characters that no spreadsheet has rounded"
        case "text":
            dtype, checks, must_be = None, [], "text"
        case "flag":
            checks, must_be = [pa.Check.isin([0.0, 1.0])], "yes or no, true or false, or 1 or 0"
        case "number":
            whole = pa.Check(lambda data: data.lazyframe.select(pl.col(data.key) == pl.col(data.key).round()))
            checks, must_be = [pa.Check.in_range(rule.least, rule.most), *[whole] * rule.whole], rule.range_in_words
    return pa.Column(
        dtype,
        checks,
        required=rule.required,
        nullable=not rule.filled,
        description=must_be,
    )
