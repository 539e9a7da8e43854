"""Set up a process of our own for speed. Call it before numpy and polars are imported."""

import ctypes
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
# LightGBM, pandera and DuckDB spend over a second on importing these wherever they are installed. casp uses none.
_UNUSED = ("hypothesis", "sklearn")
_UNUSED_BUT_BY_SOME_DATABASE_DRIVERS = ("pandas",)


def tune_process(*, may_pull: bool = False) -> None:
    """`may_pull` says that the process may read a user's database."""
    # Batches run side by side on one BLAS thread each, and idle ones spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Touching memory for the first time costs a tenth of a run: take it in large pages, and keep what is freed.
    os.environ.setdefault("POLARS_THP", "1")
    if platform.libc_ver()[0] == "glibc":
        for setting, size in ((_M_TRIM_THRESHOLD, 2**28), (_M_TOP_PAD, 2**26), (_M_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(setting, size)
    # After each call into numpy, a thread waits this long for another, such as one that imports, to let go.
    sys.setswitchinterval(0.0002)
    sys.meta_path.insert(0, _Absent(_UNUSED if may_pull else _UNUSED + _UNUSED_BUT_BY_SOME_DATABASE_DRIVERS))


def release_memory() -> None:
    """Hand what has been freed back to the system, when this process is about to wait for others."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class _Absent:
    """An import finder that makes these packages look as if they were not installed."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._names:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
