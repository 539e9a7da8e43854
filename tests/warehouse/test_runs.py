from datetime import date, datetime

import polars as pl
import pytest

from casp.errors import InputError
from casp.tables import SCHEMAS
from tasks.warehouse import connect
from tasks.warehouse.published import publish_run, refresh_published
from tasks.warehouse.runs import final_forecasts, find_run, list_runs, prune_runs

WEEK_1, WEEK_2, WEEK_3 = date(2025, 1, 4), date(2025, 1, 11), date(2025, 1, 18)


def published_ids(folder):
    return pl.read_parquet(folder / "forecasts.parquet", glob=False)["run_id"].unique().to_list()


@pytest.mark.parametrize("table", SCHEMAS)
def test_the_warehouse_has_the_models_tables(workspace, add_run, table):
    add_run()
    with connect(workspace) as connection:
        assert dict(connection.table(table).pl().drop("run_id").schema) == SCHEMAS[table]


def test_an_older_forecast_never_replaces_a_newer_one(workspace, add_run):
    newer, older = add_run(WEEK_2), add_run(WEEK_1)
    assert not older.is_current
    assert published_ids(workspace.published) == [newer.run_id]
    again = add_run(WEEK_2)
    assert published_ids(workspace.published) == [again.run_id]


def test_a_run_that_started_first_and_finished_last_is_not_published(workspace, add_run):
    quick = add_run(WEEK_1)
    add_run(WEEK_1, started=datetime(2025, 1, 1))
    assert published_ids(workspace.published) == [quick.run_id]


def test_once_the_weekly_job_has_published_only_it_or_a_request_does(workspace, add_run):
    assert not add_run(WEEK_1, asked=False).is_current
    weekly, trial = add_run(WEEK_1, weekly=True), add_run(WEEK_2)
    assert published_ids(workspace.published) == [weekly.run_id]
    publish_run(workspace, trial.run_id)
    assert published_ids(workspace.published) == [trial.run_id]
    asked = add_run(WEEK_1, asked=True)
    prune_runs(workspace, keep=1)
    add_run(WEEK_3)
    assert published_ids(workspace.published) == [asked.run_id]
    assert add_run(WEEK_3, kind="backtest").is_current
    assert add_run(WEEK_2, weekly=True).is_current
    with connect(workspace) as connection:
        assert [run.origin for run in final_forecasts(list_runs(connection))] == [WEEK_1, WEEK_2]


@pytest.mark.parametrize(
    ("by_weekly_job", "whole", "replaced"), [(False, False, True), (False, True, False), (True, False, False)]
)
def test_the_weekly_job_gives_way_only_to_a_forecast_that_is_truly_newer(add_run, by_weekly_job, whole, replaced):
    add_run(WEEK_3, weekly=by_weekly_job)
    assert add_run(WEEK_2, weekly=True, whole=whole).is_current == replaced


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
