"""Everything that casp takes from Prefect beyond its documented interface.

pyproject.toml pins Prefect's minor version for this module's sake, and tests/ops/test_internals.py states what each
function relies on. Prefect is imported inside the functions, because its client and its server need different parts.
"""

import asyncio
import os
import runpy
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastapi import FastAPI

ROUTES_OF_A_RUN = ("/flows", "/flow_runs", "/logs", "/artifacts", "/events")


def has_settings() -> bool:
    """Whether the user has settings that could name a server. Prefect takes half a second to say so itself."""
    variables = {name.upper() for name in os.environ} & {"PREFECT_API_URL", "PREFECT_PROFILES_PATH"}
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    files = (str(home / "profiles.toml"), "prefect.toml", "pyproject.toml", ".env")
    return bool(variables) or any(map(os.path.exists, files))


def reload_settings() -> None:
    """Prefect reads the environment once, on import."""
    if context := sys.modules.get("prefect.context"):
        context.refresh_global_settings_context()


def send_queued(seconds: float) -> None:
    """Send the task runs and log lines that the client still holds in background queues."""
    if events := sys.modules.get("prefect.events.worker"):
        events.EventsWorker.drain_all(timeout=seconds)
    if logs := sys.modules.get("prefect.logging.handlers"):
        logs.APILogWorker.drain_all(timeout=seconds)


def run_engine() -> None:
    """Execute the flow run that a worker started this process for."""
    runpy.run_module("prefect.engine", run_name="__main__")


async def migrate() -> None:
    """What `prefect server database upgrade` does, without a second process that imports the whole server."""
    from prefect.server.database import provide_database_interface

    await provide_database_interface().create_db()


def server_app(*, one_run: bool) -> "FastAPI":
    """The app that `prefect server start` serves."""
    from prefect.server.api import server

    # FastAPI compiles each router that it tries, in order, so a command's few come first.
    routers = sorted(server.API_ROUTERS, key=lambda router: router.prefix not in ROUTES_OF_A_RUN)
    server.API_ROUTERS = tuple(routers)  # type: ignore[assignment]
    queue_writers()
    return server.create_app(ephemeral=one_run)


def queue_writers() -> None:
    """Make each transaction take SQLite's write lock as it begins, which waits for its turn.

    Prefect's own read first. If another commits before they write, SQLite refuses at once: HTTP 503 in the UI.
    """
    from prefect.server.database.configurations import SQLITE_BEGIN_MODE, AioSqliteConfiguration

    begin = AioSqliteConfiguration.begin_transaction

    @asynccontextmanager
    async def begin_as_writer(self: Any, session: Any, with_for_update: bool = False) -> AsyncIterator[Any]:
        async with begin(self, session, with_for_update=True) as transaction:
            await session.connection()
            SQLITE_BEGIN_MODE.set("DEFERRED")  # A reader opened within the transaction must not wait for it.
            yield transaction

    AioSqliteConfiguration.begin_transaction = begin_as_writer  # type: ignore[method-assign]


def has_unrecorded_events() -> bool:
    """Task runs reach the database through a queue, which the server's own shutdown drops."""
    from prefect.server.utilities.messaging.memory import METRICS

    return METRICS["events"]["consumed"] < METRICS["events"]["published"]


def ever_fires(cron: str, timezone: str) -> bool:
    """Ask the scheduler's own parser. The client's accepts crons such as 30 February, for which it finds no time."""
    from prefect.server.schemas.schedules import CronSchedule

    try:
        return bool(asyncio.run(CronSchedule(cron=cron, timezone=timezone).get_dates(n=1)))
    except ValueError:
        return False
