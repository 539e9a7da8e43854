"""Opening the warehouse: one command at a time, in a format that this program knows."""

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from casp.errors import InputError
from tasks.console import say
from tasks.files import atomic_path
from tasks.warehouse.migrations import current_format, migrate, stored_format
from tasks.workspace import Workspace

# DuckDB spills to disk past this, which leaves room for polars and Python within 4 GB.
MEMORY_LIMIT = "1500MiB"
PATIENCE_SECONDS = 60.0
_HOLDER = re.compile(r"Conflicting lock is held in (.*?\(PID \d+\)|PID \d+)|already open in\s+(.*?\(PID \d+\))")


class WarehouseHeldError(InputError):
    """Another program kept the warehouse file open for longer than we wait."""


@contextmanager
def connect(workspace: Workspace, *, write: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for one short piece of work. With `write`, the block is a single transaction.

    Reading a workspace that has no warehouse gives an empty one and creates nothing. Do not nest calls.
    """
    if not write and not workspace.warehouse.exists():
        with duckdb.connect(config=_settings(workspace)) as connection:
            migrate(connection, 0)
            yield connection
        return
    with take_turn(workspace), _disk_errors(workspace), _open_current(workspace, write=write) as connection:
        connection.begin()
        yield connection
        connection.commit()


@contextmanager
def take_turn(workspace: Workspace) -> Iterator[None]:
    """Wait until no other casp command is using the warehouse, and keep the others out."""
    workspace.state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workspace.state / "warehouse.lock")
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        say("Waiting for another casp command to finish with the warehouse...")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _open_current(workspace: Workspace, *, write: bool) -> duckdb.DuckDBPyConnection:
    if not workspace.warehouse.exists():
        _create(workspace)
    # Read-only first: opening for writing could already change a file that we must refuse.
    with _open(workspace, read_only=True) as connection:
        version = stored_format(connection, workspace.warehouse)
    if version < current_format():
        with _open(workspace, read_only=False) as connection:
            migrate(connection, version)
    return _open(workspace, read_only=not write)


def _create(workspace: Workspace) -> None:
    # The log of a deleted warehouse would be replayed into the new one.
    Path(f"{workspace.warehouse}.wal").unlink(missing_ok=True)
    with atomic_path(workspace.warehouse) as path, duckdb.connect(path, config=_settings(workspace)) as connection:
        migrate(connection, 0)
        connection.checkpoint()


def _open(workspace: Workspace, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    """Open the file, waiting a while for a notebook or BI tool to let go of it."""
    deadline = None
    while True:
        try:
            return duckdb.connect(workspace.warehouse, read_only=read_only, config=_settings(workspace))
        except duckdb.IOException as error:
            found = _HOLDER.search(str(error))
            if found is None:
                raise
            held = f"{workspace.warehouse} is open in {found[1] or found[2]}"
        if deadline is None:
            deadline = time.monotonic() + PATIENCE_SECONDS
            say(f"{held}. Waiting up to {PATIENCE_SECONDS:.0f} seconds for it to close the file...")
        if time.monotonic() > deadline:
            raise WarehouseHeldError(
                f"{held}. Close it there and run again. "
                f"Notebooks and BI tools can read the Parquet files in {workspace.published} at any time."
            )
        time.sleep(0.25)


@contextmanager
def _disk_errors(workspace: Workspace) -> Iterator[None]:
    """DuckDB reports a full disk or a damaged file only in the text of its errors."""
    try:
        yield
    except duckdb.Error as error:
        for code in (errno.ENOSPC, errno.EFBIG, errno.EACCES, errno.EROFS):
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(workspace.warehouse)) from None
        if re.search("not a valid DuckDB database|Corrupt database|Could not read enough bytes", str(error)):
            raise InputError(f"{workspace.warehouse} is damaged; restore it from a backup. ({error})") from None
        raise


def _settings(workspace: Workspace) -> dict[str, str | bool | int | float | list[str]]:
    return {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": str(workspace.state / "spill"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        # Lets analysts open the file with DuckDB 1.x clients.
        "storage_compatibility_version": "v1.4.0",
    }
