"""The checks that `casp.tables` declares, made before results are stored. A failure here is a fault of the program."""

import math
from functools import cache

import pandera.polars as pa
import polars as pl

from casp.tables import TABLES, Column


@cache
def schema(name: str) -> pa.DataFrameSchema:
    table = TABLES[name]
    looks_ahead = pa.Check(lambda data: data.lazyframe.select(pl.col("week") > pl.col("origin")), name="looks_ahead")
    return pa.DataFrameSchema(
        {column: _column(rule) for column, rule in table.columns.items()},
        checks=[looks_ahead] if {"week", "origin"} <= table.columns.keys() else [],
        unique=list(table.key) or None,
        strict=True,
        name=name,
    )


def _column(rule: Column) -> pa.Column:
    checks = [pa.Check.isin(rule.values)] if rule.values else []
    if rule.between:
        checks.append(pa.Check.in_range(*rule.between, include_max=rule.between[1] < math.inf))
    return pa.Column(rule.dtype, checks, nullable=rule.nullable)


def check_table(name: str, table: pl.DataFrame) -> pl.DataFrame:
    schema(name).validate(table)
    return table
