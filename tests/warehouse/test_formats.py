"""Warehouses that earlier and later versions of the program wrote."""

import lzma
import shutil

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casp
from casp.errors import InputError
from tasks.loading.undo import undo_load
from tasks.terminal.status import show_status
from tasks.warehouse import connect, migrations
from tasks.warehouse.backup import restore
from tasks.warehouse.export import export_run
from tasks.warehouse.migrations import current_format
from tasks.warehouse.runs import prune_runs
from tasks.workspace import Workspace
from tests.runs.support import assert_same, stored
from tests.warehouse.store_format import FORMATS, SALES, STORES

# Loads add a column to the facts for each driver.
COLUMNS = """
    select table_name, column_name, data_type, is_nullable
    from duckdb_columns() semi join duckdb_tables() using (table_oid)
    where column_name not in (select fact_column from driver_columns) order by table_name, column_index
"""


def unpack(workspace, number):
    workspace.warehouse.write_bytes(lzma.decompress((FORMATS / f"{number}.duckdb.xz").read_bytes()))


def sales(workspace):
    with connect(workspace) as connection:
        return connection.table("sales").pl().select(SALES.columns)


@pytest.fixture(params=range(1, current_format() + 1))
def old(request, workspace):
    unpack(workspace, request.param)
    return workspace


@pytest.fixture
def next_migration(workspace, tmp_path, monkeypatch):
    """The file of a next format, which a test writes, beside a warehouse of today's."""
    number = current_format()
    unpack(workspace, number)
    monkeypatch.setattr(migrations, "MIGRATIONS", shutil.copytree(migrations.MIGRATIONS, tmp_path / "migrations"))
    return migrations.MIGRATIONS / f"{number + 1:03}_remarks.sql"


def test_a_stored_warehouse_has_the_tables_of_a_new_one(old, tmp_path):
    with connect(old) as opened, connect(Workspace(tmp_path)) as new:
        assert opened.sql(COLUMNS).fetchall() == new.sql(COLUMNS).fetchall()


def test_a_stored_warehouse_keeps_its_sales_loads_quarantine_and_runs(old, capsys):
    assert_frame_equal(sales(old), SALES, check_row_order=False)
    show_status(old)
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Rows", "in", "quarantine", "1"] in printed
    assert [line[1] for line in printed if line[-1:] == ["published"]] == ["backtest", "forecast"]

    export_run(old, "forecast", "forecasts", "forecast.parquet")
    assert pl.read_parquet(old.root / "forecast.parquet", glob=False).height == 2 * (4 + 2 + 1) * 2
    export_run(old, "backtest", "forecasts", "backtest.parquet")
    totals = pl.read_parquet(old.root / "backtest.parquet", glob=False).filter(method="casp", level="total")
    assert totals["actual"].sum() == SALES.tail(4 * 8)["units"].sum()

    undo_load(old, None)
    assert sales(old)["units"].max() == 999


def test_a_stored_warehouse_can_be_forecast_from(old, prefect_server):
    from flows.forecast import forecast_flow

    run_id = forecast_flow(str(old.root)).run_id
    assert_same(stored(old, run_id, "forecasts"), casp.forecast(SALES, STORES, drivers=["price"]).forecasts)


def test_a_migration_runs_once_and_keeps_the_data(workspace, next_migration):
    next_migration.write_text("alter table runs add column remark varchar default 'none';")
    for _ in range(2):
        with connect(workspace) as connection:
            assert connection.sql("select remark from runs").fetchall() == [("none",)] * 2
    assert_frame_equal(sales(workspace), SALES, check_row_order=False)


def test_a_migration_that_fails_halfway_changes_nothing(workspace, next_migration):
    next_migration.write_text("delete from sales_facts; select error('halfway');")
    with pytest.raises(duckdb.Error, match="halfway"):
        sales(workspace)
    next_migration.unlink()
    assert_frame_equal(sales(workspace), SALES, check_row_order=False)


def test_a_newer_format_is_refused_untouched(workspace, next_migration, run_casp, tmp_path):
    next_migration.write_text("alter table runs add column remark varchar;")
    sales(workspace)
    next_migration.unlink()
    newer = workspace.warehouse.read_bytes()
    message = f"has format {current_format() + 1}, .* Upgrade"

    for attempt in (show_status, lambda place: prune_runs(place, 1), lambda place: undo_load(place, None)):
        with pytest.raises(InputError, match=message):
            attempt(workspace)
    with pytest.raises(InputError, match=message):
        restore(Workspace(tmp_path), workspace.warehouse)
    result = run_casp("forecast", cwd=workspace.root)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Upgrade casp-forecast" in result.stderr
    assert workspace.warehouse.read_bytes() == newer
    assert not Workspace(tmp_path).warehouse.exists()
