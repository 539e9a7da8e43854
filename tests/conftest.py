"""Fixtures for all tests: a real Prefect server, the real command, and the outside data."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tasks.prefect_server.client import quieten_prefect
from tasks.workspace import Workspace

# Tests must never reach the developer's own Prefect server or profile.
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
_prefect_home = tempfile.TemporaryDirectory(prefix="casp-tests-")
os.environ["PREFECT_HOME"] = _prefect_home.name
quieten_prefect()
# Many tests start the command, and would each compile it anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The cores are taken by other tests, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """The whole suite uses the cores. Tests that are named run in this process, unless `-n` gives a number."""
    return 0 if config.args_source is config.ArgsSource.ARGS else None


def pytest_unconfigure():
    _prefect_home.cleanup()


@pytest.fixture(scope="session")
def server_workspace(tmp_path_factory):
    """Where the tests' runs are recorded. CASP_TEST_SERVER names a folder whose `casp serve` to borrow."""
    return Workspace(Path(os.environ.get("CASP_TEST_SERVER") or tmp_path_factory.mktemp("server")))


@pytest.fixture(scope="session")
def prefect_server(server_workspace):
    """One server for the whole test run."""
    from flows.cli.session import prefect_session

    with prefect_session(server_workspace):
        yield os.environ["PREFECT_API_URL"]


@pytest.fixture(scope="session")
def casp_command():
    """The command under test; CASP_TEST_COMMAND names another installation of it."""
    return os.environ.get("CASP_TEST_COMMAND") or str(Path(sys.executable).with_name("casp"))


@pytest.fixture(scope="session")
def run_casp(prefect_server, casp_command):
    def run(*arguments, cwd, env=None):
        command = [casp_command, *map(str, arguments)]
        return subprocess.run(
            command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=600
        )

    return run


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "panels").is_dir():
        pytest.skip("needs the real sales in ../shared, which are not part of the project")
    return folder
