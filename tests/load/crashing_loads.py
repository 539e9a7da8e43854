"""Load or undo, and crash on cue."""

import os
import resource
import signal
import sys
import threading
from itertools import count
from pathlib import Path

import pandera.backends.polars.builtin_checks
import pandera.backends.polars.container  # noqa: F401

from tasks.loading.undo import undo_load
from tasks.terminal.failures import one_message_on_failure
from tasks.workspace import Workspace
from tests.forks import serve_forks
from tests.load.helpers import load

STORAGE_CODE = tuple(f"tasks/loading/{name}.py" for name in ("stage", "commit", "merge", "undo", "views"))


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def run(root, files, kill_at_line=None, kill_in_commit=None, largest_file=None):
    """With no files, undo. `kill_in_commit` is the seconds from the last statement, while DuckDB writes."""
    lines = count(1)

    def trace(frame, event, _):
        if event == "line" and next(lines) == kill_at_line:
            die()
        if event == "return" and frame.f_code.co_name == "refresh" and kill_in_commit is not None:
            timer = threading.Timer(kill_in_commit, die)
            timer.start()
        return trace if frame.f_code.co_filename.endswith(STORAGE_CODE) else None

    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.settrace(trace)
    with one_message_on_failure():
        load(Workspace(Path(root)), *files) if files else undo_load(Workspace(Path(root)))
    print(next(lines))


if __name__ == "__main__":
    serve_forks(run)
