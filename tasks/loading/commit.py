"""The second half of a load: write what was prepared, in one transaction."""

import glob
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.prepare import Prepared
from tasks.loading.stage import Staged
from tasks.loading.views import refresh, rolled_up
from tasks.sources.layout import Layout
from tasks.sources.problems import MAX_BAD_ROWS, PROBLEMS, count, describe
from tasks.warehouse import connect, sql
from tasks.workspace import Workspace


@dataclass
class Load:
    """What one table did to the warehouse. It has an id only if it changed something."""

    kind: str
    source: str
    first_date: date | None = None
    last_date: date | None = None
    new_rows: int = 0
    corrected_rows: int = 0
    unchanged_rows: int = 0
    quarantined_rows: int = 0
    fingerprint: str | None = None
    load_id: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def changes_rows(self) -> bool:
        return self.new_rows + self.corrected_rows > 0


def commit(workspace: Workspace, prepared: Prepared) -> list[Load]:
    with connect(workspace, write=True) as connection:
        before = Layout.remembered(connection)
        _add_names(connection, prepared)
        writer = _Writer(connection, prepared)
        loads = [writer.sales(staged) for staged in prepared.sales]
        if prepared.stores:
            loads.append(writer.stores(*prepared.stores))
        if Layout.remembered(connection) != prepared.layout:
            loads.append(writer.record(Load("settings", "options")))
        for source, size, modified_ns in prepared.pulled_files:
            queries.rows(connection, "add_pulled_file", source=source, bytes=size, modified_ns=modified_ns)
        if any(load.load_id for load in loads):
            days = [day for load in loads if load.changes_rows for day in (load.first_date, load.last_date) if day]
            refresh(connection, before, min(days, default=None), max(days, default=None))
    return loads


def _add_names(connection: DuckDBPyConnection, prepared: Prepared) -> None:
    for ids in (prepared.encoding.stores, prepared.encoding.products):
        if (new := ids.new()).height:
            connection.from_arrow(new.to_arrow()).insert_into(f"{ids.kind}_keys")
    stored = dict(queries.rows(connection, "driver_columns"))
    for driver, column in prepared.encoding.driver_columns.items():
        if driver not in stored:
            connection.execute(sql("load/add_driver_column").replace("new_column", column)).fetchall()
            queries.rows(connection, "add_driver", driver=driver, fact_column=column)


