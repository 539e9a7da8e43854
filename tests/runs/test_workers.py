import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psutil
import pytest

from casp.errors import InputError
from casp.options import Options
from tasks.executors import InProcess, StoppedError, open_executor
from tasks.executors.processes import Pool
from tasks.executors.threads import in_parallel
from tasks.runs.compute import warm_up

BUSY_PARENT = """
import os
from tasks.executors.processes import Pool

pool = Pool(int, 1)
print(pool.call(os.getpid), flush=True)
pool.call(exec, "import sys; print('busy', file=sys.stderr, flush=True)\\nwhile True: pass")
"""


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(warm_up, 2)) as pool:
        yield pool


def test_a_small_job_stays_in_this_process():
    with open_executor(None, 1) as executor:
        assert isinstance(executor, InProcess)


def test_workers_import_the_model_but_neither_prefect_nor_duckdb(pool):
    modules = pool.call(eval, "set(__import__('sys').modules)")
    assert "casp.engine" in modules
    assert not {"prefect", "duckdb"} & modules


def test_a_workers_error_reaches_the_caller_and_the_worker_lives_on(pool):
    with pytest.raises(InputError, match="horizon = 99"):
        pool.call(Options.checked, {"horizon": 99})
    assert pool.call(print, "a stray line") is None
    assert pool.call(abs, -3) == 3


def test_results_keep_the_order_of_their_items(pool):
    assert in_parallel([partial(pool.call, pow, n, 2) for n in range(20)], pool.slots) == [n * n for n in range(20)]


def test_a_worker_that_dies_is_one_clear_message():
    with closing(Pool(int, 1)) as pool, pytest.raises(InputError, match="worker process was ended"):
        pool.call(os._exit, 1)


def test_closing_the_pool_cancels_its_calls_and_blames_no_memory():
    with ThreadPoolExecutor() as threads:
        with closing(Pool(int, 1)) as pool:
            pool.call(int)
            calls = [threads.submit(pool.call, time.sleep, 600) for _ in range(2)]
        assert [type(call.exception()) for call in calls] == [StoppedError] * 2


def test_a_busy_worker_dies_with_its_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", BUSY_PARENT], **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        assert parent.stderr.readline() == b"busy\n"
        parent.kill()
    try:
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        return
    worker.kill()
    pytest.fail("the worker outlived its parent")
