"""`casp serve`, end to end."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.orchestration import SyncPrefectClient
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

from tasks.warehouse import connect
from tasks.workspace import Workspace
from tests.ops.support import assert_guarded, eventually, is_gone, listening_hosts, unconfigured, webhook

WEEK = timedelta(weeks=1)


class Serving:
    def __init__(self, process, folder):
        self.process = process
        greeting = []
        while not greeting or "Serving at" not in greeting[-1]:
            greeting.append(process.stdout.readline())
            assert greeting[-1], "".join(greeting)
        self.url = greeting[-1].split()[2]
        self.login = (folder / ".casp/prefect/password").read_text().strip()
        self.weekly = self.call("GET", "/deployments/name/weekly/weekly")

    def call(self, method, path, body=None):
        # Prefect's client, since it tries again when the server's database is busy.
        with SyncPrefectClient(f"{self.url}/api", auth_string=self.login) as client:
            response = client.request(method, path, json=body)
        return response.json() if response.content else None

    def runs(self, *states):
        return self.call("POST", "/flow_runs/filter", {"flow_runs": {"state": {"type": {"any_": states}}}})

    def start_weekly(self, late_by=timedelta()):
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": (datetime.now(UTC) - late_by).isoformat()}}
        return self.call("POST", f"/deployments/{self.weekly['id']}/create_flow_run", {"state": state})["id"]

    def schedule_once(self, seconds):
        """Add a schedule with one time. False if that time passed before a busy scheduler had seen it."""
        soon = datetime.now(UTC) + timedelta(seconds=seconds)
        once = {"rrule": f"DTSTART:{soon:%Y%m%dT%H%M%S}\nRRULE:FREQ=WEEKLY;COUNT=1", "timezone": "UTC"}
        self.call("POST", f"/deployments/{self.weekly['id']}/schedules", [{"schedule": once}])
        time.sleep(seconds + 3)
        due = {"flow_runs": {"expected_start_time": {"before_": soon.isoformat()}}}
        return self.call("POST", "/flow_runs/count", due) > 0

    def family(self):
        return [(parent := psutil.Process(self.process.pid)), *parent.children(recursive=True)]

    def stop(self, number):
        """Send the signal, see every process end, and return the rest of the output."""
        family = self.family()
        self.process.send_signal(number)
        output = self.process.stdout.read()
        eventually(lambda: all(map(is_gone, family)), seconds=60)
        return output


@contextmanager
def serve(casp_command, folder):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([casp_command, "serve", "--port", "0"], cwd=folder, env=unconfigured(), **streams) as process:
        try:
            yield Serving(process, folder)
        finally:
            process.kill()


@pytest.fixture
def quiet_shop(shop):
    """Its own crons are months away, and it has files with the names of our packages."""
    (shop.folder / "casp.toml").write_text(shop.distant_schedules)
    (shop.folder / "flows").mkdir()
    for name in ("tasks.py", "flows/__init__.py"):
        (shop.folder / name).write_text("raise SystemExit('this is the file of the user')")
    shop.drop_latest_week()
    return shop


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_schedule_fires_and_people_can_see_the_result(quiet_shop, casp_command):
    folder, coming = quiet_shop.folder, quiet_shop.latest + WEEK
    with serve(casp_command, folder) as serving:
        assert listening_hosts(serving.family()) == {"127.0.0.1"}
        assert_guarded(f"{serving.url}/api", folder)

        assert any(map(serving.schedule_once, (10, 30, 90)))
        schedules = serving.call("GET", f"/deployments/{serving.weekly['id']}/schedules")
        (run,) = eventually(lambda: serving.runs("COMPLETED", "FAILED", "CRASHED"))
        assert (run["state_name"], run["auto_scheduled"]) == ("Completed", True), run["state"]["message"]
        assert stored_weeks(folder) == quiet_shop.published_weeks() == [coming]

        look_in_a_browser(serving, run, next((folder / "reports").glob("forecast-*.html")))
        output = serving.stop(signal.SIGTERM)
    assert serving.process.returncode == 0
    assert "Traceback" not in output

    # History and schedules outlive the restart, and a run missed weeks ago leaves the newer forecast in place.
    with serve(casp_command, folder) as serving:
        assert {entry["id"] for entry in serving.weekly["schedules"]} == {entry["id"] for entry in schedules}
        assert [earlier["id"] for earlier in serving.runs("COMPLETED")] == [run["id"]]
        serving.start_weekly(late_by=3 * WEEK)
        eventually(lambda: len(serving.runs("COMPLETED", "FAILED", "CRASHED")) == 2)
        serving.stop(signal.SIGTERM)
    assert stored_weeks(folder) == [coming - 2 * WEEK, coming]
    assert quiet_shop.published_weeks() == [coming]


def stored_weeks(folder):
    with connect(Workspace(folder)) as warehouse:
        return [week for (week,) in warehouse.sql("select distinct week from forecasts order by week").fetchall()]


def look_in_a_browser(serving, run, report):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page()
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        hosts = set()
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.goto(report.as_uri())
        expect(page.locator(".js-plotly-plot svg").first).to_be_visible()

        page.goto(serving.url)
        page.locator("input[type=password]").fill(serving.login)
        page.keyboard.press("Enter")
        page.wait_for_url("**/dashboard*")
        page.goto(f"{serving.url}/runs/flow-run/{run['id']}")
        page.get_by_role("tab", name="Task Runs").click()
        expect(page.get_by_text("Store in the warehouse").first).to_be_visible()
        page.get_by_role("tab", name="Artifacts").click()
        expect(page.get_by_text("chain-orders").first).to_be_visible()
        assert hosts <= {None, "127.0.0.1"}


def test_a_restart_after_a_kill_keeps_history_and_schedules_and_blocks_nothing(quiet_shop, casp_command):
    folder = quiet_shop.folder
    with webhook() as (hook, received):
        # Holding the warehouse keeps the run under way until it is killed.
        with serve(casp_command, folder) as serving, connect(Workspace(folder), write=True):
            with temporary_settings({PREFECT_API_URL: f"{serving.url}/api", PREFECT_API_AUTH_STRING: serving.login}):
                CustomWebhookNotificationBlock(name="casp", url=hook, json_data={"text": "{{body}}"}).save("casp")
            (schedule,) = serving.weekly["schedules"]
            serving.call("PATCH", f"/deployments/{serving.weekly['id']}/schedules/{schedule['id']}", {"active": False})
            cut_off = serving.start_weekly()
            eventually(lambda: serving.runs("RUNNING"))
            serving.stop(signal.SIGKILL)

        with serve(casp_command, folder) as serving:
            assert [(entry["id"], entry["active"]) for entry in serving.weekly["schedules"]] == [
                (schedule["id"], False)
            ]
            assert [run["id"] for run in serving.runs("CRASHED")] == [cut_off]
            assert [message["text"].splitlines()[0] for message in received] == ["casp weekly: Crashed"]

            second = subprocess.run([casp_command, "serve"], cwd=folder, capture_output=True, text=True)
            assert second.stderr == f"Error: casp serve is already running in this folder, at {serving.url}.\n"

            (folder / "incoming/bad.csv").write_text("week,store,product,units\nsoon,1,cola,many\n")
            serving.start_weekly()
            serving.start_weekly()
            eventually(lambda: len(received) == 3)
            earlier, later = sorted(serving.runs("FAILED"), key=lambda run: run["start_time"])
            assert earlier["end_time"] < later["start_time"]
            assert "bad.csv" in received[1]["text"]
            assert "Traceback" not in serving.stop(signal.SIGINT)
        assert serving.process.returncode == 0


def test_a_port_in_use_is_named(casp_command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = subprocess.run(
            [casp_command, "serve", "--port", str(port)], cwd=tmp_path, capture_output=True, text=True
        )
    assert result.returncode == 1
    assert f"127.0.0.1:{port}: address already in use. Choose another port with --port." in result.stderr
