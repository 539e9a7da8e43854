"""The scheduled flows, called directly."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from uuid import uuid4

import polars as pl
import pytest
from prefect import flow, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.schedules import CronSchedule
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

from casp.errors import InputError
from flows.forecast import forecast_flow
from flows.load import load_flow
from flows.monthly import monthly_backtest_flow
from flows.weekly import weekly_flow
from tasks.loading.undo import undo_load
from tasks.terminal.status import show_status
from tasks.warehouse.published import after_undo, publish_run
from tasks.weekly import date_of_run
from tasks.workspace import Workspace
from tests.ops.support import eventually

WEEK = timedelta(weeks=1)


@pytest.mark.parametrize(
    ("zone", "scheduled", "day"),
    [
        ("Pacific/Auckland", datetime(2024, 3, 3, 17, tzinfo=UTC), date(2024, 3, 4)),
        ("America/Los_Angeles", datetime(2024, 3, 4, 6, tzinfo=UTC), date(2024, 3, 3)),
    ],
)
def test_a_late_run_keeps_its_scheduled_day_in_the_schedules_zone(prefect_server, tmp_path, zone, scheduled, day):
    dated = flow(lambda: date_of_run(Workspace(tmp_path)), name="dated")
    schedule = DeploymentScheduleCreate(schedule=CronSchedule(cron="0 6 * * MON", timezone=zone), active=False)
    with get_client(sync_client=True) as client:
        deployment = client.create_deployment(client.create_flow(dated), uuid4().hex, schedules=[schedule])
        run = client.create_flow_run_from_deployment(deployment, state=Scheduled(scheduled_time=scheduled))
    assert run_flow(dated, flow_run=run) == day


def test_a_late_monthly_backtest_ends_at_its_scheduled_day(shop):
    scheduled = datetime.combine(shop.latest - 3 * WEEK + timedelta(days=2), time(12), UTC)
    with get_client(sync_client=True) as client:
        parameters = {"workspace": str(shop.folder), "weeks": 2}
        run = client.create_flow_run(
            monthly_backtest_flow, parameters=parameters, state=Scheduled(scheduled_time=scheduled)
        )
    run_flow(monthly_backtest_flow, flow_run=run, parameters=parameters)
    weeks = pl.read_parquet(shop.folder / "published/backtest/forecasts.parquet")["week"]
    assert set(weeks) == {shop.latest - 4 * WEEK, shop.latest - 3 * WEEK}


def test_a_truncated_feed_is_not_published_unless_forced(shop):
    shop.drop_latest_week(lambda week: week.head(4))
    with pytest.raises(InputError, match=r"truncated.*--force"):
        weekly_flow(str(shop.folder))
    assert not (shop.folder / "published/forecasts.parquet").exists()
    weekly_flow(str(shop.folder), force=True)
    assert shop.published_weeks() == [shop.latest + WEEK]


def test_a_stale_feed_is_not_published(shop):
    with pytest.raises(InputError, match="stale"):
        weekly_flow(str(shop.folder), run_date=shop.latest + 3 * WEEK)
    assert not (shop.folder / "published/forecasts.parquet").exists()


def test_a_source_that_is_briefly_busy_is_tried_again(shop, monkeypatch):
    uri = f"sqlite:///{shop.folder}/till.db?timeout=0"
    source = f'database = "{uri}"\nquery = "select * from sales"\nretry_seconds = 0'
    (shop.folder / "casp.toml").write_text(f"[source]\n{source}")
    with closing(sqlite3.connect(shop.folder / "till.db", check_same_thread=False)) as till:
        till.execute("begin exclusive")
        till.execute("create table sales (week, store, product, units)")
        rows = shop.sales.filter(week=shop.latest).cast({"week": pl.String}).rows()
        till.executemany("insert into sales values (?, ?, ?, ?)", rows)
        # The till lets go at the moment that it is reported as busy.
        monkeypatch.setattr("tasks.load.complain", lambda _: till.commit())
        weekly_flow(str(shop.folder))
    assert shop.published_weeks() == [shop.latest + WEEK]


def test_bad_data_are_not_tried_again(shop):
    (shop.folder / "casp.toml").write_text("[source]\nretry_seconds = 0")
    shop.drop_latest_week(lambda week: week.with_columns(units=pl.lit("many")))
    state = weekly_flow(str(shop.folder), return_state=True)
    assert state.is_failed()
    assert "latest.csv" in state.message
    of_run = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})
    with get_client(sync_client=True) as client:
        (failed,) = eventually(
            lambda: [run for run in client.read_task_runs(flow_run_filter=of_run) if run.state_name == "Failed"]
        )
    assert failed.run_count == 1


def test_sales_far_above_the_published_forecast_degrade_the_run(shop):
    weekly_flow(str(shop.folder), run_date=shop.latest)
    shop.drop_latest_week(lambda week: week.with_columns(pl.col("units") * 8))
    state = weekly_flow(str(shop.folder), return_state=True)
    assert (state.name, state.is_completed()) == ("Degraded", True)
    assert "all products, store level" in state.message
    assert shop.published_weeks() == [shop.latest + WEEK]


def test_after_the_weekly_job_a_forecast_is_a_trial_and_is_compared_with_the_live_run(shop, capsys):
    live = weekly_flow(str(shop.folder), run_date=shop.latest - timedelta(days=1))
    orders = (shop.folder / "published/orders.parquet").read_bytes()
    trial = forecast_flow(str(shop.folder), service_level=0.5, methods=["last-week", "casp"])

    assert (live.published, trial.published) == (True, False)
    assert (shop.folder / "published/orders.parquet").read_bytes() == orders
    printed = capsys.readouterr().out
    assert "The products that change most" in printed
    assert f"casp publish {trial.run_id}" in printed


def test_a_forecast_from_a_stray_row_dated_ahead_does_not_silence_the_weekly_job(shop):
    stray = shop.sales.filter(week=shop.latest).head(1)
    stray.write_csv(shop.folder / "stray.csv")
    load_flow(str(shop.folder), ["stray.csv"])
    assert forecast_flow(str(shop.folder)).published

    assert weekly_flow(str(shop.folder), run_date=shop.latest - timedelta(days=1)).published
    assert shop.published_weeks() == [shop.latest]


def test_undoing_a_load_withdraws_its_orders_until_the_next_forecast(shop, capsys):
    workspace = Workspace(shop.folder)
    shop.drop_latest_week()
    wrong = weekly_flow(str(shop.folder))
    assert after_undo(workspace) is None
    assert (workspace.published / "order_file.csv").exists()

    undo_load(workspace)
    assert wrong.run_id in after_undo(workspace)
    assert not list(workspace.published.glob("order*"))
    (workspace.published / "runs.parquet").unlink()  # As after a crash, which makes it publish the run again.
    after_undo(workspace)
    assert not list(workspace.published.glob("order*"))
    assert (workspace.published / "runs.parquet").exists()
    show_status(workspace)
    assert "from an undone load" in capsys.readouterr().out
    with pytest.raises(InputError, match="undone"):
        publish_run(workspace, wrong.run_id)

    assert weekly_flow(str(shop.folder), run_date=shop.latest - timedelta(days=1)).published
    assert after_undo(workspace) is None
    orders = {"order_file.csv", "order_file.parquet", "order_lines.parquet", "orders.parquet"}
    assert {path.name for path in workspace.published.glob("order*")} == orders
