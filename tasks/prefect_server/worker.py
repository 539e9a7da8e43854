"""The worker of `casp serve`. It takes one run at a time, so runs never overlap."""

import os
import signal
import threading
from collections.abc import Callable
from functools import partial

import anyio
from prefect.workers.process import ProcessWorker

from tasks.prefect_server.launch import Server
from tasks.prefect_server.run import WORKER_PID

SECONDS_BETWEEN_CHORES = 3


def work(pool: str, server: Server, chore: Callable[[], None]) -> None:
    """Return on Ctrl-C or SIGTERM, or when the server ends; a run that is under way is terminated."""
    os.environ[WORKER_PID] = str(os.getpid())
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    async def do_chores() -> None:
        while True:
            await anyio.sleep(SECONDS_BETWEEN_CHORES)
            await anyio.to_thread.run_sync(chore, abandon_on_cancel=True)

    async def run() -> None:
        worker = ProcessWorker(pool, name="casp serve", limit=1)
        async with anyio.create_task_group() as group:
            group.start_soon(partial(worker.start, printer=lambda *_: None))
            group.start_soon(do_chores)
            while not stop.is_set() and server.process.poll() is None:
                await anyio.sleep(0.2)
            group.cancel_scope.cancel()

    anyio.run(run)
