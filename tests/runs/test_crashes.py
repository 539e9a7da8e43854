import signal

import polars as pl
import pytest

from tasks.warehouse import connect
from tasks.warehouse.published import published_folder
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import current_run, list_runs
from tests.forks import KILLS, forks_of

# In turn too small for the copy of the sales, for the warehouse's log, and for the warehouse or the report.
FILE_SIZES = (2_000, 20_000, 1_000_000)
PARAMETERS = {"forecast": {}, "backtest": {"weeks": 2, "methods": ["casp"]}}


@pytest.fixture(scope="module")
def crashing_runs(prefect_server):
    with forks_of("tests.runs.crashing_runs") as call:
        yield call


@pytest.fixture(params=PARAMETERS)
def kind(request):
    return request.param


@pytest.fixture
def run(crashing_runs, shop, kind):
    def run(quantile=0.9, **crash):
        parameters = {"workspace": str(shop.root), "quantiles": [quantile], "out": "out.csv", **PARAMETERS[kind]}
        return crashing_runs(kind=kind, parameters=parameters, **crash)

    return run


def sizes(shop, kind):
    """The numbers of rows that the warehouse's runs, the published files and the output have; each must be whole."""
    found = {"out.csv": {pl.read_csv((shop.root / "out.csv").read_bytes()).height}}
    with connect(shop) as connection:
        runs = [run.run_id for run in list_runs(connection)]
        for table in TABLES[kind]:
            rows = connection.table(table).pl()
            assert set(rows["run_id"]) <= set(runs)
            published = pl.read_parquet(published_folder(shop, kind) / f"{table}.parquet", glob=False)
            assert set(published["run_id"]) <= set(runs)
            found[table] = {published.height, *(rows.filter(run_id=run_id).height for run_id in runs)}
    assert all(report.read_text().rstrip().endswith("</html>") for report in shop.reports.glob("[!.]*"))
    return found


def assert_recovered(shop, kind):
    with connect(shop) as connection:
        current = current_run(list_runs(connection), kind)
    for table in TABLES[kind]:
        published = pl.read_parquet(published_folder(shop, kind) / f"{table}.parquet", glob=False)
        assert set(published["run_id"]) <= {current.run_id}
    assert current.settings["quantiles"] == [0.9]
    assert not list((shop.state / "scratch").iterdir())
    assert not [path for path in shop.root.rglob("*.partial") if not path.is_relative_to(shop.state)]


def test_kill_9_at_many_points_leaves_whole_runs_and_files_and_the_next_run_works(shop, kind, run):
    status, printed = run()
    assert status == 0, printed
    whole, lines = sizes(shop, kind), int(printed.split()[-1])
    for kill in range(1, KILLS + 1):
        # Another quantile each time, so that a backtest starts afresh.
        status, printed = run(quantile=kill / (KILLS + 1) / 2, kill_at_line=kill * lines // (KILLS + 1))
        assert status == -signal.SIGKILL, printed
        assert sizes(shop, kind) == whole
    for largest_file in FILE_SIZES:
        status, printed = run(quantile=0.5, largest_file=largest_file, die_in_mid_write=True)
        assert status == -signal.SIGXFSZ, printed
        assert sizes(shop, kind) == whole
    assert run()[0] == 0
    assert_recovered(shop, kind)


def test_a_full_disk_gets_one_message_and_loses_nothing(shop, kind, run):
    assert run()[0] == 0
    whole = sizes(shop, kind)
    for largest_file in FILE_SIZES:
        status, printed = run(quantile=0.5, largest_file=largest_file)
        assert status == 1
        assert printed.splitlines()[-1].startswith("Error: ")
        assert "Traceback" not in printed
        assert sizes(shop, kind) == whole
    assert run()[0] == 0
    assert_recovered(shop, kind)
