"""Where a workspace's own Prefect server keeps its files, and how a client finds it."""

import os
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from casp.errors import InputError
from tasks.workspace import Workspace

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 4200


@dataclass(frozen=True)
class Address:
    """What a Prefect client needs to reach one of our servers."""

    api_url: str
    login: str

    @property
    def ui_url(self) -> str:
        return self.api_url.removesuffix("/api")

    @property
    def environment(self) -> dict[str, str]:
        return {"PREFECT_API_URL": self.api_url, "PREFECT_API_AUTH_STRING": self.login}

    def is_at(self, url: str) -> bool:
        return url.rstrip("/").replace("//localhost:", f"//{LOOPBACK}:") == self.api_url


class ServerHome:
    """The folder, open to its owner alone, with the server's history, password and log."""

    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.state.resolve() / "prefect"
        self.database = self.path / "prefect.db"
        self.log = self.path / "server.log"
        self.password_file = self.path / "password"
        # Prefect saves each failed run's exception, by default in the user's home.
        self.client_settings = {"PREFECT_RESULTS_LOCAL_STORAGE_PATH": str(self.path / "storage")}
        self._last_ui = self.path / "last-ui-address"
        self._profile = self.path / "profiles.toml"
        self._serving = FileLock(self.path / "serve.lock")

    def login(self) -> str:
        """The `user:password` pair that the API and the UI ask for, generated on first use."""
        self._create()
        with FileLock(self.path / "password.lock"):
            if not (self.password_file.exists() and self.password_file.read_text().strip()):
                _write_private(self.password_file, f"casp:{secrets.token_urlsafe(24)}\n")
            return self.password_file.read_text().strip()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only `casp serve` of this workspace."""
        self._create()
        try:
            self._serving.acquire(timeout=1)
        except Timeout:
            running = self.announced()
            where = f", at {running.ui_url}" if running else ""
            raise InputError(f"casp serve is already running in this folder{where}.") from None
        try:
            self._profile.unlink(missing_ok=True)
            yield
        finally:
            self._serving.release()

    @contextmanager
    def announcing(self, address: Address) -> Iterator[None]:
        """Publish the address as a Prefect profile, which `prefect` reads too if PREFECT_HOME is this folder."""
        import tomlkit

        self._last_ui.write_text(address.ui_url)
        _write_private(self._profile, tomlkit.dumps({"active": "casp", "profiles": {"casp": address.environment}}))
        try:
            yield
        finally:
            self._profile.unlink(missing_ok=True)

    def announced(self) -> Address | None:
        """The address of this workspace's `casp serve`, if it is running."""
        try:
            profile = tomllib.loads(self._profile.read_text())["profiles"]["casp"]
        except (FileNotFoundError, KeyError):
            return None
        try:
            # A killed `casp serve` leaves its profile behind, but not its lock.
            with FileLock(self._serving.lock_file, timeout=0):
                return None
        except Timeout:
            return Address(profile["PREFECT_API_URL"], profile["PREFECT_API_AUTH_STRING"])

    def ui_url(self) -> str:
        """Where `casp serve` shows this workspace's runs, or last did, or would."""
        return self._last_ui.read_text() if self._last_ui.exists() else f"http://{LOOPBACK}:{DEFAULT_PORT}"

    def _create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)


def _write_private(path: Path, text: str) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
