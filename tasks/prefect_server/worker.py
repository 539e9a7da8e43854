"""The worker of `casp serve`. It takes one run at a time, so runs never overlap."""

import signal
import threading
from functools import partial

import anyio
from prefect.workers.process import ProcessWorker

from tasks.prefect_server.launch import Server


def work(pool: str, server: Server) -> None:
    """Return on Ctrl-C or SIGTERM, or when the server ends; a run that is under way is terminated."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    async def run() -> None:
        worker = ProcessWorker(pool, name="casp serve", limit=1)
        async with anyio.create_task_group() as group:
            group.start_soon(partial(worker.start, printer=lambda *_: None))
            while not stop.is_set() and server.process.poll() is None:
                await anyio.sleep(0.2)
            group.cancel_scope.cancel()

    anyio.run(run)
