"""Several tasks of one flow run at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextvars import copy_context
from typing import TypeVar

Result = TypeVar("Result")

STOP_SECONDS = 2


def in_parallel(
    calls: Sequence[Callable[[], Result]], slots: int | None = None, stop: Callable[[], object] = int
) -> list[Result]:
    """Make the calls in order, `slots` at a time, in the caller's flow run.

    At the first failure, or an interruption, it calls `stop` and gives the calls under way a moment to end.
    """
    threads = ThreadPoolExecutor(slots or len(calls))
    futures = [threads.submit(copy_context().run, call) for call in calls]
    try:
        for future in as_completed(futures):
            future.result()
    except BaseException:
        under_way = [future for future in futures if not future.cancel()]
        stop()
        wait(under_way, STOP_SECONDS)
        raise
    finally:
        threads.shutdown(wait=False)
    return [future.result() for future in futures]
