import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from casp.errors import InputError
from flows.backtest import backtest_flow
from tasks.executors import cluster, open_executor
from tests.runs.support import assert_same, library_backtest, stored

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

# Makes a worker hang in its first batch, so that it is surely in mid-run when it is killed.
HANG = """
import pathlib, time
import casp.engine

def hang(*_, **__):
    pathlib.Path("busy").touch()
    time.sleep(600)

casp.engine.run_batch = hang
"""


@pytest.fixture
def dask(tmp_path):
    """A scheduler and two worker processes on loopback, each in an empty folder. The first worker hangs."""

    def start(name, *arguments):
        (tmp_path / name).mkdir()
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "scheduler.json"]
        process = processes.enter_context(subprocess.Popen(command, cwd=tmp_path / name))
        processes.callback(process.kill)
        return process

    with ExitStack() as processes:
        scheduler = start("scheduler", "scheduler", "--port", "0")
        worker = ("worker", "--nthreads", "1", "--no-nanny")
        doomed = start("doomed", *worker, "--preload", HANG)
        start("healthy", *worker)
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield json.loads((tmp_path / "scheduler.json").read_text())["address"], scheduler, doomed, client


def test_a_killed_worker_changes_no_result_and_a_killed_scheduler_is_one_message(
    shop, dask, tmp_path, a_batch_per_product
):
    address, scheduler, doomed, client = dask
    shop.settings_file.write_text(f'dask_address = "{address}"')

    def kill_when_busy():
        for _ in range(2400):
            if (tmp_path / "doomed" / "busy").exists():
                break
            time.sleep(0.05)
        doomed.kill()

    with ThreadPoolExecutor() as threads:
        threads.submit(kill_when_busy)
        run_id = backtest_flow(str(shop.root), weeks=3, methods=["casp"]).run_id

    assert (tmp_path / "doomed" / "busy").exists()
    assert_same(stored(shop, run_id, "forecasts"), library_backtest(weeks=3, methods=["casp"]).forecasts)
    [modules] = client.run(eval, "list(__import__('sys').modules)").values()
    assert "casp.engine" in modules
    assert not {"duckdb", "prefect"} & set(modules)

    with open_executor(address, 1) as executor:
        with pytest.raises(ZeroDivisionError):
            executor.call(divmod, 1, 0)
        scheduler.kill()
        for _ in range(2):
            with pytest.raises(InputError, match="Lost the connection"):
                executor.call(time.sleep, 60)


def test_an_address_that_is_not_one_gets_one_clear_message(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="dask_address"), open_executor("nonsense://cluster", 1):
        pass
