"""Opening the warehouse: one command at a time, in a format that this program knows."""

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import duckdb

from casp.errors import InputError
from tasks.terminal.console import say
from tasks.warehouse.migrations import current_format, migrate, stored_format
from tasks.workspace import Workspace
from tasks.workspace.files import atomic_path, wait_for_lock

# DuckDB spills to disk past this, which leaves room for polars and Python within 4 GB.
MEMORY_LIMIT = "1500MiB"
PATIENCE_SECONDS = 60.0
_HOLDER = re.compile(r"Conflicting lock is held in (.*?\(PID \d+\)|PID \d+)|already open in\s+(.*?\(PID \d+\))")
_DAMAGE = re.compile("not a valid DuckDB database|Corrupt database|Could not read enough bytes")


class WarehouseHeldError(InputError):
    """Another program kept the warehouse file open for longer than we wait."""


@contextmanager
def connect(workspace: Workspace, *, write: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for one short piece of work. With `write`, the block is a single transaction.

    Reading a workspace that has no warehouse gives an empty one and creates nothing. Do not nest calls.
    """
    if not write and not workspace.warehouse.exists():
        with duckdb.connect(config=_settings(workspace.state)) as connection:
            migrate(connection, 0)
            yield connection
        return
    with take_turn(workspace), _open_current(workspace, write=write) as connection:
        connection.begin()
        yield connection
        connection.commit()


def take_turn(workspace: Workspace) -> AbstractContextManager[None]:
    """Wait until no other casp command is using the warehouse, and keep the others out."""
    message = "Waiting for another casp command to finish with the warehouse..."
    return wait_for_lock(workspace.state / "warehouse.lock", message)


@contextmanager
def open_file(workspace: Workspace, path: Path, *, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a DuckDB file as it is."""
    with _explaining_failures(path), _when_free(workspace, path, read_only=read_only) as connection:
        yield connection


@contextmanager
def scratch_connection(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database in memory, which spills into `folder`."""
    with _explaining_failures(folder), duckdb.connect(config=_settings(folder)) as connection:
        yield connection


@contextmanager
def _explaining_failures(path: Path) -> Iterator[None]:
    """DuckDB tells a full disk or a damaged file only by the text of its errors."""
    try:
        yield
    except duckdb.Error as error:
        # It sets its limit for spilling by the free space, and reports reaching that as a lack of memory.
        if "max_temp_directory_size" in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise MemoryError from None
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(path)) from None
        if _DAMAGE.search(str(error)):
            raise InputError(f"{path} is damaged, or is not a warehouse. `casp restore` puts a backup back.") from None
        raise


def log_file(path: Path) -> Path:
    """Where DuckDB keeps the commits that it has not yet moved into a file."""
    return Path(f"{path}.wal")


@contextmanager
def _open_current(workspace: Workspace, *, write: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    if not workspace.warehouse.exists():
        _create(workspace)
    # Read-only first: opening for writing could already change a file that we must refuse.
    with open_file(workspace, workspace.warehouse, read_only=True) as connection:
        version = stored_format(connection, workspace.warehouse)
        if version == current_format() and not write:
            yield connection
            return
    with open_file(workspace, workspace.warehouse, read_only=False) as connection:
        if version < current_format():
            migrate(connection, version)
        yield connection


def _create(workspace: Workspace) -> None:
    # The log of a deleted warehouse would be replayed into the new one.
    log_file(workspace.warehouse).unlink(missing_ok=True)
    with atomic_path(workspace.warehouse) as path, open_file(workspace, path, read_only=False) as connection:
        migrate(connection, 0)
        connection.checkpoint()


def _when_free(workspace: Workspace, path: Path, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    """Connect, waiting a while for a notebook or BI tool to let go of the file."""
    if "?" in str(path):
        raise InputError(f"DuckDB cannot use a path with a question mark in it: {path}. Rename the folder.")
    deadline = None
    while True:
        try:
            # The prefix stops DuckDB from guessing another kind of file by its name or contents.
            return duckdb.connect(f"duckdb:{path}", read_only=read_only, config=_settings(workspace.state))
        except duckdb.IOException as error:
            found = _HOLDER.search(str(error))
            if found is None:
                raise
            held = f"{path} is open in {found[1] or found[2]}"
        if deadline is None:
            deadline = time.monotonic() + PATIENCE_SECONDS
            say(f"{held}. Waiting up to {PATIENCE_SECONDS:.0f} seconds for it to close the file...")
        if time.monotonic() > deadline:
            raise WarehouseHeldError(
                f"{held}. Close it there and run again. "
                f"Notebooks and BI tools can read the Parquet files in {workspace.published} at any time."
            )
        time.sleep(0.25)


def _settings(folder: Path) -> dict[str, str | bool | int | float | list[str]]:
    return {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": str(folder / "spill"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        # Lets analysts open the file with DuckDB 1.x clients.
        "storage_compatibility_version": "v1.4.0",
    }
