import subprocess
import sys
from datetime import date

import duckdb
import polars as pl
import pytest

from casp.errors import InputError
from tasks.warehouse import connect
from tasks.warehouse.backup import back_up, restore
from tasks.warehouse.connection import log_file
from tasks.warehouse.runs import list_runs
from tasks.workspace import Workspace


def run_ids(workspace):
    with connect(workspace) as connection:
        return [run.run_id for run in list_runs(connection)]


def crash_after_commit(workspace):
    code = "import duckdb, os, sys; c = duckdb.connect(sys.argv[1]); c.sql(sys.argv[2]); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, workspace.warehouse, "insert into notes values ('r', 'late')"])
    assert log_file(workspace.warehouse).exists()


def test_restoring_brings_back_the_runs_and_what_was_published(workspace, add_run, tmp_path):
    first = add_run(date(2025, 1, 4))
    back_up(workspace, tmp_path / "monday.duckdb")
    add_run(date(2025, 1, 11))
    crash_after_commit(workspace)

    replaced = restore(workspace, tmp_path / "monday.duckdb")

    assert run_ids(workspace) == [first.run_id]
    assert pl.read_parquet(workspace.published / "runs.parquet", glob=False)["run_id"].to_list() == [first.run_id]
    with connect(workspace) as restored, duckdb.connect(replaced) as kept:
        assert restored.sql("from notes").fetchall() == []
        assert kept.sql("select count(*), (select note from notes) from runs").fetchall() == [(2, "late")]


def test_a_backup_after_a_crash_has_the_last_commit_and_restores_anywhere(workspace, add_run, tmp_path):
    add_run()
    crash_after_commit(workspace)
    back_up(workspace, tmp_path / "backup.duckdb")
    elsewhere = Workspace(tmp_path / "new machine")
    assert restore(elsewhere, tmp_path / "backup.duckdb") is None
    with connect(elsewhere) as connection:
        assert connection.sql("select note from notes").fetchall() == [("late",)]


def test_a_damaged_warehouse_can_be_restored(workspace, add_run, tmp_path):
    run = add_run()
    back_up(workspace, tmp_path / "backup.duckdb")
    workspace.warehouse.write_bytes(workspace.warehouse.read_bytes()[:5000])
    restore(workspace, tmp_path / "backup.duckdb")
    assert run_ids(workspace) == [run.run_id]


def test_nothing_is_lost_to_a_wrong_file_name(workspace, add_run, tmp_path):
    run = add_run()
    sales = tmp_path / "sales.csv"
    sales.write_text("week,store,units\n")
    with pytest.raises(InputError, match="already exists"):
        back_up(workspace, sales)
    with pytest.raises(InputError, match="not a warehouse"):
        restore(workspace, sales)
    assert sales.read_text() == "week,store,units\n"
    assert run_ids(workspace) == [run.run_id]
