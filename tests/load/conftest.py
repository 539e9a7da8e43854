import shutil

import pytest

from tasks.warehouse import connect
from tasks.workspace import Workspace


@pytest.fixture(scope="session")
def empty_warehouse(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("empty"))
    with connect(workspace, write=True):
        return workspace.warehouse


@pytest.fixture
def shop(tmp_path, empty_warehouse):
    """A workspace with no sales. Copying a warehouse is quicker than making one."""
    workspace = Workspace(tmp_path)
    shutil.copy(empty_warehouse, workspace.warehouse)
    return workspace
