"""The warehouse's tables of results. Those of the model are made from their declarations in `casp.tables`."""

import duckdb
import polars as pl

from casp import tables
from casp.inputs.files import EVERY_RUN, RunKind

# Made from the model's tables once a run is whole, and declared by their migrations alone.
_SUMMARIES: dict[RunKind, tuple[str, ...]] = {
    "backtest": ("gains", "loss_ratios", "metrics", "order_metrics", "category_metrics"),
}
TABLES: dict[RunKind, tuple[str, ...]] = {
    kind: (*(name for name, table in tables.TABLES.items() if kind in table.runs), *_SUMMARIES.get(kind, ()))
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
    for name, schema in tables.SCHEMAS.items():
        connection.execute(f"create table if not exists {name} (run_id varchar not null)")
        present = connection.table(name).columns
        for column, dtype in pl.Schema(schema).items():
            if column not in present:
                connection.execute(f'alter table {name} add column "{column}" {_SQL_TYPES[dtype]}')
