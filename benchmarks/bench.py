"""What the benchmarks of one run share: its size, its folders and a Prefect server."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import psutil

from benchmarks.panels import Panel, read_panels
from benchmarks.timing import Timing, time_process
from tasks.prefect_server import client
from tasks.prefect_server.address import ServerHome
from tasks.prefect_server.launch import NO_ANALYTICS, own_server
from tasks.workspace import Workspace

Size = TypeVar("Size")
CORES = len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else os.cpu_count() or 1
CASP = Path(sys.executable).with_name("casp")


class Bench(ExitStack):
    def __init__(self, quick: bool, panels: Path, results: Path) -> None:
        super().__init__()
        self.quick, self.results, self._panel_folder = quick, results, panels.resolve()
        self.inputs = results / "inputs"
        self.inputs.mkdir(parents=True, exist_ok=True)
        # The user's own Prefect server and profile must neither slow these runs nor record them.
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            del os.environ[name]
        # An installed package has its bytecode; without it every command would time Python's compiler.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(NO_ANALYTICS, PREFECT_HOME=str(self.enter_context(self.folder())))
        self.serverless_environment = dict(os.environ)

    def size(self, full: Size, *, quick: Size) -> Size:
        return quick if self.quick else full

    @cached_property
    def panels(self) -> list[Panel]:
        return list(read_panels(self._panel_folder))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """An empty workspace, removed afterwards."""
        with tempfile.TemporaryDirectory(prefix="workspace-", dir=self.results) as name:
            yield Path(name)

    @cached_property
    def server_environment(self) -> dict[str, str]:
        """Starts a Prefect server on first use, which this process then uses too."""
        client.quieten_prefect()
        home = ServerHome(Workspace(self.enter_context(self.folder())))
        address = self.enter_context(own_server(home, one_run=False)).address
        self.enter_context(client.connected_to(address))
        client.check_server(address.api_url)
        self.enter_context(client.flushing())
        return self.serverless_environment | address.environment | {"no_proxy": os.environ["no_proxy"]}

    def casp(self, folder: Path, *arguments: object, server: bool = True) -> Timing:
        """Run the command in a workspace, with the server already up or else starting its own."""
        environment = self.server_environment if server else self.serverless_environment
        return time_process([CASP, *arguments], folder, environment)
