"""What tasks/prefect_server/internals.py relies on. After an upgrade of Prefect, these say what has moved."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx
import pytest
from prefect import flow, get_client, task
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import Settings, get_current_settings

from tasks.prefect_server import internals
from tests.ops.support import eventually

URL = "http://127.0.0.1:1/api"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (None, None),
        (".env", f"PREFECT_API_URL={URL}"),
        ("prefect.toml", f'api.url = "{URL}"'),
        ("pyproject.toml", f'[tool.prefect]\napi.url = "{URL}"'),
        ("home/profiles.toml", f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{URL}"'),
    ],
)
def test_has_settings_looks_wherever_prefect_does(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    if name:
        (tmp_path / name).write_text(text)
    assert internals.has_settings() == (Settings().api.url == URL) == bool(name)


def test_prefect_has_no_further_source_of_settings():
    sources = Settings.settings_customise_sources(Settings, None, None, None, None)
    assert [type(source).__name__ for source in sources if source] == [
        "EnvFilterSettingsSource",
        "FilteredDotEnvSettingsSource",
        "PrefectTomlConfigSettingsSource",
        "PyprojectTomlConfigSettingsSource",
        "ProfileSettingsTomlLoader",
    ]


def test_reload_settings_reads_the_environment_again(monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("PREFECT_UI_URL", URL)
        assert get_current_settings().ui_url != URL
        internals.reload_settings()
        found = get_current_settings().ui_url
    internals.reload_settings()
    assert found == URL


def test_send_queued_leaves_nothing_in_the_client(prefect_server):
    step = task(lambda: None)
    run = flow(lambda: [step() for _ in range(5)] and None)(return_state=True).state_details.flow_run_id
    internals.send_queued(30)
    with get_client(sync_client=True) as client:
        assert client.request("POST", "/logs/filter", json={"logs": {"flow_run_id": {"any_": [str(run)]}}}).json()
        eventually(lambda: len(client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run]}))) == 5)


def test_the_server_has_the_routes_and_the_counter_that_we_name(monkeypatch):
    from prefect.server.api.server import API_ROUTERS
    from prefect.server.utilities.messaging import memory

    assert set(internals.ROUTES_OF_A_RUN) <= {router.prefix for router in API_ROUTERS}
    monkeypatch.setitem(memory.METRICS, "events", memory.METRICS["unused"].copy())
    for count, is_behind in (("published", True), ("consumed", False)):
        asyncio.run(memory.update_metric("events", count))
        assert internals.has_unrecorded_events() == is_behind


def test_saves_that_read_first_wait_for_other_writers(prefect_server):
    """With no client to try again, as in the UI."""

    def save(_):
        made = ui.post("/flows/", json={"name": uuid4().hex})
        return ui.post("/flow_runs/", json={"flow_id": made.json()["id"]}).status_code

    login = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":"))
    with httpx.Client(base_url=prefect_server, auth=login, timeout=90) as ui, ThreadPoolExecutor(8) as threads:
        assert set(threads.map(save, range(40))) == {201}


def test_the_engine_runs_as_a_module():
    script = "from tasks.prefect_server.internals import run_engine; run_engine()"
    environment = os.environ | {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "Invalid flow run id" in result.stderr
