"""Where the model runs: on threads of this process, in worker processes on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any, Protocol, TypeVar

import psutil

Result = TypeVar("Result")

BYTES_PER_WORKER = 2**30

_closed: ContextVar[Event | None] = ContextVar("closed", default=None)


class StoppedError(BaseException):
    """The executor was closed. It is no `Exception`, so that the model does not take it for a product's failure."""


class Executor(Protocol):
    """Runs pure functions. `slots` threads may be in `call` at once to keep it busy, and each call may use `threads`.

    Closing it ends the calls under way with `StoppedError`.
    """

    slots: int
    threads: int

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result: ...


class InProcess:
    """The caller's own threads. A long function should use `cancellation_check`."""

    def __init__(self, slots: int = 1, threads: int = 1) -> None:
        self.slots, self.threads = slots, threads
        self._closed = Event()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        _closed.set(self._closed)
        cancellation_check()()
        return function(*arguments)

    def close(self) -> None:
        self._closed.set()


def cancellation_check() -> Callable[[], None]:
    """For a function in a call, and for the threads that it starts: raises once its `InProcess` has been closed."""
    closed = _closed.get() or Event()

    def check() -> None:
        if closed.is_set():
            raise StoppedError

    return check


@contextmanager
def open_executor(
    dask_address: str | None, calls: int, *, is_long: bool = False, warm_up: Callable[[], object] = int
) -> Iterator[Executor]:
    """For this many calls. Processes share no interpreter lock, but only long work repays their start."""
    if dask_address:
        from tasks.executors.cluster import dask_cluster

        with dask_cluster(dask_address) as cluster:
            yield cluster
    elif is_long and (workers := _workers(calls)) > 1:
        from tasks.executors.processes import Pool

        with closing(Pool(warm_up, workers)) as pool:
            yield pool
    else:
        with closing(InProcess(workers := _workers(calls), _cores() // workers)) as threads:
            yield threads


def _cores() -> int:
    import polars as pl

    return pl.thread_pool_size()  # Unlike os.cpu_count, this heeds a container's quota.


def _workers(calls: int) -> int:
    return max(1, min(calls, _cores(), psutil.virtual_memory().available // BYTES_PER_WORKER))
