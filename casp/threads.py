"""The cores of one process. numpy, LAPACK and LightGBM let go of the interpreter while they work."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_thread_pools = cache(ThreadpoolController)


def one_blas_thread() -> Any:
    """A context. Threads only slow the algebra on matrices this small."""
    return _thread_pools().limit(limits=1, user_api="blas")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None) -> list[Result]:
    """Each call has threads of its own, so `function` may make such a call too."""
    if (threads := min(threads or cores(), len(items))) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
