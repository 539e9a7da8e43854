"""The server process: Prefect's own app, migrated only when needed, and drained before it stops."""

import asyncio
import gc
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from tasks.prefect_server.address import LOOPBACK
from tasks.prefect_server.children import when_parent_leaves

DRAIN_SECONDS = 30
BEING_CREATED = "being created"

stop_requested = threading.Event()
work_to_lose = threading.Event()


def main(database: Path, port: int, *, one_run: bool) -> None:
    try:
        listener = socket.create_server((LOOPBACK, port), backlog=2048)
    except OSError as error:
        print(os.strerror(error.errno or 0).lower())
        return
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    when_parent_leaves(stop)
    print(port, flush=True)
    os.environ["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"] = f"http://{LOOPBACK}:{port}"
    asyncio.run(serve(listener, database, one_run=one_run))
    os._exit(0)  # Everything is saved, and unloading Prefect would keep the command waiting for another second.


def stop() -> None:
    stop_requested.set()
    if not work_to_lose.is_set():
        os._exit(0)


async def serve(listener: socket.socket, database: Path, *, one_run: bool) -> None:
    with migrating_if_needed(database):
        gc.disable()  # Importing makes no garbage, and looking for some takes a third of the time.
        import uvicorn
        from prefect.server.api.server import create_app

        config = uvicorn.Config(create_app(ephemeral=one_run), log_config=None, timeout_graceful_shutdown=2)
        config.load()
        # Stepping through uvicorn's phases, not calling serve(), leaves signals and the moment of stopping to us.
        server = uvicorn.Server(config)
        server.lifespan = config.lifespan_class(config)
        await server.startup([listener])
        gc.freeze()
        gc.enable()
        if not server.started:
            sys.exit(1)
    work_to_lose.set()
    await asyncio.to_thread(stop_requested.wait)
    with suppress(TimeoutError):
        await asyncio.wait_for(events_recorded(), DRAIN_SECONDS)
    await server.shutdown([listener])


@contextmanager
def migrating_if_needed(database: Path) -> Iterator[None]:
    """Let one server at a time migrate the history, and none once it matches the installed Prefect."""
    stamp = database.with_suffix(".version")
    installed = version("prefect")
    with FileLock(database.with_suffix(".lock")) as lock:
        found = stamp.read_text() if stamp.exists() else None
        is_current = found == installed and database.exists()
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = str(not is_current)
        if is_current:
            lock.release()
        elif found == BEING_CREATED or not database.exists():
            stamp.write_text(BEING_CREATED)
            for part in database.parent.glob(f"{database.name}*"):
                part.unlink()
        else:
            work_to_lose.set()
        yield
        if not is_current:
            stamp.write_text(installed)


async def events_recorded() -> None:
    """Wait for the queue through which task runs reach the database; Prefect's own shutdown drops it."""
    from prefect.server.utilities.messaging.memory import METRICS

    while METRICS["events"]["consumed"] < METRICS["events"]["published"]:
        await asyncio.sleep(0.01)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), one_run=sys.argv[3] == "one-run")
