"""Files that appear whole or not at all, locks, and scratch space that cleans up after a crash."""

import errno
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil
from filelock import FileLock, Timeout

from casp.errors import InputError
from tasks.terminal.console import say
from tasks.workspace import Workspace

FULL_BELOW_BYTES = 2**16


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` when the block succeeds.

    It ends in `.partial`, so that no reader's `*.parquet` matches it: tell the writer the format.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial*"):
        writer = leftover.name.removeprefix(f".{path.name}.").split("-")[0]
        if writer.isdigit() and not psutil.pid_exists(int(writer)):
            leftover.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}-{uuid4().hex[:6]}.partial")
    try:
        with _naming_a_full_disk(path.parent):
            yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def wait_for_lock(path: Path, message: str) -> Iterator[None]:
    """Hold a lock file, saying `message` if its holder makes us wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        say(message)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch(workspace: Workspace) -> Iterator[Path]:
    """A temporary folder in the workspace. Those that killed runs left behind are removed first."""
    parent = workspace.state / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    for leftover in {path.with_suffix("") for path in parent.iterdir()}:
        with suppress(Timeout), _owned(leftover, timeout=0):
            pass
    with _owned(parent / uuid4().hex, timeout=-1) as folder, _naming_a_full_disk(parent):
        folder.mkdir()
        yield folder


@contextmanager
def _owned(folder: Path, *, timeout: float) -> Iterator[Path]:
    """Hold a folder's lock, which the system releases if its holder dies, and then remove the folder."""
    lock_file = folder.with_suffix(".lock")
    with FileLock(lock_file, timeout=timeout):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                lock_file.unlink()


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    """Some of polars' errors hide their cause, so look at the disk before cleaning up frees any of it."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, InputError) and shutil.disk_usage(folder).free < FULL_BELOW_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder)) from error
        raise
