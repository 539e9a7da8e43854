"""Turn the failures that a user can put right into one message and an exit status."""

import errno
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from casp.errors import InputError
from tasks.console import complain

DISK_FULL = "The disk is full. The last good state is kept; free some space and run the command again."


def explain(error: BaseException) -> str | None:
    """What the user should be told, or None for a fault of the program, which deserves its traceback."""
    if isinstance(error, InputError):
        return str(error)
    # DuckDB, polars and SQLite each report a full disk in their own exception.
    if "No space left on device" in str(error) or "database or disk is full" in str(error):
        return DISK_FULL
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. The last good state is kept."
    if isinstance(error, OSError) and error.errno and (error.filename or error.errno in (errno.EDQUOT, errno.EFBIG)):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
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
