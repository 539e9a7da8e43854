"""What the model has learnt, kept between runs. The model chooses keys that are equal only if the values are."""

import hashlib
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import casp
from tasks.workspace import Workspace
from tasks.workspace.files import atomic_path

MOST_BYTES = 2**28


class Kept(MutableMapping[str, bytes]):
    """A folder that may be deleted at any time. Past `MOST_BYTES`, what was used longest ago is dropped."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.learnt

    def __getitem__(self, key: str) -> bytes:
        with suppress(FileNotFoundError):
            stored = self._path(key).read_bytes()
            check, value = stored[:32], stored[32:]
            if hashlib.sha256(value).digest() == check:
                self._path(key).touch()
                return value
        raise KeyError(key)

    def __setitem__(self, key: str, value: bytes) -> None:
        with atomic_path(self._path(key)) as path:
            path.write_bytes(hashlib.sha256(value).digest() + value)
        with suppress(FileNotFoundError):  # Another run may be doing the same.
            room = MOST_BYTES
            for file in sorted(self._folder.glob("[!.]*"), key=lambda file: -file.stat().st_mtime):
                if (room := room - file.stat().st_size) < 0:
                    file.unlink()

    def __delitem__(self, key: str) -> None:
        self._path(key).unlink()

    def __iter__(self) -> Iterator[str]:
        return (path.name.partition("-")[2] for path in self._folder.glob(f"{model_version()}-*"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _path(self, key: str) -> Path:
        return self._folder / f"{model_version()}-{key}"


@cache
def model_version() -> str:
    """Changes with the model's code, and with the libraries that do its arithmetic."""
    digest = hashlib.sha256(repr([version(name) for name in ("lightgbm", "numpy", "scipy")]).encode())
    for path in sorted(Path(casp.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
