"""Running the files of sql/load."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.warehouse import sql


def rows(connection: DuckDBPyConnection, name: str, **parameters: object) -> list[Any]:
    return connection.execute(sql(f"load/{name}"), parameters).fetchall()


def frame(connection: DuckDBPyConnection, name: str, **parameters: object) -> pl.DataFrame:
    return connection.sql(sql(f"load/{name}"), params=parameters).pl()


def with_drivers(name: str, expressions: Iterable[str], joiner: str = ",") -> str:
    """A file's text, with its `/* drivers */` mark replaced by an expression for each driver."""
    return sql(f"load/{name}").replace("/* drivers */", "".join(f"{joiner} {text} " for text in expressions))
