"""Where the model runs: in this process, in worker processes on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Executor(Protocol):
    """Runs pure functions. `slots` threads may be in `call` at once to keep it busy.

    Closing it ends the calls under way with `concurrent.futures.CancelledError`.
    """

    @property
    def slots(self) -> int: ...

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result: ...


class InProcess:
    slots = 1

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)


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
        yield InProcess()
