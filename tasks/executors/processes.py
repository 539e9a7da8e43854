"""Worker processes on this machine.

They are not made by `multiprocessing`, whose workers import the parent's main module, and with it Prefect.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar, cast

import psutil

from casp.errors import InputError

Result = TypeVar("Result")

BYTES_PER_WORKER = 2**30
_ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
# Otherwise glibc hands each large temporary array back to the system, and faulting it in again costs a tenth of a fit.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


class Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tasks.executors.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],  # So that nothing in the user's folder shadows a module.
            env=_KEEP_FREED_MEMORY | dict(os.environ) | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C goes to the parent alone, which stops its workers.
        )

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(pickle.dumps((function, arguments)), self._process.stdin)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise InputError(
                "A worker process was ended in the middle of the run, most often for lack of memory. "
                "Nothing was published; run the command again."
            ) from None
        if error is not None:
            raise error
        return cast(Result, result)

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


_spare: list[Worker] = []


@contextmanager
def spare_worker() -> Iterator[None]:
    """Start the next run's first worker now, so that it imports the model while this process imports Prefect."""
    worker = Worker()
    _spare.append(worker)
    try:
        yield
    finally:
        _spare.clear()
        worker.stop()


def has_spare_worker() -> bool:
    return bool(_spare)


class Pool:
    """Grows to one worker for each core, as far as there is work and memory for them."""

    def __init__(self) -> None:
        import polars as pl

        cores = pl.thread_pool_size()  # Unlike os.cpu_count, this heeds a container's quota.
        self._limit = max(1, min(cores, psutil.virtual_memory().available // BYTES_PER_WORKER))
        # One more than the workers, so that none idles while its last result is being saved.
        self.slots = self._limit + 1
        self._workers = [_spare.pop() if _spare else Worker()]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        self._idle.put(self._workers[0])
        self._calls = 0
        self._growing = Lock()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with self._growing:
            self._calls += 1
            if len(self._workers) < min(self._calls, self._limit):
                self._workers.append(Worker())
                Thread(target=self._enlist, args=[self._workers[-1]], daemon=True).start()
        worker = self._idle.get()
        try:
            return worker.call(function, *arguments)
        finally:
            with self._growing:
                self._calls -= 1
            self._idle.put(worker)

    def close(self) -> None:
        with self._growing:
            self._limit = 0
        for worker in self._workers:
            worker.stop()

    def _enlist(self, worker: Worker) -> None:
        """A worker gets work only once it has started up; by then the others may have done it all."""
        with suppress(InputError):
            worker.call(os.getpid)
            self._idle.put(worker)
