"""An existing Dask cluster. Data goes to the workers and results come back over Dask's own connections."""

import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar, cast

from casp.errors import InputError
from tasks.executors import StoppedError
from tasks.terminal.console import say

Result = TypeVar("Result")

PACKAGE = "casp-forecast"
CONNECT_SECONDS = 15.0
WORKERLESS_SECONDS = 120.0
# Every batch in flight is held in this process too.
MAX_SLOTS = 64


class Cluster:
    threads = 1

    def __init__(self, client: Any) -> None:
        self._client = client
        self.is_closed = False
        self.slots = min(self._threads() + 1, MAX_SLOTS)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        from distributed import KilledWorker

        try:
            # Arguments travel with the task, not by `scatter`, so the scheduler can resend them if a worker dies.
            future = self._client.submit(_call_pickled, pickle.dumps((function, arguments)), pure=False)
            while True:
                try:
                    return cast(Result, future.result(timeout=5))
                except TimeoutError:
                    self._threads()
        except KilledWorker:
            raise InputError("One batch ended several Dask workers in turn, most often for lack of memory.") from None
        except Exception as error:
            if self.is_closed:
                raise StoppedError from None
            if self._client.status == "running" and not isinstance(error, (CancelledError, OSError)):
                raise
            raise InputError("Lost the connection to the Dask scheduler. Run again once it is back.") from error

    def _threads(self) -> int:
        """How many tasks the cluster can run at once; waits for a worker if it has none."""
        deadline = time.monotonic() + WORKERLESS_SECONDS
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise InputError(f"The Dask cluster has had no worker for {WORKERLESS_SECONDS:.0f} seconds.")
            time.sleep(0.5)
        return int(threads)


def _call_pickled(call: bytes) -> Any:
    """Dask would search plain arguments for tasks of its own, and its scheduler would unpack them."""
    function, arguments = pickle.loads(call)
    return function(*arguments)


@contextmanager
def dask_cluster(address: str) -> Iterator[Cluster]:
    try:
        import dask
        from prefect_dask.client import PrefectDaskClient
    except ImportError:
        raise InputError(f"dask_address is set, but the `dask` extra of {PACKAGE} is not installed.") from None

    say(f"Sending batches to the Dask cluster at {address}.")
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        try:
            client = PrefectDaskClient(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach the Dask scheduler that casp.toml names as dask_address: {error}") from None
        with client:
            cluster = Cluster(client)
            _check_versions(client)
            try:
                yield cluster
            finally:
                cluster.is_closed = True


def _check_versions(client: Any) -> None:
    """Another version of the model would silently give other forecasts."""
    try:
        found = set(client.run(version, PACKAGE).values())
    except PackageNotFoundError:
        found = {"none"}
    if others := found - {version(PACKAGE)}:
        raise InputError(f"Dask's workers need {PACKAGE} {version(PACKAGE)}, but some have {', '.join(others)}.")
