"""Running the files of sql/load."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.warehouse import sql

Marks = Mapping[str, str]


def rows(connection: DuckDBPyConnection, name: str, marks: Marks | None = None, /, **parameters: object) -> list[Any]:
    """Run a file's statements, each with the parameters that it names. A `/* mark */` gives way to its text."""
    text = sql(f"load/{name}")
    for mark, replacement in (marks or {}).items():
        text = text.replace(f"/* {mark} */", replacement)
    found = []
    for statement in connection.extract_statements(text):
        found = connection.execute(statement, {key: parameters[key] for key in statement.named_parameters}).fetchall()
    return found


def frame(connection: DuckDBPyConnection, name: str, **parameters: object) -> pl.DataFrame:
    found: pl.DataFrame = connection.sql(sql(f"load/{name}"), params=parameters).pl()
    return found


def listed(expressions: Iterable[str]) -> str:
    """Expressions that carry on a list."""
    return "".join(f", {expression}" for expression in expressions)


def drivers(expressions: Iterable[str]) -> Marks:
    return {"drivers": listed(expressions)}
