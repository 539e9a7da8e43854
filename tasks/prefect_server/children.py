"""Helper processes that end when the command that started them does, however it ends."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

STOP_SECONDS = 45


@contextmanager
def child_process(
    module: str, *arguments: str, environment: Mapping[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a module that calls `when_parent_leaves`, for the length of the block."""
    with log.open("ab") as errors:
        child = subprocess.Popen(
            # -P keeps a user's own tasks.py or flows/ in the current folder from shadowing ours.
            [sys.executable, "-P", "-m", module, *arguments],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            # Ctrl-C must reach the command alone, which needs its server to record the interruption.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # The same, on Windows.
        )
    try:
        yield child
    finally:
        try:
            child.communicate(b"\n", timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def when_parent_leaves(stop: Callable[[], None]) -> None:
    """Call `stop`, on another thread, once the parent asks for it or dies."""
    # On Windows, loading a library inspects standard input, and would wait for a read of it to end.
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

    def watch() -> None:
        os.read(pipe, 1)
        stop()

    # A service manager signals every process at once; the parent then stops its children in the right order.
    signal.signal(signal.SIGTERM, lambda *_: None)
    threading.Thread(target=watch, daemon=True).start()
