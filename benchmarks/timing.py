"""Stopwatches for a function and for a command."""

import subprocess
import threading
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import psutil

from benchmarks.table import Row

_SECONDS_BETWEEN_SAMPLES = 0.1


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def row(self) -> Row:
        cores = self.cpu_seconds / self.seconds
        return {"seconds": self.seconds, "cores busy": cores, "peak GB": self.peak_bytes / 1e9}


def seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """The fastest of several calls."""
    return min(timeit.repeat(function, "import gc; gc.enable()", number=1, repeat=repeats))


def quietly(function: Callable[[], object]) -> float:
    """The seconds of one call, without what it prints."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return seconds(function)


def time_process(command: Sequence[object], folder: Path, environment: Mapping[str, str]) -> Timing:
    """Memory is the largest sampled sum over the process and its descendants, shared pages counting in each."""
    arguments, finished, samples = list(map(str, command)), threading.Event(), [0]
    cpu, start = _children_cpu(), time.perf_counter()
    process = psutil.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def watch() -> None:
        while not finished.wait(_SECONDS_BETWEEN_SAMPLES):
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(member.memory_info().rss for member in (process, *process.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    output = process.communicate()[0].decode()
    timing = Timing(time.perf_counter() - start, _children_cpu() - cpu, max(samples))
    finished.set()
    if process.returncode:
        raise RuntimeError(f"{' '.join(arguments)} ended with status {process.returncode}:\n{output}")
    return timing


def _children_cpu() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system
