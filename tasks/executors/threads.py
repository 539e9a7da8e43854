"""Keep an executor's slots filled from this process."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TypeVar

from tasks.terminal.console import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], slots: int, description: str) -> list[Result]:
    """`work` for each item, `slots` at a time, in the caller's flow run. The first failure ends the wait."""
    threads = ThreadPoolExecutor(slots)
    try:
        with progress(len(items), description) as advance:
            futures = [threads.submit(copy_context().run, work, item) for item in items]
            for future in as_completed(futures):
                future.result()
                advance()
        return [future.result() for future in futures]
    finally:
        # Not waiting: the calls under way end when their executor is closed.
        threads.shutdown(wait=False, cancel_futures=True)
