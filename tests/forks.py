"""Runs that may crash, each in a fork of one process, so that only that process pays for the imports."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

# Set CASP_TEST_KILLS to a few hundred for a thorough, slow run.
KILLS = int(os.environ.get("CASP_TEST_KILLS", "12"))


@contextmanager
def forks_of(module):
    """Yields a function that passes its keywords to the module's run, and returns the exit status and the output."""
    command, root = [sys.executable, "-m", module], Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def call(**order):
            print(json.dumps(order), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


def serve_forks(run):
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
