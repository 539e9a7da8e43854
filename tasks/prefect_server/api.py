"""The server process: Prefect's own app, listening before it has loaded, and drained before it stops."""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from pathlib import Path

from tasks.prefect_server.children import when_parent_leaves
from tasks.prefect_server.internals import has_unrecorded_events, server_app

DRAIN_SECONDS = 30
# The UI would fetch each kind of block's logo from the internet.
OWN_IMAGES_ONLY = (b"content-security-policy", b"img-src 'self' data: blob:")

stop_requested = threading.Event()
work_to_lose = threading.Event()


def main(database: Path, host: str, port: int, *, one_run: bool) -> None:
    try:
        listener = socket.create_server((host, port), backlog=2048)
    except OSError as error:
        print(os.strerror(error.errno or 0).lower())
        return
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    when_parent_leaves(stop)
    print(port, flush=True)
    os.environ["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"] = f"http://{host}:{port}"
    asyncio.run(serve(listener, database, one_run=one_run))
    os._exit(0)  # Everything is saved, and unloading Prefect would keep the command waiting for another second.


def stop() -> None:
    stop_requested.set()
    if not work_to_lose.is_set():
        os._exit(0)


async def serve(listener: socket.socket, database: Path, *, one_run: bool) -> None:
    gc.disable()  # Importing makes no garbage, and looking for some takes a third of the time.
    import uvicorn

    from tasks.prefect_server.history import prepare_history

    await prepare_history(database, work_to_lose.set)
    config = uvicorn.Config(server_app(one_run=one_run), log_config=None, timeout_graceful_shutdown=2)
    config.load()
    # Stepping through uvicorn's phases, not calling serve(), leaves signals and the moment of stopping to us.
    server = uvicorn.Server(config)
    server.server_state.default_headers = [OWN_IMAGES_ONLY]
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    if not server.started:
        sys.exit(1)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    work_to_lose.set()
    await asyncio.to_thread(stop_requested.wait)
    deadline = time.monotonic() + DRAIN_SECONDS
    while has_unrecorded_events() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    # A command has hung up by now, and need not wait for uvicorn to close connections.
    await (server.lifespan.shutdown() if one_run else server.shutdown([listener]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), one_run=sys.argv[4] == "one-run")
