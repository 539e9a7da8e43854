"""`casp serve`, end to end."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

from tasks.warehouse import connect
from tasks.workspace import Workspace
from tests.ops.support import assert_guarded, eventually, history, is_gone, listening_hosts, unconfigured, webhook

WEEK = timedelta(weeks=1)
QUICK_LOOPS = {
    "PREFECT_WORKER_QUERY_SECONDS": "0.5",
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "1",
}


class Serving:
    def __init__(self, process, folder):
        self.process = process
        greeting = []
        while not greeting or "Serving at" not in greeting[-1]:
            greeting.append(process.stdout.readline())
            assert greeting[-1], "".join(greeting)
        self.url = greeting[-1].split()[2]
        self.login = (folder / ".casp/prefect/password").read_text().strip()
        self.client = httpx.Client(base_url=f"{self.url}/api", auth=tuple(self.login.split(":")), timeout=90)
        self.weekly = self.call("GET", "/deployments/name/weekly/weekly")

    def call(self, method, path, body=None):
        response = self.client.request(method, path, json=body).raise_for_status()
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
        due = {"flow_runs": {"expected_start_time": {"before_": soon.isoformat()}}}
        while not (found := self.call("POST", "/flow_runs/count", due)) and datetime.now(UTC) < soon:
            time.sleep(0.2)
        return bool(found)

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
    command = [casp_command, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=unconfigured(**QUICK_LOOPS), **streams) as process:
        try:
            yield Serving(process, folder)
        finally:
            process.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_schedule_fires_and_people_can_see_the_result(quiet_shop, casp_command):
    """An engineer's first day: a command, then the service, a block made in the UI, a good run and a bad one."""
    folder, coming = quiet_shop.folder, quiet_shop.latest + WEEK

    def try_notifying():
        return subprocess.run([casp_command, "notify"], cwd=folder, env=unconfigured(), capture_output=True, text=True)

    assert "no notification block named 'casp'" in try_notifying().stderr  # On a server for one command.
    with serve(casp_command, folder) as serving, webhook() as (hook, received), logged_in(serving) as page:
        assert listening_hosts(serving.family()) == {"127.0.0.1"}
        assert_guarded(f"{serving.url}/api", folder)
        assert any(map(serving.schedule_once, (5, 30, 90)))

        add_webhook(page, serving, hook)
        assert try_notifying().returncode == 0
        assert received.pop()["text"].startswith("casp: a test message")

        (run,) = eventually(lambda: serving.runs("COMPLETED", "FAILED", "CRASHED"))
        assert (run["state_name"], run["auto_scheduled"]) == ("Completed", True), run["state"]["message"]
        assert stored_weeks(folder) == quiet_shop.published_weeks() == [coming]
        (folder / "incoming/bad.csv").write_text("week,store,product,units\nsoon,1,cola,many\n")
        serving.start_weekly()
        page.goto(f"{serving.url}/runs/flow-run/{run['id']}")
        page.get_by_role("tab", name="Task Runs").click()
        expect(page.get_by_text("Store in the warehouse").first).to_be_visible()
        steps = serving.call("POST", "/task_runs/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})
        assert {"side information", "K and spikes", "CASP"} <= {step["name"] for step in steps}
        page.get_by_role("tab", name="Artifacts").click()
        expect(page.get_by_text("chain-orders").first).to_be_visible()

        (alarm,) = eventually(lambda: received)
        assert "bad.csv" in alarm["text"]
        link = alarm["text"].split()[-1]
        assert link.startswith(f"{serving.url}/")
        page.goto(link)
        expect(page.get_by_text("bad.csv").first).to_be_visible()
        output = serving.stop(signal.SIGTERM)
    assert serving.process.returncode == 0
    assert "casp weekly: Failed" in output
    assert "Traceback" not in output
    assert history(folder, "select message from log where message like '%Traceback%'") == []


def stored_weeks(folder):
    with connect(Workspace(folder)) as warehouse:
        return [week for (week,) in warehouse.sql("select distinct week from forecasts order by week").fetchall()]


@contextmanager
def logged_in(serving):
    """A page of the UI, which must ask no other host for anything."""
    options = {
        "executable_path": shutil.which("chromium"),
        "args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        page = browser.new_page()
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        unreached = []
        page.on("requestfailed", lambda request: "NAME_NOT" in request.failure and unreached.append(request.url))
        page.goto(serving.url)
        page.locator("input[type=password]").fill(serving.login)
        page.keyboard.press("Enter")
        page.wait_for_url("**/dashboard*")
        yield page
        assert unreached == []


def add_webhook(page, serving, url):
    page.goto(f"{serving.url}/blocks/catalog/custom-webhook/create")
    page.get_by_role("textbox", name="Webhook URL").fill(url)
    for box in page.get_by_role("textbox", name="Name").all():
        box.fill("casp")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/blocks/block/*")


def test_a_restart_after_a_kill_keeps_history_and_schedules_and_blocks_nothing(quiet_shop, casp_command):
    folder, coming = quiet_shop.folder, quiet_shop.latest + WEEK

    def tasks(run, *states):
        of_run = {"flow_runs": {"id": {"any_": [run]}}, "task_runs": {"state": {"type": {"any_": states}}}}
        return serving.call("POST", "/task_runs/count", of_run)

    with webhook() as (hook, received):
        # Holding the warehouse keeps a run under way.
        with serve(casp_command, folder) as serving, connect(Workspace(folder), write=True):
            with temporary_settings({PREFECT_API_URL: f"{serving.url}/api", PREFECT_API_AUTH_STRING: serving.login}):
                CustomWebhookNotificationBlock(name="casp", url=hook).save("casp")
            (schedule,) = serving.weekly["schedules"]
            serving.call("PATCH", f"/deployments/{serving.weekly['id']}/schedules/{schedule['id']}", {"active": False})
            cancelled = serving.start_weekly()
            eventually(lambda: tasks(cancelled, "RUNNING"))
            serving.call("POST", f"/flow_runs/{cancelled}/set_state", {"state": {"type": "CANCELLING"}})
            cut_off = serving.start_weekly()
            eventually(lambda: tasks(cut_off, "RUNNING"))
            serving.stop(signal.SIGKILL)

        with serve(casp_command, folder) as serving:
            assert [(entry["id"], entry["active"]) for entry in serving.weekly["schedules"]] == [
                (schedule["id"], False)
            ]
            assert [run["id"] for run in serving.runs("CANCELLED")] == [cancelled]
            assert [run["id"] for run in serving.runs("CRASHED")] == [cut_off]

            second = subprocess.run([casp_command, "serve"], cwd=folder, capture_output=True, text=True)
            assert second.stderr == f"Error: casp serve is already running in this folder, at {serving.url}.\n"

            # Runs take turns, and one missed weeks ago leaves the newer forecast in place.
            serving.start_weekly()
            eventually(lambda: serving.runs("RUNNING", "COMPLETED"))
            serving.start_weekly(late_by=3 * WEEK)
            eventually(lambda: len(serving.runs("COMPLETED", "FAILED")) == 2)
            earlier, later = sorted(serving.runs("COMPLETED"), key=lambda run: run["start_time"])
            assert earlier["end_time"] < later["start_time"]

            eventually(lambda: tasks(cut_off, "CRASHED") and tasks(cancelled, "CANCELLED"))
            assert tasks(cut_off, "RUNNING") == tasks(cancelled, "RUNNING", "FAILED", "CRASHED") == 0
            assert "Traceback" not in serving.stop(signal.SIGINT)
        assert serving.process.returncode == 0
        assert [message["text"].splitlines()[0] for message in received] == ["casp weekly: Crashed"]
    assert stored_weeks(folder) == [coming - 2 * WEEK, coming]
    assert quiet_shop.published_weeks() == [coming]


def test_a_port_in_use_is_named(casp_command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = subprocess.run(
            [casp_command, "serve", "--port", str(port)], cwd=tmp_path, capture_output=True, text=True
        )
    assert result.returncode == 1
    assert f"127.0.0.1:{port}: address already in use. Choose another port with --port." in result.stderr
