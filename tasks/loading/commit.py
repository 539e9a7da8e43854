"""The second half of a load: write what was prepared, in one transaction."""

import json
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from tasks.loading import queries
from tasks.loading.held import family
from tasks.loading.joined import Joined
from tasks.loading.masters import Master, compare_master, store_master
from tasks.loading.merge import has_overlap, merge
from tasks.loading.overlap import Judge, could_be_mends
from tasks.loading.prepare import Prepared
from tasks.loading.record import Load
from tasks.loading.repeats import bad_rows
from tasks.loading.stage import Staged
from tasks.loading.stock_flags import refuse_if_inverted
from tasks.loading.views import refresh
from tasks.sources.layout import Layout
from tasks.sources.problems import describe
from tasks.warehouse import connect
from tasks.workspace import Workspace

_LONGEST_CRISIS = timedelta(weeks=3)  # for so long, nearly all shelves may really run empty


def commit(workspace: Workspace, prepared: Prepared) -> list[Load]:
    with connect(workspace, write=True) as connection:
        before, encoding = Layout.remembered(connection), prepared.encoding
        for ids in (encoding.stores, encoding.products):
            if (new := ids.table()[ids.stored :]).height:
                connection.from_arrow(new.to_arrow()).insert_into(f"{ids.kind}_keys")
        encoding.drivers.store_new(connection)

        writer = _Writer(connection, prepared)
        loads = [*map(writer.sales, prepared.sales), *map(writer.joined, prepared.joined)]
        loads += map(writer.master, prepared.masters)
        if Layout.remembered(connection) != prepared.layout:
            loads.append(writer.record(Load("settings", "options")))
        for version in prepared.pulled_files:
            queries.rows(connection, "merge/add_pulled_file", **version._asdict())
        if any(load.load_id for load in loads):
            changed = [load for load in loads if load.kind == "sales" and load.changes_rows]
            days = [day for load in changed for day in (load.first_date, load.last_date) if day]
            refresh(connection, before, min(days, default=None), max(days, default=None))
        for joined in prepared.joined:
            refuse_if_inverted(connection, joined.name, joined.rows.lazy(), *joined.dates)
        for staged in prepared.sales:
            if not staged.reader.headers.keys().isdisjoint(["in_stock", "out_of_stock"]):
                selling, dates = staged.scan().filter(pl.col("units") > 0), sorted(staged.rows_by_date)
                if dates[-1] - dates[0] >= _LONGEST_CRISIS:
                    refuse_if_inverted(connection, staged.name, selling, dates[0], dates[-1])
    return loads


class _Writer:
    def __init__(self, connection: DuckDBPyConnection, prepared: Prepared) -> None:
        self._connection, self._prepared = connection, prepared
        [(self._first_id,)] = self._rows("merge/next_load_id")
        self._next_id: int = self._first_id

    def record(self, load: Load) -> Load:
        # That two spellings were two ids says nothing of the next pair.
        load.look_alikes = "same" if self._prepared.request.look_alikes == "same" else None
        load.load_id = self._next_id
        self._rows("merge/add_load", **asdict(load), layout=self._prepared.layout.model_dump_json())
        self._next_id += 1
        return load

    def master(self, master: Master) -> Load:
        load = Load("stores" if master.kind == "store" else "products", master.name)
        load.new_rows, load.corrected_rows, load.unchanged_rows = compare_master(self._connection, master)
        if not load.changes_rows:
            return load
        store_master(self._connection, master, self._prepared.layout.levels, self._next_id)
        return self.record(load)

    def joined(self, joined: Joined) -> Load:
        load = Load("joined", joined.name, *joined.dates, written_ns=joined.written_ns, notes=joined.notes)
        self._connection.register("new_joined", joined.values)
        [(load.new_rows, load.corrected_rows)] = self._rows("joined/count_changes")
        load.unchanged_rows = joined.values.height - load.new_rows - load.corrected_rows
        if not load.changes_rows:
            return load
        self._rows("joined/add_values", load_id=self._next_id)
        return self.record(load)

    def sales(self, staged: Staged) -> Load:
        given, usual = self._prepared.request.overlap, self._prepared.held.overlaps.get(family(staged.name))
        load = Load("sales", staged.name, min(staged.rows_by_date), max(staged.rows_by_date), overlap=given)
        load.row_kind, load.labels, load.written_ns = staged.row_kind, json.dumps(staged.labels), staged.written_ns
        load.quarantined_rows, load.notes = bad_rows(staged.problems), [*staged.reader.notes, *staged.notes]
        staged.define_view(self._connection)
        self._rows("merge/incoming")
        if has_overlap(self._connection, staged):
            is_alone = len(self._prepared.sales) == 1 and not self._prepared.request.is_pull
            judge = Judge(self._connection, staged, given, usual, self._first_id, is_named_alone=is_alone)
            merge(self._connection, staged, load, self._next_id, judge)
        else:
            [(load.new_rows,)] = self._rows("merge/add_facts", load_id=self._next_id)

        if load.changes_rows and self._rows("merge/open_bad_rows") != [(0,)]:
            is_mend = could_be_mends(self._connection, staged)
            self._rows("merge/mark_mended", load_id=self._next_id, version_of=load.version_of, is_mend=is_mend)
        quarantined = 0
        if staged.problems.height:
            self._connection.register("new_problems", staged.problems)
            [(quarantined,)] = self._rows("merge/add_quarantine", load_id=self._next_id, source=staged.name)
            load.notes.append(f"Left out, and listed by casp quarantine:\n{describe(staged.name, staged.problems, 10)}")
        is_new_answer = given and usual not in (given, "add")
        return self.record(load) if load.changes_rows or quarantined or is_new_answer else load

    def _rows(self, name: str, **parameters: object) -> list[Any]:
        return queries.rows(self._connection, name, **parameters)
