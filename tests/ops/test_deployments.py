"""prefect.yaml: as `casp serve` registers it, and as `prefect deploy` does."""

import subprocess
import sys
from pathlib import Path
from uuid import uuid4

from prefect import get_client
from prefect.client.schemas.schedules import CronSchedule

from schemas.settings import Schedule
from tasks.prefect_server.definitions import read_project
from tasks.prefect_server.deployments import create_pool, register
from tasks.workspace import Workspace


def test_changes_made_in_the_ui_outlive_a_new_cron_and_a_moved_workspace(prefect_server, tmp_path):
    name = uuid4().hex

    def registered(cron, folder):
        definition = read_project(Schedule(weekly=cron, timezone="Asia/Tokyo"))["deployments"][0] | {"name": name}
        return register(client, definition, Workspace(folder))

    def schedules(deployment):
        return sorted((entry.schedule.cron, entry.schedule.timezone, entry.active) for entry in deployment.schedules)

    with get_client(sync_client=True) as client:
        first = registered("0 1 * * *", tmp_path)
        assert schedules(first) == [("0 1 * * *", "Asia/Tokyo", True)]
        edited, added = CronSchedule(cron="0 2 * * *", timezone="UTC"), CronSchedule(cron="0 9 * * *", timezone="UTC")
        client.update_deployment_schedule(first.id, first.schedules[0].id, active=False, schedule=edited)
        client.create_deployment_schedules(first.id, [(added, True)])

        moved = registered("0 1 * * *", tmp_path / "moved")
        assert moved.parameters["workspace"] == str(tmp_path / "moved")
        assert schedules(moved) == [("0 2 * * *", "UTC", False), ("0 9 * * *", "UTC", True)]

        rescheduled = registered("0 3 * * *", tmp_path / "moved")
        assert schedules(rescheduled) == [("0 3 * * *", "Asia/Tokyo", False), ("0 9 * * *", "UTC", True)]


def test_prefect_deploy_all_against_a_teams_server(run_casp, tmp_path):
    (tmp_path / "casp.toml").write_text('[schedule]\ntimezone = "Europe/Berlin"')
    (tmp_path / "prefect.yaml").write_text(run_casp("deployments", cwd=tmp_path).stdout)
    with get_client(sync_client=True) as client:
        create_pool(client, "casp")
        command = [Path(sys.executable).with_name("prefect"), "--no-prompt", "deploy", "--all"]
        subprocess.run(command, cwd=tmp_path, check=True)
        names = ("weekly/weekly", "backtest/monthly-backtest", "load/load", "forecast/forecast", "backtest/backtest")
        deployments = [client.read_deployment_by_name(name) for name in names]
    zones = [[entry.schedule.timezone for entry in deployment.schedules] for deployment in deployments]
    assert zones == [["Europe/Berlin"], ["Europe/Berlin"], [], [], []]
    for deployment in deployments:
        assert deployment.parameters == {"workspace": str(tmp_path)}
        assert deployment.global_concurrency_limit.limit == 1
        for field in deployment.parameter_openapi_schema["properties"].values():
            assert field["description"]
            assert "type" in field or "anyOf" in field
