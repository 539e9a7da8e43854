"""Worker processes on this machine, by loky: unlike those of `multiprocessing`, they do not import Prefect."""

import os
import signal
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from threading import Thread
from typing import Any, TypeVar, cast

import loky
import psutil

from casp.errors import InputError
from tasks.executors import StoppedError
from tasks.runs.tuning import tune_process

Result = TypeVar("Result")

WATCH_SECONDS = 0.25
_ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
_NO_MODULES_FROM_THE_USERS_FOLDER = {"PYTHONSAFEPATH": "1"}


class Pool:
    """Each worker starts at once, by calling `warm_up`."""

    threads = 1

    def __init__(self, warm_up: Callable[[], object], workers: int) -> None:
        # One more than the workers, so that none idles while its last result is being saved.
        self.slots = workers + 1
        self._is_closed = False
        # loky replaces a worker that has grown, which is harmless.
        warnings.filterwarnings("ignore", "A worker", module="loky")
        self._executor = loky.ProcessPoolExecutor(
            workers,
            initializer=_start_worker,
            initargs=(os.getpid(), warm_up),
            env=_ONE_THREAD | _NO_MODULES_FROM_THE_USERS_FOLDER,
        )
        self._executor.submit(int)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return cast(Result, self._executor.submit(function, *arguments).result())
        except Exception as error:
            if self._is_closed:
                raise StoppedError from None
            if isinstance(error, BrokenExecutor):
                raise InputError(
                    "A worker process was ended in the middle of the run, most often for lack of memory. "
                    "Nothing was published; run the command again."
                ) from None
            raise

    def close(self) -> None:
        self._is_closed = True
        self._executor.shutdown(kill_workers=True)


def _start_worker(parent: int, warm_up: Callable[[], object]) -> None:
    # Ctrl-C and service managers signal every process at once. The parent records why it stops, and ends its workers.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    Thread(target=_end_with, args=[parent], daemon=True).start()
    tune_process()
    warm_up()


def _end_with(parent: int) -> None:
    """However the parent ends, the worker stops, even in mid-call."""
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    finally:
        os._exit(0)
