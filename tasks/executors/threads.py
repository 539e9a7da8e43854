"""Keep an executor's slots filled from this process."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextvars import copy_context
from typing import TypeVar

from tasks.terminal.console import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

STOP_SECONDS = 2


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    slots: int,
    description: str,
    stop: Callable[[], object] = int,
) -> list[Result]:
    """`work` for each item, `slots` at a time, in the caller's flow run.

    At the first failure, or an interruption, it calls `stop` and gives the work under way a moment to end.
    """
    threads = ThreadPoolExecutor(slots)
    futures = [threads.submit(copy_context().run, work, item) for item in items]
    try:
        with progress(len(items), description) as advance:
            for future in as_completed(futures):
                future.result()
                advance()
    except BaseException:
        under_way = [future for future in futures if not future.cancel()]
        stop()
        wait(under_way, STOP_SECONDS)
        raise
    finally:
        threads.shutdown(wait=False)
    return [future.result() for future in futures]
