"""How a command finds or starts its Prefect server."""

import os
import socket
import subprocess
import sys

import psutil

from tests.ops.support import assert_guarded, eventually, history, is_gone, listening_hosts, unconfigured

# Says where its server is, runs some tasks whenever it is given a number, and ends with its input.
COMMAND = """
import os, sys
from pathlib import Path
from flows.cli.session import prefect_session
from tasks.workspace import Workspace

with prefect_session(Workspace(Path.cwd())):
    from prefect import flow, task

    step = task(lambda: None, name="step")

    @flow
    def steps(count):
        for _ in range(count):
            step()

    print(os.environ["PREFECT_API_URL"], flush=True)
    for line in sys.stdin:
        steps(int(line))
"""


def start(folder, **variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [sys.executable, "-P", "-c", COMMAND], cwd=folder, env=unconfigured(**variables), text=True, **pipes
    )


def test_help_imports_nothing_heavy(casp_command):
    result = subprocess.run(
        [casp_command, "--help"], env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"prefect", "polars", "numpy", "duckdb"}
    assert all(f"  {name} " in result.stdout for name in ("demo", "load", "forecast", "backtest", "serve"))


def test_a_session_begins_without_importing_prefect(tmp_path):
    script = COMMAND.partition("    from prefect import")[0] + "    print('prefect' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=unconfigured(), capture_output=True)
    assert result.stdout == b"False\n"


def test_servers_started_for_one_run(tmp_path):
    """One story, because each start takes seconds."""
    no_cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    tmp_path /= "Q1%20sales $HOME #1"
    tmp_path.mkdir()
    (tmp_path / "tasks.py").write_text("raise SystemExit('the user has a tasks.py of their own')")

    # A command killed while its server creates the history takes the server with it, and blocks nobody.
    with start(tmp_path, **no_cache) as killed:
        killed.stdout.readline()
        (server,) = psutil.Process(killed.pid).children()
        eventually((tmp_path / ".casp/prefect/prefect.db").exists)
        killed.kill()
    eventually(lambda: is_gone(server), seconds=10)

    with start(tmp_path, **no_cache) as first, start(tmp_path, **no_cache) as second:
        url = first.stdout.readline().strip()
        second.stdout.readline()
        servers = [*psutil.Process(first.pid).children(), *psutil.Process(second.pid).children()]
        assert listening_hosts(servers) == {"127.0.0.1"}
        assert_guarded(url, tmp_path)

        second.stdin.write("10\n")
        second.stdin.flush()
        assert first.communicate("40\n") == ("", "")
        assert second.communicate("10\n") == ("", "")
    assert (first.returncode, second.returncode) == (0, 0)
    assert all(map(is_gone, servers))
    assert history(tmp_path, "select state_type, count(*) from task_run group by 1") == [("COMPLETED", 60)]
    assert history(tmp_path, "select state_type, count(*) from flow_run group by 1") == [("COMPLETED", 3)]


def test_a_server_in_the_users_profile_that_is_down_is_named(tmp_path, casp_command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/api"
        profile = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "http://me:secret@{place}"'
        (tmp_path / "profiles.toml").write_text(profile)
        environment = unconfigured(PREFECT_HOME=str(tmp_path))
        result = subprocess.run([casp_command, "weekly"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: The Prefect server at http://{place} does not answer")
    assert result.stderr.count("\n") == 1


def test_a_wrong_login_is_named(tmp_path, run_casp):
    result = run_casp("weekly", cwd=tmp_path, env={"PREFECT_API_AUTH_STRING": "casp:wrong"})
    assert result.returncode == 1
    assert "refused the login" in result.stderr
    assert "Traceback" not in result.stderr
