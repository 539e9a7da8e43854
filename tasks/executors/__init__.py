"""Where the model runs: in this process, in worker processes on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Protocol, TypeVar

from tasks.executors.processes import Pool, has_spare_worker

Result = TypeVar("Result")


class Executor(Protocol):
    """Runs pure functions. `slots` threads may be in `call` at once to keep it busy."""

    @property
    def slots(self) -> int: ...

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result: ...


class InProcess:
    slots = 1

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)


@contextmanager
def open_executor(dask_address: str | None, *, is_small: bool) -> Iterator[Executor]:
    """A small job is not worth starting a process for, but uses one that has already imported the model."""
    if dask_address:
        from tasks.executors.cluster import dask_cluster

        with dask_cluster(dask_address) as cluster:
            yield cluster
    elif has_spare_worker() or not is_small:
        with closing(Pool()) as workers:
            yield workers
    else:
        yield InProcess()
