"""Warehouses that earlier and later versions of the program wrote."""

import lzma
import os
import shutil
import subprocess
from collections import Counter
from datetime import timedelta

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
from tests.load.helpers import load, write
from tests.runs.support import assert_same, stored
from tests.warehouse.store_format import DAILY, DAYS, FORMATS, SALES, STORES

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


@pytest.fixture(params=range(1, current_format() + 1))
def old_daily(request, workspace):
    unpack(workspace, f"{request.param}-daily")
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


def test_a_stored_warehouse_of_days_takes_new_loads_and_undoes_its_old_ones(old_daily):
    def weeks(days):
        totals = Counter()
        for day, store, product, units, _ in days:
            totals[day - timedelta(day.weekday()), store, product] += units
        return sorted((*key, units) for key, units in totals.items())

    def found():
        return sorted(sales(old_daily).drop("price").rows())

    assert found() == weeks(DAYS[:112])
    refund = (*DAYS[5][:3], -1, 2)
    load(old_daily, write(old_daily, "returns.csv", [refund], DAILY))
    assert found() == weeks([*DAYS[:112], refund])
    undo_load(old_daily, 3)
    assert found() == weeks([(*DAYS[0][:3], 999, 2), *DAYS[1:112], refund])
    undo_load(old_daily)
    undo_load(old_daily, 1)
    with connect(old_daily) as connection:
        assert connection.sql("select count(*), min(load_id) from sales_history").fetchall() == [(52, 4)]


def test_the_oldest_duckdb_that_the_docs_name_reads_every_table_and_view(old_daily):
    python = os.environ.get("CASP_TEST_OLD_DUCKDB") or pytest.skip("needs CASP_TEST_OLD_DUCKDB, a Python with 1.4")
    code = """
import duckdb, sys
file = duckdb.connect(sys.argv[1], read_only=True)
for (name,) in file.sql("select table_name from information_schema.tables").fetchall():
    file.table(name).fetchall()
print(duckdb.__version__[:3], file.sql("select sum(units) from sales").fetchone()[0])
"""

    def assert_reads_the_same():
        total = sales(old_daily)["units"].sum()
        assert subprocess.check_output([python, "-c", code, old_daily.warehouse], text=True) == f"1.4 {total}\n"

    assert_reads_the_same()
    till = write(old_daily, "till.csv", [("2025-02-06 09:30", "8", "tea", 1, 2, "leaflet")], f"{DAILY},offer")
    shelves = write(old_daily, "shelves.csv", [("2025-01-07", "8", "tea", "no")], "date,store,product,in_stock")
    master = write(old_daily, "products.csv", [("tea", "drinks", 2)], "product,category,cost")
    load(old_daily, till, join=[str(shelves)], products=str(master), drivers=["price", "offer"])
    assert_reads_the_same()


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
