"""The files that a user asks a command to write."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from casp.errors import InputError
from tasks.workspace import Workspace

ORDER_FILE = "order_file"  # Asked for like a table, and made from `order_lines`.
ENDINGS = (".csv", ".parquet", ".xlsx")
MAX_NAME_BYTES = 225  # File systems allow 255, and the temporary name is longer.


def check_output(workspace: Workspace, name: str) -> Path:
    """Refuse a file that could not be written once the work is done."""
    if "://" in name:  # Not repeated, as an address may hold a password.
        raise InputError("Results are written to files on this machine, not to an address.")
    path = workspace.root / Path(name).expanduser()
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"Cannot tell what format to write {name!r} in: end its name in {', '.join(ENDINGS)}.")
    if len(os.fsencode(path.name)) > MAX_NAME_BYTES:
        raise InputError(f"Cannot write {name}: its name is too long.")
    if path.is_dir():
        raise InputError(f"Cannot write {name}: it is a folder.")
    if path.resolve().is_relative_to(workspace.published.resolve()):
        raise InputError(f"Cannot write {name}: casp keeps the published folder for its own files.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {name}: it is read-only.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {name}, as no file can be made in {folder}: {error.strerror}.") from None
    return Path(os.path.normpath(path))
