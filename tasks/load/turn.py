"""Loads run one at a time. The warehouse itself stays free for forecasts while a load reads its files."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from tasks.console import say
from tasks.workspace import Workspace


@contextmanager
def load_turn(workspace: Workspace) -> Iterator[None]:
    lock = FileLock(workspace.state / "load.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another casp load to finish...")
        held = lock.acquire()
    with held:
        yield
