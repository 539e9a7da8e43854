"""Copy the warehouse to a file, and put such a copy back."""

import shutil
from contextlib import suppress
from pathlib import Path

from casp.errors import InputError
from tasks.warehouse.connection import WarehouseHeldError, log_file, open_file, take_turn
from tasks.warehouse.migrations import stored_format
from tasks.warehouse.published import refresh_published
from tasks.warehouse.runs import utc_now
from tasks.workspace import Workspace
from tasks.workspace.files import atomic_path


def back_up(workspace: Workspace, destination: Path) -> None:
    if not workspace.warehouse.exists():
        raise InputError(f"There is no warehouse in {workspace.root} to back up.")
    if destination.exists():
        raise InputError(f"{destination} already exists. Give the backup a new name.")
    with take_turn(workspace), atomic_path(destination) as copy:
        # After a crash the last commits are in the log; a checkpoint moves them into the file.
        if log_file(workspace.warehouse).exists():
            with open_file(workspace, workspace.warehouse, read_only=False) as connection:
                connection.checkpoint()
        with open_file(workspace, workspace.warehouse, read_only=True):
            shutil.copyfile(workspace.warehouse, copy)


def restore(workspace: Workspace, backup: Path) -> Path | None:
    """Replace the warehouse with a backup. Returns where the replaced one was put, if there was one."""
    if not backup.is_file():
        raise InputError(f"There is no file {backup}.")
    if log_file(backup).exists():
        raise InputError(f"{backup} has changes in {log_file(backup).name}, so it is not a whole backup.")
    with take_turn(workspace), atomic_path(workspace.warehouse) as copy:
        with open_file(workspace, backup, read_only=True) as connection:
            stored_format(connection, backup)
            shutil.copyfile(backup, copy)
        replaced = _set_aside(workspace) if workspace.warehouse.exists() else None
        log_file(workspace.warehouse).unlink(missing_ok=True)
    refresh_published(workspace)
    return replaced


def _set_aside(workspace: Workspace) -> Path:
    try:
        with open_file(workspace, workspace.warehouse, read_only=True):
            pass
    except WarehouseHeldError:
        raise
    except InputError:
        pass  # Damage is the usual reason to restore.
    aside = workspace.root / f"casp-replaced-{utc_now():%Y%m%d-%H%M%S-%f}.duckdb"
    workspace.warehouse.rename(aside)
    with suppress(FileNotFoundError):
        log_file(workspace.warehouse).rename(log_file(aside))
    return aside
