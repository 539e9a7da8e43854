"""Pulls from a real PostgreSQL, which the tests start on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import httpx
import psycopg
import pytest

from casp.errors import InputError
from tasks.loading.undo import undo_load
from tasks.sources.problems import SourceDownError
from tests.load.helpers import counts, day, grid, load, stored, week

PASSWORD = f"p@ss/{uuid4().hex}"
ROWS = grid(range(10), products=("cola", "tea"))


@pytest.fixture(scope="module")
def uri():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("needs PostgreSQL's server programs")
    programs, user = Path(found[-1]).resolve().parent, "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "till", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        yield f"postgresql://till@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def database(uri, shop, monkeypatch):
    monkeypatch.setenv("CASP_DATABASE_PASSWORD", PASSWORD)
    shop.settings_file.write_text(f'[source]\ndatabase = "{uri}"\nquery = "select * from sales;"\n')
    with psycopg.connect(uri, password=PASSWORD, autocommit=True) as connection:
        connection.execute("drop table if exists sales")
        connection.execute("create table sales (week date, store text, product text, units numeric)")
        connection.cursor().executemany("insert into sales values (%s, %s, %s, %s)", ROWS)
        yield connection


@pytest.fixture
def closed_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_pull_looks_back_four_weeks_for_corrections_and_deletions(shop, database):
    load(shop)
    assert stored(shop) == ROWS
    assert counts(load(shop)[0]) == (0, 0, 50, 0)

    database.execute("update sales set units = -1 where store = 'a' and product = 'cola'")
    database.execute("delete from sales where week = %s and store = 'b' and product = 'tea'", [week(9)])
    database.execute("insert into sales values (%s, '007', 'tea', 2.5)", [week(10)])
    assert counts(load(shop)[0]) == (1, 6, 44, 0)
    expected = {row[:3]: row[3] for row in ROWS} | {(week(number), "a", "cola"): -1 for number in range(5, 10)}
    expected[week(10), "007", "tea"] = 2.5
    del expected[week(9), "b", "tea"]
    assert {row[:3]: row[3] for row in stored(shop)} == expected

    undo_load(shop)
    assert stored(shop) == ROWS


def test_till_rows_with_times_and_long_codes_are_pulled_by_whole_days(shop, database, uri):
    query = """select t as "Sold at", 'a: 5%' as store, 12345678901234567891::numeric as product, 1 as units
        from generate_series('2024-01-01'::timestamp, '2024-02-25 23:00', '6 hours') as t -- four a day"""
    load(shop, database=uri, query=query, columns=["week=Sold at"])
    [again] = load(shop, database=uri, query=query)
    assert (again.first_date, again.load_id) == (day(27), None)
    assert stored(shop) == [(week(number), "a: 5%", "12345678901234567891", 28) for number in range(8)]


def test_only_a_server_that_is_down_is_worth_trying_again(shop, database, closed_port, monkeypatch):
    with pytest.raises(SourceDownError, match="cannot be reached"):
        load(shop, database=f"postgresql://till@127.0.0.1:{closed_port}/postgres")
    with pytest.raises(InputError, match='refused: relation "nothing" does not exist'):
        load(shop, query="select * from nothing")
    monkeypatch.setenv("CASP_DATABASE_PASSWORD", "wrong")
    with pytest.raises(InputError, match=r"refused: .*password authentication failed"):
        load(shop)


@pytest.mark.parametrize("address", ["till:hunter2@127.0.0.1:{}/x", "till@127.0.0.1:{}/x?password=hunter2"])
def test_a_password_in_the_uri_is_refused_without_being_repeated(shop, closed_port, address):
    with pytest.raises(InputError, match="CASP_DATABASE_PASSWORD") as refusal:
        load(shop, database=f"postgresql://{address.format(closed_port)}", query="select 1")
    assert "hunter2" not in str(refusal.value)


def recorded_by_prefect(api, workspace):
    """Everything that the UI shows of a workspace's runs."""
    with httpx.Client(base_url=api, auth=tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":", 1))) as client:
        runs = client.post("/flow_runs/filter", json={"sort": "START_TIME_DESC"}).json()
        runs = [run for run in runs if run["parameters"].get("workspace") == str(workspace.root)]
        ids = {"any_": [run["id"] for run in runs]}
        tasks = client.post("/task_runs/filter", json={"flow_runs": {"id": ids}}).json()
        logs = client.post("/logs/filter", json={"logs": {"flow_run_id": ids}}).json()
    return runs, tasks, logs


def test_the_password_reaches_no_output_file_or_prefect_record(shop, database, run_casp, prefect_server, closed_port):
    from prefect.blocks.system import Secret

    secret = f"till-{uuid4().hex}"
    Secret(value=PASSWORD).save(secret)
    with shop.settings_file.open("a") as settings:
        settings.write("retries = 1\nretry_seconds = 0\n")
    down = run_casp("load", "--database", f"postgresql://till@127.0.0.1:{closed_port}/postgres", cwd=shop.root)
    with shop.settings_file.open("a") as settings:
        settings.write(f'password_secret = "{secret}"\n')
    pulled = run_casp("load", cwd=shop.root, env={"CASP_DATABASE_PASSWORD": "wrong"})
    assert (down.returncode, pulled.returncode) == (1, 0), pulled.stderr
    assert stored(shop) == ROWS

    runs, tasks, logs = recorded_by_prefect(prefect_server, shop)
    assert len(runs) == 2
    assert down.stderr.count("cannot be reached") > 1, "it was not tried again"
    assert "cannot be reached" in str(logs)
    files = [path.read_bytes() for path in shop.root.rglob("*") if path.is_file()]
    everything = repr([down, pulled, runs, tasks, logs, files])
    assert PASSWORD not in everything
    assert quote(PASSWORD, safe="") not in everything
