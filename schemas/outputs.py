"""The checks that `casp.tables` declares, made before results are stored. A failure here is a fault of the program."""

import math
from collections.abc import Iterator
from functools import cache

import pandera.polars as pa
import polars as pl

from casp.tables import SCHEMAS, TABLES, Table


@cache
def schema(name: str) -> pa.DataFrameSchema:
    """All the columns share their checks, as pandera spends milliseconds on each of its own, in every batch."""
    columns, rules = dict(pl.Schema(SCHEMAS[name])), dict(_rules(TABLES[name]))
    checks = [
        pa.Check(lambda data: dict(data.lazyframe.collect_schema()) == columns, error=f"its columns are {columns}"),
        pa.Check(lambda data: data.lazyframe.select(pl.all_horizontal(*rules.values())), error="; ".join(rules)),
    ]
    return pa.DataFrameSchema(checks=checks, unique=list(TABLES[name].key) or None, name=name)


def _rules(table: Table) -> Iterator[tuple[str, pl.Expr]]:
    """Each in words, and as an expression that is false for a row that breaks it."""
    for name, rule in table.columns.items():
        value = pl.col(name)
        if not rule.nullable:
            yield f"{name} is filled", (value.fill_nan(None) if rule.dtype == pl.Float64 else value).is_not_null()
        if rule.values:
            yield f"{name} is one of {rule.values}", value.is_in(rule.values)
        if rule.between:
            closed = rule.between[1] < math.inf
            yield f"{name} is within {rule.between}", value.is_between(*rule.between, "both" if closed else "left")
    if {"week", "origin"} <= table.columns.keys():
        yield "week is after origin", pl.col("week") > pl.col("origin")


def check_table(name: str, table: pl.DataFrame) -> pl.DataFrame:
    schema(name).validate(table)
    return table
