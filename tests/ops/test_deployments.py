"""prefect.yaml: as `casp serve` registers it, and as `prefect deploy` does."""

import socket
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.schedules import CronSchedule

from schemas.settings import Schedule
from tasks.prefect_server.definitions import read_project
from tasks.prefect_server.deployments import create_pool, register
from tasks.workspace import Workspace
from tests.ops.support import eventually, unconfigured

PREFECT = Path(sys.executable).with_name("prefect")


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
        client.delete_deployment(first.id)


@pytest.fixture
def teams_server(tmp_path_factory):
    """A stock `prefect server start`. Yields the environment of its users."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = unconfigured(
        PREFECT_HOME=str(tmp_path_factory.mktemp("team")),
        PREFECT_API_URL=f"http://127.0.0.1:{port}/api",
        PREFECT_API_AUTH_STRING="team:secret",
        PREFECT_SERVER_API_AUTH_STRING="team:secret",
    )

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{environment['PREFECT_API_URL']}/health").is_success

    with subprocess.Popen([PREFECT, "server", "start", "--no-ui", "--port", str(port)], env=environment) as server:
        try:
            eventually(is_up)
            yield environment
        finally:
            server.terminate()


def test_prefect_deploy_all_and_a_stock_worker_on_a_teams_server(teams_server, shop, run_casp):
    def prefect(*arguments):
        subprocess.run([PREFECT, "--no-prompt", *arguments], cwd=shop.folder, env=teams_server, check=True)

    shop.drop_latest_week()
    (shop.folder / "casp.toml").write_text(f'{shop.distant_schedules}timezone = "Europe/Berlin"')
    (shop.folder / "prefect.yaml").write_text(run_casp("deployments", cwd=shop.folder).stdout)
    with SyncPrefectClient(teams_server["PREFECT_API_URL"], auth_string="team:secret") as client:
        create_pool(client, "casp")
        prefect("deploy", "--all")
        names = ("weekly", "monthly-backtest", "load", "forecast", "backtest")
        deployments = [client.read_deployment_by_name(f"{name}/{name}") for name in names]
        client.create_flow_run_from_deployment(deployments[0].id)
    zones = [[entry.schedule.timezone for entry in deployment.schedules] for deployment in deployments]
    assert zones == [["Europe/Berlin"], ["Europe/Berlin"], [], [], []]
    for deployment in deployments:
        assert deployment.parameters == {"workspace": str(shop.folder)}
        assert deployment.global_concurrency_limit.limit == 1
        for field in deployment.parameter_openapi_schema["properties"].values():
            assert field["description"]
            assert "type" in field or "anyOf" in field

    prefect("worker", "start", "--pool", "casp", "--limit", "1", "--run-once")
    assert shop.published_weeks() == [shop.latest + timedelta(weeks=1)]
