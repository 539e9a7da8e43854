"""Turn the failures that a user can put right into one message and an exit status."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from casp.errors import InputError
from tasks.terminal.console import complain

DISK_FULL = "The disk is full. The last good state is kept; free some space and run the command again."
# DuckDB, polars and SQLite each report it in their own exception, so only the text tells.
NO_ROOM = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "database or disk is full")


def explain(error: BaseException) -> str | None:
    """What the user should be told, or None for a fault of the program, which deserves its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if any(sign in str(error) for sign in NO_ROOM):
        return DISK_FULL
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. The last good state is kept."
    if isinstance(error, OSError) and error.errno and error.filename:
        return f"{error.filename}: {error.strerror}"
    return explain(error.__cause__) if error.__cause__ else None


@contextmanager
def one_message_on_failure() -> Iterator[None]:
    """Wrap a whole command."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            complain("Interrupted. The last good state is kept.")
        raise
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        complain(f"Error: {message}")
        sys.exit(1)
