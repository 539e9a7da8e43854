"""prefect.yaml: as `casp serve` registers it, and as `prefect deploy` does."""

import shutil
import socket
import subprocess
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.schedules import CronSchedule

from casp.errors import InputError
from schemas.settings import Schedule
from tasks.prefect_server.definitions import read_project
from tasks.prefect_server.deployments import create_pool, register
from tasks.prefect_server.history import empty_history
from tasks.workspace import Workspace
from tests.ops.support import eventually, unconfigured


@pytest.fixture
def registered(client, tmp_path):
    """Register a deployment, under a name and in a pool of this test's own, as each start of `casp serve` does."""
    name, made = uuid4().hex, set()

    def at_start(cron="0 1 * * *", zone="Asia/Tokyo", folder=tmp_path, which="weekly"):
        definitions = read_project(Schedule(weekly=cron, timezone=zone))["deployments"]
        (definition,) = [definition for definition in definitions if definition["name"] == which]
        own = {"name": name, "work_pool": definition["work_pool"] | {"name": name}}
        deployment = register(client, definition | own, Workspace(folder))
        made.add(deployment.id)
        return deployment

    yield at_start
    for deployment in made:
        client.delete_deployment(deployment)


def schedules(deployment):
    return sorted((entry.schedule.cron, entry.schedule.timezone, entry.active) for entry in deployment.schedules)


def test_changes_made_in_the_ui_outlive_a_new_cron_and_a_moved_workspace(client, registered, tmp_path):
    first, elsewhere = registered(), tmp_path / "moved"
    assert schedules(first) == [("0 1 * * *", "Asia/Tokyo", True)]
    edited, added = CronSchedule(cron="0 2 * * *", timezone="UTC"), CronSchedule(cron="0 9 * * *", timezone="UTC")
    client.update_deployment_schedule(first.id, first.schedules[0].id, active=False, schedule=edited)
    client.create_deployment_schedules(first.id, [(added, True)])
    edits = {"tags": ["north"], "description": "Ask the planners", "parameters": first.parameters | {"force": True}}
    client.update_deployment(first.id, DeploymentUpdate(**edits))
    missed = client.create_flow_run_from_deployment(first.id)

    moved = registered(folder=elsewhere)
    assert (moved.tags, moved.description) == (["north"], "Ask the planners")
    assert moved.parameters == {"workspace": str(elsewhere), "force": True}
    assert client.read_flow_run(missed.id).parameters == moved.parameters
    assert schedules(moved) == [("0 2 * * *", "UTC", False), ("0 9 * * *", "UTC", True)]

    rescheduled = registered("0 3 * * *", folder=elsewhere)
    assert schedules(rescheduled) == [("0 3 * * *", "Asia/Tokyo", False), ("0 9 * * *", "UTC", True)]


def test_a_deleted_schedule_returns_only_with_a_new_cron(client, registered, tmp_path):
    first = registered()
    client.delete_deployment_schedule(first.id, first.schedules[0].id)
    assert schedules(registered(zone="Europe/Berlin")) == []
    assert schedules(registered(zone="Europe/Berlin", folder=tmp_path / "moved")) == []
    assert schedules(registered("0 3 * * *")) == [("0 3 * * *", "Asia/Tokyo", True)]


def test_a_default_that_is_no_longer_taken_is_dropped_by_name(client, registered, tmp_path, capsys):
    first = registered(which="load")
    edits = first.parameters | {"database": "pg://me:hunter2@db/sales", "gone": 1, "sheet": "Sales"}
    client.update_deployment(
        first.id, DeploymentUpdate(parameters=edits, version="old", enforce_parameter_schema=False)
    )
    assert registered(which="load").parameters == first.parameters | {"sheet": "Sales"}
    warnings = capsys.readouterr().err
    assert "database" in warnings
    assert "hunter2" not in warnings


def test_a_deleted_work_pool_is_made_again(client, registered):
    pool = registered().work_pool_name
    client.delete_work_pool(pool)
    assert registered().work_pool_name == pool


@pytest.mark.parametrize("cron", ["0 6 * * 5L", "0 25 * * *", "0 6 30 2 *"])
def test_a_cron_that_prefect_cannot_run_is_refused_by_name(cron):
    with pytest.raises(InputError, match=r"schedule\.monthly_backtest: Prefect finds no time"):
        read_project(Schedule(monthly_backtest=cron))


