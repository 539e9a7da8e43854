"""Where a backtest keeps its finished pieces, so that the same backtest can carry on after an interruption."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tasks.runs.kept import model_version
from tasks.runs.request import RunRequest
from tasks.workspace import Workspace
from tasks.workspace.files import wait_for_lock

KEPT_SECONDS = 7 * 24 * 3600


@contextmanager
def checkpoint_folder(request: RunRequest, data_version: str) -> Iterator[Path]:
    """The same folder for the same data, options, input files and model; it is removed when the block succeeds."""
    remove_checkpoints(request.workspace, older_than=KEPT_SECONDS)
    folder = _parent(request.workspace) / _fingerprint(request, data_version)
    with wait_for_lock(folder.with_suffix(".lock"), "The same backtest is already running. Waiting for it..."):
        folder.mkdir(exist_ok=True)
        yield folder
        _remove(folder)


def remove_checkpoints(workspace: Workspace, older_than: float = 0) -> None:
    """Forget interrupted backtests, but not running ones."""
    for folder in _parent(workspace).glob("*/"):
        with suppress(Timeout, FileNotFoundError), FileLock(folder.with_suffix(".lock"), timeout=0):
            if time.time() - folder.stat().st_mtime >= older_than:
                _remove(folder)


def _parent(workspace: Workspace) -> Path:
    return workspace.state / "backtests"


def _remove(folder: Path) -> None:
    # Renamed first: a piece that had lost some of its files would otherwise pass for a finished one.
    removed = folder.with_suffix(".removed")
    shutil.rmtree(removed, ignore_errors=True)
    shutil.rmtree(folder.rename(removed))


def _fingerprint(request: RunRequest, data_version: str) -> str:
    asked = request.kind, request.as_of, request.backtest_weeks, request.options, request.names_methods, request.columns
    digest = hashlib.sha256(repr((data_version, model_version(), asked)).encode())
    # A user's own forecasts are scored afterwards, so mending that file does not cost the finished pieces.
    inputs = [(kind, path) for kind, path in request.inputs.items() if kind != "own_forecasts"]
    for name, path in inputs:
        with path.open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]
