"""Pulls from a real PostgreSQL, which the tests start on loopback."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import httpx
import psycopg
import pytest
import sqlalchemy as sa

from casp.errors import InputError
from schemas.source_settings import SourceSettings
from tasks.loading.undo import undo_load
from tasks.sources.database import Database
from tasks.sources.layout import Layout, Stated
from tasks.sources.problems import SourceDownError
from tasks.sources.sales import sales_reader, sales_wanted
from tests.load.helpers import counts, day, grid, load, stored, week
from tests.sources.support import rows_of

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


def pulled(uri, query, since=None, **options):
    stated = Stated(**options)
    layout = Layout().told(stated)
    table = Database(SourceSettings(database=uri, query=query)).table(sales_wanted(layout), since)
    reader = sales_reader(table, layout, stated)
    return rows_of(reader), reader.problems.select("column", "value").rows()


@pytest.fixture(params=["copied", "fetched"])
def either_way(request, database, monkeypatch):
    """Other servers' rows are fetched as Python objects."""
    if request.param == "fetched":
        monkeypatch.setattr("tasks.sources.database.can_copy", lambda _: False)


def test_typed_values_are_not_read_again_as_text(uri, either_way):
    query = """select date '2024-01-01' as week, 70::numeric(20, 10) as store, 1.000::numeric as units,
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as product, b'1' as out_of_stock, 1.17::real as price,
        true as deal, E'two\\nlines, 5%' as note"""
    assert pulled(uri, query, decimal="comma", drivers=["price", "deal"]) == (
        [(week(0), "70", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", 1, True, 1.17, 1)],
        [],
    )


def test_an_instant_takes_the_shops_zone_and_a_later_pull_starts_with_a_whole_day(uri, either_way):
    query = """select t as date, 'a' as store, 1 as units from generate_series(
        timestamptz '2024-01-01 00:00+01', timestamptz '2024-01-09 23:00+01', '1 hour') as t"""
    in_chicago = f"{uri}?options=-c%20timezone%3DAmerica/Chicago"
    with pytest.raises(InputError, match="--timezone"):
        pulled(in_chicago, query)
    for since, days in [(None, range(9)), (day(7), [7, 8])]:
        rows, _ = pulled(in_chicago, query, since, timezone="Europe/Berlin")
        assert Counter(row[0] for row in rows) == dict.fromkeys(map(day, days), 24)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("select week from sales, sales as again", "is ambiguous"),
        ("select pg_sleep(5)", "statement timeout"),
        ("select week, store, product, 1 / (units - 9041) as units from sales", "division by zero"),
    ],
)
def test_a_query_that_fails_is_not_blamed_on_the_connection(uri, either_way, query, reason):
    with pytest.raises(InputError, match=f"refused: .*{reason}") as refusal:
        pulled(f"{uri}?options=-c%20statement_timeout%3D300", query)
    assert not isinstance(refusal.value, SourceDownError)


def test_a_connection_that_is_lost_in_the_middle_is_tried_again(uri, either_way):
    query = "select *, case when units > 9000 then pg_terminate_backend(pg_backend_pid()) end as gone from sales"
    with pytest.raises(SourceDownError, match="cannot be reached"):
        pulled(uri, query)


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "till.db")) as connection, connection:
        connection.execute("create table sales (week, store, units, out_of_stock)")
        rows = [("2024-01-01", 7, 1.125, b"\x01"), ("2024-01-08", 7.0, "2,5", b"\x00"), ("2024-01-15", "007", 3, None)]
        connection.executemany("insert into sales values (?, ?, ?, ?)", rows)
    return f"sqlite:///{tmp_path}/till.db"


def test_columns_of_mixed_types_and_flags_that_come_as_one_byte(sqlite):
    """A MySQL driver gives BIT(1) as such a byte."""
    rows = [(week(0), "7", 1.125, True), (week(1), "7", 2.5, False), (week(2), "007", 3, None)]
    assert pulled(sqlite, "select * from sales") == (rows, [])


@pytest.mark.parametrize("query", ["with s as (select * from sales) select * from s", "select * from sales order by 1"])
def test_a_query_is_run_as_written_where_it_cannot_be_a_derived_table(sqlite, query):
    def as_sql_server_does(_connection, _cursor, statement, parameters, *_):
        return "select syntax error near with" if f"({query}" in statement else statement, parameters

    sa.event.listen(sa.Engine, "before_cursor_execute", as_sql_server_does, retval=True)
    try:
        rows, _ = pulled(sqlite, query, since=week(1))
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", as_sql_server_does)
    assert [row[0] for row in rows] == [week(1), week(2)]


def test_a_missing_column_driver_or_file_is_called_that(sqlite, tmp_path):
    for address, query, message in [
        (sqlite, "select qty from sales", "refused: no such column"),
        ("nosuchbase:///sales", "select 1", "driver for nosuchbase is not installed"),
        (f"sqlite:///{tmp_path}/typo.db", "select 1", "No SQLite file found"),
    ]:
        with pytest.raises(InputError, match=message) as refusal:
            pulled(address, query)
        assert not isinstance(refusal.value, SourceDownError)
    assert not (tmp_path / "typo.db").exists()


def test_a_secret_that_looks_like_a_number_stays_as_typed(uri, database, prefect_server):
    from prefect.blocks.system import Secret

    role = f"till-{uuid4().hex}"
    database.execute(f"""create role "{role}" login password '2024.10'""")
    Secret(value="2024.10").save(role)
    settings = SourceSettings(database=uri.replace("till", role), query="select 1 as week", password_secret=role)
    assert Database(settings).table(sales_wanted(Layout()), None).header == ["week"]
