"""The process of one deployment run under `casp serve`: Prefect's engine, tied to the life of its worker."""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

from tasks.prefect_server.internals import run_engine
from tasks.runs.tuning import tune_process

# The run's parent may be only a launcher, as in a virtual environment on Windows.
WORKER_PID = "CASP_WORKER_PID"


def end_with(worker: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(worker)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    # The server has gone too, so there is nobody to report to.
    for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the worker, which then terminates the run.
    threading.Thread(target=end_with, args=[int(os.environ.get(WORKER_PID, os.getppid()))], daemon=True).start()
    gc.set_threshold(500_000)  # Imports make many objects and no garbage.
    tune_process(may_pull=True)
    from prefect.exceptions import TerminationSignal

    try:
        run_engine()
    except TerminationSignal as termination:
        sys.exit(128 + termination.signal)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
