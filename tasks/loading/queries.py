"""Running the files of sql/load."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.warehouse import sql


def rows(connection: DuckDBPyConnection, name: str, drivers: Iterable[str] = (), /, **parameters: object) -> list[Any]:
    """Run a file. Its `/* drivers */` mark gives way to an expression for each driver, after a comma."""
    text = sql(f"load/{name}").replace("/* drivers */", "".join(f", {expression}" for expression in drivers))
    return connection.execute(text, parameters).fetchall()


def frame(connection: DuckDBPyConnection, name: str, **parameters: object) -> pl.DataFrame:
    found: pl.DataFrame = connection.sql(sql(f"load/{name}"), params=parameters).pl()
    return found
