"""The schemas of the files that `casp.inputs.files` declares.

A column's `metadata` says how its cells are read; its `description` finishes the sentence "must be ...".
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date

import pandera.polars as pa
import polars as pl

from casp.inputs import files
from casp.inputs.files import FILES, ID, LIFE_CYCLE, Column, driver_columns, needed

FIRST_DATE, LAST_DATE = date(1970, 1, 1), date(2099, 12, 31)
MAX_ID_LENGTH = 200


def schema(columns: Mapping[str, Column]) -> pa.DataFrameSchema:
    return pa.DataFrameSchema({name: _column(rule) for name, rule in columns.items()})


def _column(rule: Column) -> pa.Column:
    dtype: type[pl.DataType] | None = pl.Float64
    match rule.cell:
        case "date":
            dtype, checks = pl.Date, [pa.Check.in_range(FIRST_DATE, LAST_DATE)]
            must_be = f"a real date or ISO week in the years {FIRST_DATE.year} to {LAST_DATE.year}"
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
        metadata={"cell": rule.cell, "per_percent": rule.per_percent},
    )


def sales(drivers: Iterable[str], prices: Iterable[str], words: Iterable[str] = ()) -> pa.DataFrameSchema:
    """Negative units are returns. An empty driver is unknown, and the sale still counts."""
    columns = driver_columns(drivers, prices, words)
    return schema(files.SALES | {name: replace(rule, required=True) for name, rule in columns.items()})


def stores(levels: Iterable[str]) -> pa.DataFrameSchema:
    return schema({"store": needed(ID)} | dict.fromkeys(levels, replace(ID, required=True)) | LIFE_CYCLE)


def of_file(
    name: str, drivers: Iterable[str] = (), prices: Iterable[str] = (), words: Iterable[str] = ()
) -> pa.DataFrameSchema:
    """For one of `FILES`, or "own_forecasts"."""
    file = files.OWN_FORECASTS if name == "own_forecasts" else FILES[name]
    return schema(file.with_drivers(drivers, prices, words).columns)


def plan(drivers: Iterable[str], prices: Iterable[str]) -> pa.DataFrameSchema:
    return of_file("plan", drivers, prices)


ETA, WEIGHTS, OWN_FORECASTS = of_file("eta"), of_file("weights"), of_file("own_forecasts")
STOCK = of_file("stock").select_columns(["store", "product", "on_hand", "on_order", "case_size"])
