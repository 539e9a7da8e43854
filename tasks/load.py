"""The Prefect tasks of a load."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE

from tasks.loading.choose import offer_drop_folder
from tasks.loading.commit import commit
from tasks.loading.outcome import report
from tasks.loading.prepare import Prepared, prepare
from tasks.loading.turn import load_turn
from tasks.sources.problems import SourceDownError
from tasks.terminal.console import complain
from tasks.workspace import Workspace
from tasks.workspace.files import scratch
from tasks.workspace.settings import read_settings


@contextmanager
def staging_area(workspace: Workspace) -> Iterator[Path]:
    with load_turn(workspace), scratch(workspace) as folder:
        yield folder


def _source_was_down(_task: Any, _run: Any, state: State[Any]) -> bool:
    error = state.result(raise_on_failure=False)
    if isinstance(error, SourceDownError):
        complain(str(error))
    return isinstance(error, SourceDownError)


read_sources = task(name="read and validate sales", cache_policy=NO_CACHE, retry_condition_fn=_source_was_down)(prepare)


@task(name="write sales to the warehouse", cache_policy=NO_CACHE)
def write_sales(workspace: Workspace, prepared: Prepared) -> list[int]:
    """Return the ids of the loads that changed anything."""
    loads = commit(workspace, prepared)
    report(workspace, prepared, loads)
    if not prepared.held.dates:
        offer_drop_folder(workspace, read_settings(workspace).source)
    return [load.load_id for load in loads if load.load_id]
