"""Bring the server's SQLite database to the installed Prefect's format, as seldom as can be."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from tasks.prefect_server.internals import migrate

BEING_CREATED = "being created"


async def prepare_history(database: Path, before_changing_records: Callable[[], None]) -> None:
    """One server at a time creates or migrates the database. A creation that was cut off starts again."""
    stamp = database.with_suffix(".version")
    installed = version("prefect")
    with FileLock(database.with_suffix(".lock")):
        found = stamp.read_text() if stamp.exists() else None
        if found == BEING_CREATED or not database.exists():
            stamp.write_text(BEING_CREATED)
            for part in database.parent.glob(f"{database.name}*"):
                part.unlink()
            await _create(database, empty_history())
        elif found != installed:
            before_changing_records()
            await migrate()
        else:
            return
        stamp.write_text(installed)


def empty_history() -> Path:
    return user_cache_path("casp") / f"prefect-{version('prefect')}-empty.db"


async def _create(database: Path, empty_copy: Path) -> None:
    """Prefect's hundred migrations take seconds, so their result is kept for the user's other workspaces."""
    with suppress(OSError):
        shutil.copyfile(empty_copy, database)
        return
    await migrate()
    with suppress(OSError, sqlite3.OperationalError):
        empty_copy.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=empty_copy.parent) as folder:
            written = Path(folder, empty_copy.name)
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("vacuum into ?", [str(written)])
            written.replace(empty_copy)
