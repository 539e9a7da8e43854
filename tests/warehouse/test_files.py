import subprocess
import sys
from types import SimpleNamespace

import pytest

from tasks.workspace.files import atomic_path, scratch

KILLED_WRITER = """
import os, signal, sys
from pathlib import Path
from tasks.workspace.files import atomic_path, scratch
from tasks.workspace import Workspace

root = Path(sys.argv[1])
with scratch(Workspace(root)) as folder, atomic_path(root / "out.csv") as path:
    (folder / "batch").write_text("rows")
    path.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def files(workspace):
    return sorted(path.name for path in workspace.root.rglob("*") if path.is_file())


def test_a_failed_write_leaves_the_old_file_alone(workspace):
    target = workspace.root / "out.csv"
    target.write_text("old")

    def fail_halfway():
        with atomic_path(target) as path:
            path.write_text("half")
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail_halfway()
    assert target.read_text() == "old"
    assert files(workspace) == ["out.csv"]


def test_a_replaced_file_keeps_its_permissions_and_its_links(workspace):
    target, link = workspace.root / "private.csv", workspace.root / "link.csv"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with atomic_path(link) as path:
        path.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_the_next_run_sweeps_up_after_a_killed_one(workspace):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, workspace.root])
    assert "batch" in files(workspace)
    assert "out.csv" not in files(workspace)
    with scratch(workspace), atomic_path(workspace.root / "out.csv") as path:
        path.write_text("whole")
    assert files(workspace) == ["out.csv"]


def test_a_running_commands_scratch_is_left_alone(workspace):
    with scratch(workspace) as first:
        (first / "batch").touch()
        with scratch(workspace):
            assert (first / "batch").exists()


@pytest.mark.parametrize(("free", "expected"), [(0, OSError), (2**30, ValueError)])
def test_an_obscure_error_on_a_full_disk_is_put_down_to_the_disk(workspace, monkeypatch, free, expected):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free))
    for writing in (scratch(workspace), atomic_path(workspace.root / "out.parquet")):
        with pytest.raises(expected), writing:
            raise ValueError("transport error")
