"""The process of one deployment run under `casp serve`: Prefect's engine, tied to the life of its worker."""

import os
import runpy
import signal
import sys
import threading
import time


def end_with(worker: int) -> None:
    while os.getppid() == worker:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)  # The server has gone too, so there is nobody to report to.


def main() -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the worker, which then terminates the run.
    threading.Thread(target=end_with, args=(os.getppid(),), daemon=True).start()
    from prefect.exceptions import TerminationSignal

    try:
        runpy.run_module("prefect.engine", run_name="__main__")
    except TerminationSignal as termination:
        sys.exit(128 + termination.signal)


if __name__ == "__main__":
    main()
