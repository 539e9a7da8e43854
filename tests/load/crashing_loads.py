"""Load or undo, and crash on cue. Each run is a fork of this process, so that only one pays for the imports.

Reads one JSON order for each line, and answers with the run's exit status and what it printed.
"""

import json
import os
import resource
import signal
import sys
import threading
from itertools import count
from pathlib import Path

import pandera.backends.polars.container  # noqa: F401

from tasks.failures import one_message_on_failure
from tasks.load.undo import undo_load
from tasks.workspace import Workspace
from tests.load.helpers import load

STORAGE_CODE = tuple(f"tasks/{name}.py" for name in ("load/stage", "load/commit", "load/undo", "load/views"))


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
    for order in sys.stdin:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(writing, stream.fileno())
            sys.exit(run(**json.loads(order)))
        os.close(writing)
        with os.fdopen(reading) as output:
            printed = output.read()
        print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), printed]), flush=True)
