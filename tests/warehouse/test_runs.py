from datetime import date, datetime

import polars as pl
import pytest

from casp.errors import InputError
from casp.tables import SCHEMAS
from schemas.outputs import MODELS
from tasks.warehouse import connect
from tasks.warehouse.published import refresh_published
from tasks.warehouse.runs import TABLES, find_run, list_runs, prune_runs

WEEK_1, WEEK_2, WEEK_3 = date(2025, 1, 4), date(2025, 1, 11), date(2025, 1, 18)


def published_ids(folder):
    return pl.read_parquet(folder / "forecasts.parquet", glob=False)["run_id"].unique().to_list()


def have_sales_up_to(workspace, week):
    with connect(workspace, write=True) as connection:
        connection.execute(f"create or replace view sales as select date '{week}' as week")


@pytest.mark.parametrize("table", SCHEMAS)
def test_the_warehouse_and_pandera_agree_with_the_models_tables(workspace, table):
    with connect(workspace) as connection:
        assert dict(connection.table(table).pl().drop("run_id").schema) == SCHEMAS[table]
    assert {name: column.dtype.type for name, column in MODELS[table].to_schema().columns.items()} == SCHEMAS[table]
    assert table in TABLES["forecast"] + TABLES["backtest"]


def test_an_older_forecast_never_replaces_a_newer_one(workspace, add_run):
    have_sales_up_to(workspace, WEEK_2)
    newer, older = add_run(WEEK_2), add_run(WEEK_1)
    assert not older.is_current
    assert published_ids(workspace.published) == [newer.run_id]
    again = add_run(WEEK_2)
    assert published_ids(workspace.published) == [again.run_id]


def test_a_run_that_started_first_and_finished_last_is_not_published(workspace, add_run):
    have_sales_up_to(workspace, WEEK_1)
    quick = add_run(WEEK_1)
    add_run(WEEK_1, started=datetime(2025, 1, 1))
    assert published_ids(workspace.published) == [quick.run_id]


def test_a_forecast_from_an_undone_week_does_not_block_the_next(workspace, add_run):
    add_run(WEEK_3)
    have_sales_up_to(workspace, WEEK_2)
    corrected = add_run(WEEK_2)
    assert published_ids(workspace.published) == [corrected.run_id]


def test_a_backtest_is_published_apart_from_the_forecast(workspace, add_run):
    forecast, backtest = add_run(WEEK_1), add_run(WEEK_2, kind="backtest")
    assert published_ids(workspace.published) == [forecast.run_id]
    assert published_ids(workspace.published / "backtest") == [backtest.run_id]


def test_a_lost_published_folder_is_written_again(workspace, add_run):
    run = add_run()
    for path in workspace.published.iterdir():
        path.write_bytes(b"")
    refresh_published(workspace)
    assert published_ids(workspace.published) == [run.run_id]


def test_runs_are_found_by_either_end_of_their_id_or_by_kind(workspace, add_run):
    first, second = add_run(WEEK_1), add_run(WEEK_2)
    with connect(workspace) as connection:
        assert find_run(connection, "01").run_id == first.run_id
        assert find_run(connection, "forecast") == second
        with pytest.raises(InputError, match="fits 2 runs"):
            find_run(connection, "run-")
        with pytest.raises(InputError, match="no run 'backtest'"):
            find_run(connection, "backtest")


def test_pruning_keeps_the_newest_of_each_kind_and_the_published_ones(workspace, add_run):
    have_sales_up_to(workspace, WEEK_3)
    backtest, published, old, newest = add_run(kind="backtest"), add_run(WEEK_3), add_run(WEEK_1), add_run(WEEK_2)
    workspace.reports.mkdir()
    for run in (old, newest):
        run.report(workspace).touch()

    assert prune_runs(workspace, keep=1) == [old]

    kept = {backtest.run_id, published.run_id, newest.run_id}
    with connect(workspace) as connection:
        assert {run.run_id for run in list_runs(connection)} == kept
        assert set(connection.table("forecasts").pl()["run_id"]) == kept
    assert list(workspace.reports.iterdir()) == [newest.report(workspace)]
