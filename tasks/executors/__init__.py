"""Where the model runs: in this process, in worker processes on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")

_closed: ContextVar[Event | None] = ContextVar("closed", default=None)


class Executor(Protocol):
    """Runs pure functions. `slots` threads may be in `call` at once to keep it busy.

    Closing it ends the calls under way with `concurrent.futures.CancelledError`.
    """

    @property
    def slots(self) -> int: ...

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result: ...


class InProcess:
    """The caller's own threads. A long function should call `check_cancelled` now and then."""

    def __init__(self, slots: int = 1) -> None:
        self.slots = slots
        self._closed = Event()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        _closed.set(self._closed)
        check_cancelled()
        return function(*arguments)

    def close(self) -> None:
        self._closed.set()


def check_cancelled() -> None:
    if (closed := _closed.get()) and closed.is_set():
        raise CancelledError


@contextmanager
def open_executor(dask_address: str | None, batches: int, warm_up: Callable[[], object] = int) -> Iterator[Executor]:
    """One batch is not worth starting a process for."""
    if dask_address:
        from tasks.executors.cluster import dask_cluster

        with dask_cluster(dask_address) as cluster:
            yield cluster
    elif batches > 1:
        from tasks.executors.processes import Pool

        with closing(Pool(warm_up, batches)) as workers:
            yield workers
    else:
        with closing(InProcess()) as threads:
            yield threads
