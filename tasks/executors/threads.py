"""Several tasks of one flow run at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from contextvars import copy_context
from threading import Thread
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


@contextmanager
def meanwhile(call: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Make the call on another thread. Its error is raised only by asking for the result.

    On leaving the block, a call that is still under way gets a moment to end, and does not hold up the exit.
    """
    future: Future[Result] = Future()
    Thread(target=settle, args=[future, call], daemon=True).start()
    try:
        yield future
    finally:
        wait([future], STOP_SECONDS)


def settle(future: Future[Result], call: Callable[[], Result]) -> None:
    """Give the future the call's result, or its error."""
    try:
        future.set_result(call())
    except BaseException as error:
        future.set_exception(error)
