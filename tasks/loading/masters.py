"""The stores file and the product master. A later file changes only the rows and the columns that it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl
from duckdb import DuckDBPyConnection

from casp.inputs.files import FILES, LIFE_CYCLE, Column
from tasks.loading import queries

MasterKind = Literal["store", "product"]

_COLUMNS: dict[MasterKind, Mapping[str, Column]] = {"store": LIFE_CYCLE, "product": FILES["products"].columns}
_TYPES = {"id": "varchar", "text": "varchar", "date": "date", "number": "double", "flag": "boolean"}


@dataclass(frozen=True)
class Master:
    kind: MasterKind
    name: str
    rows: pl.DataFrame  # one row per store or product


def compare_master(connection: DuckDBPyConnection, master: Master) -> tuple[int, int, int]:
    """The numbers of its rows that are new, changed and unchanged."""
    text = master.rows.cast(pl.String)
    # A product's own id is an attribute too, so that a master with no other column is still a list of products.
    values = [
        text.select(id=text[master.kind], attribute=pl.lit(column.name), value=column)
        for column in text
        if column.name != "store"
    ]
    empty = pl.DataFrame(schema=dict.fromkeys(("id", "attribute", "value"), pl.String))
    connection.register("new_values", pl.concat([empty, *values]))
    [(new, changed)] = queries.rows(connection, "masters/count_changes", kind=master.kind)
    return new, changed, text.height - new - changed


def store_master(connection: DuckDBPyConnection, master: Master, levels: list[str], load_id: int) -> None:
    """Store the master that was last compared."""
    for step in ("add_store_units", "add_attributes"):
        own_levels = levels if master.kind == "store" else []
        queries.rows(connection, f"masters/{step}", kind=master.kind, levels=own_levels, load_id=load_id)


def define_master_views(connection: DuckDBPyConnection) -> None:
    marks = {}
    for kind, columns in _COLUMNS.items():
        given = {name for (name,) in queries.rows(connection, "masters/given_columns", kind=kind)} - {kind}
        marks[f"{kind}_columns"] = queries.listed(
            f"""(max(value) filter (attribute = '{name}'))::{_TYPES[column.cell]} as "{name}" """
            for name, column in columns.items()
            if name in given
        )
    queries.rows(connection, "views/masters", marks)