@pytest.mark.parametrize("form", [{"query": "pg://me:hunter2@db/sales"}, {"sales": ["pg://db/sales?password=hunter2"]}])
def test_a_form_with_a_password_makes_no_run(client, registered, form):
    load = registered(which="load")
    with pytest.raises(httpx.HTTPStatusError, match="Take the password out"):
        client.create_flow_run_from_deployment(load.id, parameters=form)
    assert client.create_flow_run_from_deployment(load.id, parameters={"database": "pg://me@db:5432/sales"})


def test_a_password_anywhere_in_a_forms_options_makes_no_run(client, registered):
    forecast, uri = registered(which="forecast"), "pg://me:hunter2@db/sales"
    for options in ({"country": uri}, {"overrides": [{"product": uri}]}, {"password": "hunter2"}):
        with pytest.raises(httpx.HTTPStatusError, match="Take the password out"):
            client.create_flow_run_from_deployment(forecast.id, parameters={"options": options})
    clean = {"horizon": 2, "overrides": [{"product": "tea", "service_level": 0.9}], "driver_kinds": {"token": "flag"}}
    assert client.create_flow_run_from_deployment(forecast.id, parameters={"options": clean})


@pytest.mark.parametrize("folder", ["flows", "schemas", "tasks"])
def test_a_users_folder_with_the_name_of_one_of_ours_is_importable(casp_command, tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "load.py").write_text("print('mine')")
    command = [Path(casp_command).with_name("python"), "-c", f"import {folder}.load"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout == "mine\n"


@pytest.fixture
def teams_server(tmp_path_factory, prefect_server, casp_command):
    """A stock `prefect server start`. Yields the environment of its users."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = tmp_path_factory.mktemp("team")
    with suppress(FileNotFoundError):
        shutil.copyfile(empty_history(), home / "prefect.db")  # Spares it the migrations.
    environment = unconfigured(
        PREFECT_HOME=str(home),
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_API_URL=f"http://127.0.0.1:{port}/api",
        PREFECT_API_AUTH_STRING="team:secret",
        PREFECT_SERVER_API_AUTH_STRING="team:secret",
    )

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{environment['PREFECT_API_URL']}/health").is_success

    command = [Path(casp_command).with_name("prefect"), "server", "start", "--no-ui", "--port", str(port)]
    with subprocess.Popen(command, env=environment) as server:
        try:
            eventually(is_up)
            yield environment
        finally:
            server.terminate()


def test_prefect_deploy_all_and_a_stock_worker_on_a_teams_server(teams_server, quiet_shop, run_casp, casp_command):
    def prefect(*arguments):
        command = [Path(casp_command).with_name("prefect"), "--no-prompt", *arguments]
        subprocess.run(command, cwd=shop.folder, env=teams_server, check=True)

    shop = quiet_shop
    (shop.folder / "casp.toml").write_text(f'{shop.distant_schedules}timezone = "Europe/Berlin"')
    (shop.folder / "prefect.yaml").write_text(run_casp("deployments", cwd=shop.folder).stdout)
    with SyncPrefectClient(teams_server["PREFECT_API_URL"], auth_string="team:secret") as client:
        create_pool(client, "casp")
        prefect("deploy", "--all")
        names = [definition["name"] for definition in read_project(Schedule())["deployments"]]
        deployments = [client.read_deployment_by_name(f"{name}/{name}") for name in names]
        client.create_flow_run_from_deployment(deployments[0].id)
        with pytest.raises(httpx.HTTPStatusError, match="Take the password out"):
            client.create_flow_run_from_deployment(deployments[2].id, parameters={"database": "host=db password=x"})
    zones = [[entry.schedule.timezone for entry in deployment.schedules] for deployment in deployments]
    assert zones[:2] == [["Europe/Berlin"], ["Europe/Berlin"]]
    assert not any(zones[2:])
    for deployment in deployments:
        assert deployment.parameters == {"workspace": str(shop.folder)}
        assert deployment.global_concurrency_limit.limit == 1
        for field in deployment.parameter_openapi_schema["properties"].values():
            assert field["description"]
            assert "type" in field or "anyOf" in field

    prefect("worker", "start", "--pool", "casp", "--limit", "1", "--run-once")
    assert shop.published_weeks() == [shop.latest + timedelta(weeks=1)]
