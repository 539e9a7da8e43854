"""Stock flags that are the wrong way round. Shelves that sell are mostly stocked, whatever the flags say."""

from datetime import date

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries

_FEWEST_FLAGS, _NEARLY_ALL = 20, 0.75


def refuse_if_inverted(connection: DuckDBPyConnection, name: str, rows: pl.LazyFrame, first: date, last: date) -> None:
    """Call it once the views hold the file, whose rows these are."""
    if "out_of_stock" not in rows.collect_schema():
        return
    if not rows.select(2 * pl.col("out_of_stock").sum().cast(pl.Int64) > pl.len()).collect().item():
        return
    [(selling, flagged)] = queries.rows(connection, "joined/flagged_sales", first_date=first, last_date=last)
    if flagged >= max(_FEWEST_FLAGS, _NEARLY_ALL * selling):
        raise InputError(
            f"{name} says that the shelf was empty for {flagged:,} of the {selling:,} weekly figures with sales. "
            "Are in_stock and out_of_stock the wrong way round? Rename the column, or name the other in --column or "
            "--join. Nothing was loaded."
        )
