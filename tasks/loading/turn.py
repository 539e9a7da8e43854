"""Loads run one at a time. The warehouse itself stays free for forecasts while a load reads its files."""

from contextlib import AbstractContextManager

from tasks.workspace import Workspace
from tasks.workspace.files import wait_for_lock


def load_turn(workspace: Workspace) -> AbstractContextManager[None]:
    return wait_for_lock(workspace.state / "load.lock", "Waiting for another casp load to finish...")
