"""The warehouse's format. Version N is reached by running `sql/migrations/<N>_*.sql` in name order."""

from pathlib import Path

import duckdb

from casp.errors import InputError
from tasks.warehouse.statements import SQL_FOLDER, sql

MIGRATIONS = SQL_FOLDER / "migrations"


def current_format() -> int:
    return max(_number(path) for path in MIGRATIONS.glob("*.sql"))


def stored_format(connection: duckdb.DuckDBPyConnection, path: Path) -> int:
    """The format of an open warehouse, which must be one that this version of the program knows."""
    try:
        [(version,)] = connection.execute(sql("warehouse/get_format")).fetchall()
    except duckdb.CatalogException:
        raise InputError(f"{path} is not a casp warehouse. Move it away, or work in another folder.") from None
    if version > current_format():
        raise InputError(
            f"{path} has format {version}, and this casp knows formats up to {current_format()}. "
            "Upgrade casp-forecast; the warehouse was not changed."
        )
    return int(version)


def migrate(connection: duckdb.DuckDBPyConnection, version: int) -> None:
    """Bring a warehouse from `version` (0 if empty) to the current format, in one transaction."""
    from tasks.warehouse.result_tables import declare_result_tables  # It needs polars, which is slow to import.

    connection.begin()
    for path in sorted(MIGRATIONS.glob("*.sql")):
        if _number(path) > version:
            connection.execute(path.read_text(encoding="utf-8"))
    declare_result_tables(connection)
    connection.execute(sql("warehouse/set_format"), {"number": current_format()})
    connection.commit()


def _number(path: Path) -> int:
    return int(path.name.split("_")[0])