class _Writer:
    def __init__(self, connection: DuckDBPyConnection, prepared: Prepared) -> None:
        self._connection, self._prepared = connection, prepared
        self._columns = prepared.encoding.driver_columns
        [(self._next_id,)] = queries.rows(connection, "next_load_id")
        self._seen = self._fingerprints()

    def record(self, load: Load) -> Load:
        load.load_id = self._next_id
        row = {name: value for name, value in asdict(load).items() if name != "notes"}
        self._rows("add_load", **row, layout=self._prepared.layout.model_dump_json())
        self._next_id += 1
        return load

    def stores(self, name: str, stores: pl.DataFrame) -> Load:
        levels = self._prepared.layout.levels
        units = [stores.select("store", level=pl.lit(level), unit=stores[level]) for level in levels]
        load = Load("stores", name, unchanged_rows=stores.height)
        if units:
            self._connection.register("new_units", pl.concat(units))
            [(load.new_rows, load.corrected_rows, load.unchanged_rows)] = self._rows("count_store_changes")
        if load.changes_rows:
            self._rows("add_store_units", load_id=self._next_id)
            self.record(load)
        return load

    def sales(self, staged: Staged) -> Load:
        load = Load("sales", staged.name, min(staged.rows_by_date), max(staged.rows_by_date))
        problems, rows = self._gather(staged, load)
        load.quarantined_rows = problems["row"].n_unique()
        self._refuse_if_too_bad(staged, problems, load.quarantined_rows)

        # A database's answer is always its latest word; a file that was seen before is old news.
        if not staged.from_database and (earlier := self._seen.get(staged.fingerprint)):
            load.unchanged_rows = rows
            load.notes.append(f"These are the rows of load {earlier}, so any later corrections stand.")
        else:
            self._merge(staged, load, rows)
        if load.changes_rows:
            load.fingerprint = staged.fingerprint
            self._seen[staged.fingerprint] = self._next_id

        quarantined = 0
        if problems.height:
            self._connection.register("new_problems", problems)
            [(quarantined,)] = self._rows("add_quarantine", load_id=self._next_id, source=staged.name)
            load.notes.append(f"Left out, and listed by casp quarantine:\n{describe(staged.name, problems, 10)}")
        return self.record(load) if load.changes_rows or quarantined else load

    def _rows(self, name: str, drivers: Iterable[str] = (), /, **parameters: object) -> list[Any]:
        return queries.rows(self._connection, name, drivers, **parameters)

    def _fingerprints(self) -> dict[str, int]:
        """The loads since columns last changed their meaning. A pull also passes over the rows of undone loads."""
        seen, layout = {}, self._prepared.layout
        for load_id, fingerprint, stored in self._rows("fingerprints", with_undone=bool(self._prepared.pulled_files)):
            earlier = Layout.model_validate_json(stored)
            if (earlier.drivers, earlier.columns) != (layout.drivers, layout.columns):
                break
            seen[fingerprint] = load_id
        return seen

    def _gather(self, staged: Staged, load: Load) -> tuple[pl.DataFrame, int]:
        """Define `incoming`, with one row per date, store and product. Return the table's problems and that count."""
        parts = f"{glob.escape(str(staged.folder))}/*.parquet"
        self._rows("set_staged_files", files=parts)
        self._rows("staged")
        problems, read = staged.reader.problems, staged.rows_by_date.total()
        if not staged.has_repeats and not staged.from_database:
            self._rows("incoming")
            return problems, read
        if self._prepared.layout.grain == "daily":
            self._rows("merged_by_day", rolled_up(self._prepared.layout, self._columns))
            self._rows("incoming_by_day")
            return problems, self._rows("count_incoming")[0][0]

        self._rows("repeated_keys")
        self._rows("merged_once", self._columns.values())
        self._rows("incoming_once")
        options = {"column": staged.reader.headers["units"], "most": MAX_BAD_ROWS + 1}
        conflicts = queries.frame(self._connection, "conflicts", **options).cast(PROBLEMS)
        [(rows,)] = self._rows("count_incoming")
        if copies := read - rows - conflicts.height:
            load.notes.append(f"{count(copies, 'row')} repeated another row exactly, and counted once.")
        return pl.concat([problems, conflicts]), rows

    def _refuse_if_too_bad(self, staged: Staged, problems: pl.DataFrame, bad: int) -> None:
        read = staged.rows_by_date.total() + staged.reader.problems["row"].n_unique()
        limit = self._prepared.max_bad_share
        if bad <= min(limit * read, MAX_BAD_ROWS):
            return
        message = (
            f"{staged.name} was refused, and nothing was loaded: {bad:,} of its {read:,} rows are bad, and the limit "
            f"is {limit * 100:g}% (max_bad_share in casp.toml's [source]).\n{describe(staged.name, problems)}"
        )
        if problems.height > staged.reader.problems.height:
            message += "\nIf a week has a row for each sale or day, give --grain daily."
            if "product" not in staged.reader.headers:
                message += " If the rows are different products, name their column with --column product=NAME."
        raise InputError(message)

    def _merge(self, staged: Staged, load: Load, rows: int) -> None:
        """Only the facts within the table's ranges of dates and keys are looked at, so history costs nothing."""
        dates = {"first_date": load.first_date, "last_date": load.last_date}
        ranges = dates | staged.key_ranges
        if staged.from_database:
            [(withdrawn,)] = self._rows("add_withdrawn", source=staged.name, **dates)
            rows += withdrawn
            if withdrawn:
                ranges |= {"first_product": 0, "last_product": len(self._prepared.encoding.products.keys)}
                load.notes.append(f"{count(withdrawn, 'row')} no longer in the database, and withdrawn.")
        if self._rows("any_overlap", **ranges):
            same = [f"incoming.{column} is not distinct from facts.{column}" for column in self._columns.values()]
            self._rows("matches", same, **ranges)
            [(load.corrected_rows, load.unchanged_rows)] = self._rows("count_matches")
        load.new_rows = rows - load.corrected_rows - load.unchanged_rows
        if not load.changes_rows:
            return
        if load.corrected_rows:
            self._rows("keep_replaced", load_id=self._next_id, **dates)
            self._rows("remove_replaced", **dates)
        if load.unchanged_rows:
            self._rows("add_repeated", load_id=self._next_id)
        self._rows("add_changed_facts" if load.unchanged_rows else "add_facts", load_id=self._next_id)
