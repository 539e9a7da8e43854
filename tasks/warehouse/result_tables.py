"""The warehouse's tables of results. Those of the model are made from their declarations in `casp.tables`."""

import duckdb
import polars as pl

from casp import tables
from casp.inputs.files import EVERY_RUN, RunKind

# Filled once the model has run. All but the last are declared by their migrations.
_LATER: dict[RunKind, tuple[str, ...]] = {
    "forecast": ("releases",),
    "backtest": ("gains", "loss_ratios", "metrics", "order_metrics", "category_metrics"),
    "inventory": ("savings",),
}
TABLES: dict[RunKind, tuple[str, ...]] = {
    kind: (*(name for name, table in tables.TABLES.items() if kind in table.runs), *_LATER.get(kind, ()))
    for kind in EVERY_RUN
}
_SQL_TYPES = {
    pl.String(): "varchar",
    pl.Date(): "date",
    pl.Int32(): "integer",
    pl.Float64(): "double",
    pl.Boolean(): "boolean",
    pl.List(pl.Float64): "double[]",
}


def declare_result_tables(connection: duckdb.DuckDBPyConnection) -> None:
    """Add the tables and columns that are missing. To rename or drop one takes a migration."""
    from casp.ordering import savings

    for name, schema in (tables.SCHEMAS | {"savings": savings.SCHEMA}).items():
        connection.execute(f"create table if not exists {name} (run_id varchar not null)")
        present = connection.table(name).columns
        for column, dtype in pl.Schema(schema).items():
            if column not in present:
                connection.execute(f'alter table {name} add column "{column}" {_SQL_TYPES[dtype]}')
