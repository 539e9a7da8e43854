import shutil
from contextlib import nullcontext

import pytest

from tasks.executors import InProcess
from tasks.workspace import Workspace
from tests.runs.support import SALES, load


@pytest.fixture(scope="session")
def loaded(prefect_server, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("loaded"))
    load(workspace, SALES)
    return workspace


@pytest.fixture
def shop(loaded, tmp_path):
    """A workspace of its own, with the retailer's sales loaded."""
    workspace = Workspace(tmp_path / "Pat's [shop] year=2025")
    workspace.root.mkdir()
    shutil.copy(loaded.warehouse, workspace.warehouse)
    return workspace


@pytest.fixture
def in_process(monkeypatch):
    """Spare a flow the start of worker processes, and let a test patch the model."""
    monkeypatch.setattr("tasks.runs.work.open_executor", lambda *_, **__: nullcontext(InProcess()))


@pytest.fixture
def a_batch_per_product(monkeypatch):
    monkeypatch.setattr("tasks.runs.gathering.batch_rows", lambda _: 1)


@pytest.fixture
def casp(run_casp):
    """Run a command that must succeed, and return what it printed."""

    def run(*arguments, cwd):
        result = run_casp(*arguments, cwd=cwd)
        assert result.returncode == 0, result.stderr
        assert "Traceback" not in result.stderr
        return result.stdout

    return run
