"""Make one figure of a table's rows for the same date, store and product, and refuse a table with many bad rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.drivers import rolled_up
from tasks.loading.request import Overlap
from tasks.loading.stage import Staged
from tasks.sources.layout import Layout
from tasks.sources.problems import MAX_BAD_ROWS, PROBLEMS, count, describe, some
from tasks.warehouse.connection import scratch_connection

_FEW_ADDED = 0.1


def merge_repeats(staged: Staged, layout: Layout, overlap: Overlap | None) -> None:
    """Daily rows add up. A week's rows do if a label such as the channel tells them apart, or if the user says so."""
    staged.figures, staged.problems = staged.rows_by_date.total(), staged.reader.problems
    are_items = staged.has_times or "units" not in staged.reader.headers
    if staged.has_repeats and (layout.grain == "daily" or overlap == "add" or are_items):
        with _rewriting(staged) as connection:
            queries.rows(connection, "stage/add_up_rows", _roll_ups(staged, layout))
        are_items = True
    elif staged.has_repeats:
        are_items = _add_up_labels(staged, layout) > _FEW_ADDED * staged.figures
    if staged.ranges["first_units"] < 0 and staged.ranges["last_units"] <= 0:
        staged.row_kind = "returns"
    elif are_items:
        staged.row_kind = "items"


def bad_rows(problems: pl.DataFrame) -> int:
    """In a file with a column for each week, each of a row's weeks counts."""
    return problems.n_unique(["row", "week"])


def refuse_if_too_bad(staged: Staged, limit: float) -> None:
    bad, unreadable = bad_rows(staged.problems), staged.reader.problems
    read = staged.rows_by_date.total() + bad_rows(unreadable)
    if staged.figures and bad <= min(limit * read, MAX_BAD_ROWS):
        return
    message = (
        f"{staged.name} was refused, and nothing was loaded: {bad:,} of its {read:,} rows are bad, and the limit "
        f"is {limit * 100:g}% (max_bad_share in casp.toml's [source]).\n{describe(staged.name, staged.problems)}"
    )
    if staged.problems.height > unreadable.height:
        message += "\nIf a week's rows add up, give --overlap add. If they are its days or sales, give --grain daily."
        if "product" not in staged.reader.headers:
            message += " If they are different products, name their column with --column product=NAME."
    raise InputError(message)


def _add_up_labels(staged: Staged, layout: Layout) -> int:
    """Returns the number of rows that were added to another."""
    unused, read, dates = staged.reader.unused_columns, staged.figures, staged.rows_by_date
    staged.reader.read_unused = True
    staged.fill()
    staged.rows_by_date = dates
    with _rewriting(staged) as connection:
        for ids in (staged.encoding.stores, staged.encoding.products):
            connection.register(f"{ids.kind}_keys", ids.table())
        [(added,)] = queries.rows(connection, "stage/add_up_labels", _roll_ups(staged, layout))
        options = {"column": staged.reader.headers.get("units", "units"), "most": MAX_BAD_ROWS + 1}
        conflicts = queries.frame(connection, "stage/conflicts", **options).cast(PROBLEMS)
    staged.problems = pl.concat([staged.problems, conflicts])
    if added:
        staged.notes.append(f"{count(added, 'row')} differed from another in {some(unused)}, and added to it.")
    if copies := read - staged.figures - added - conflicts.height:
        staged.notes.append(f"{count(copies, 'row')} repeated another row exactly, and counted once.")
    if conflicts.height:
        staged.notes.append("If the rows that conflict are parts that add up, load it again with --overlap add.")
    return int(added)


def _roll_ups(staged: Staged, layout: Layout) -> queries.Marks:
    return queries.drivers(f"{rolled_up(layout, name, column)} as {column}" for name, column in staged.columns.items())


@contextmanager
def _rewriting(staged: Staged) -> Iterator[DuckDBPyConnection]:
    """The view `figures`, which the block defines on `staged`, takes the place of the table's rows."""
    parts, merged = list(staged.folder.glob("*.parquet")), staged.folder / "figures"
    with scratch_connection(staged.folder) as connection:
        staged.define_view(connection)
        yield connection
        connection.table("figures").to_parquet(str(merged), compression="uncompressed")
    for part in parts:
        part.unlink()
    merged.rename(merged.with_suffix(".parquet"))
    staged.figures = staged.scan().select(pl.len()).collect().item()
