"""Run flows that crash on cue."""

import os
import resource
import signal
import sys
import threading
from contextlib import nullcontext
from itertools import count

import lightgbm  # noqa: F401  Imported once here, and not in every fork.
import pandera.backends.polars.container  # noqa: F401
import prefect.flow_engine
import prefect.task_engine  # noqa: F401

from flows.backtest import backtest_flow
from flows.forecast import forecast_flow
from tasks.executors import InProcess
from tasks.report import prepare_report
from tasks.runs import work
from tasks.runs.tuning import tune_process
from tasks.terminal.failures import one_message_on_failure
from tests.forks import serve_forks

STORAGE_CODE = (
    "tasks/workspace/files.py",
    "tasks/warehouse/export.py",
    "tasks/runs/results.py",
    "tasks/runs/checkpoints.py",
)
STORAGE_CODE += tuple(f"tasks/warehouse/{name}.py" for name in ("connection", "runs", "published"))


def run(kind, parameters, kill_at_line=None, largest_file=None, die_in_mid_write=False):
    """Die by SIGKILL on reaching the n-th line of the code that stores things; or find no room past a file size.

    The system can also kill a process on the spot as it writes past that size, which reaches inside DuckDB and polars.
    """
    lines = count(1)

    def trace(frame, event, _):
        if event == "line" and next(lines) == kill_at_line:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace if frame.f_code.co_filename.endswith(STORAGE_CODE) else None

    if die_in_mid_write:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    else:
        threading.settrace(trace)
        sys.settrace(trace)
    work.open_executor = lambda *_, **__: nullcontext(InProcess())
    with one_message_on_failure():
        {"forecast": forecast_flow, "backtest": backtest_flow}[kind](**parameters)
    print(next(lines))


if __name__ == "__main__":
    tune_process()
    for kind in ("forecast", "backtest"):
        prepare_report(kind)
    serve_forks(run)
