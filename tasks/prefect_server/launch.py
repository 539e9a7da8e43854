"""Start a workspace's own Prefect server: on loopback, behind a password, and sending nothing out."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

from casp.errors import InputError
from tasks.prefect_server.address import LOOPBACK, Address, ServerHome
from tasks.prefect_server.children import child_process

ONE_RUN = "one-run"
NO_ANALYTICS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
# Automations belong to `casp serve`, and only its UI needs the catalogue of blocks.
NOT_NEEDED_FOR_ONE_RUN = {
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
}
# Nobody watches a command's run in the UI, so its records are written together.
WRITING_IN_BATCHES = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
}


@dataclass(frozen=True)
class Server:
    address: Address
    process: subprocess.Popen[bytes]


@contextmanager
def own_server(home: ServerHome, *, port: int = 0, one_run: bool = True) -> Iterator[Server]:
    """Yield as soon as the port is open: requests queue there while the server and its caller both finish importing."""
    login = home.login()
    environment = {
        **os.environ,
        **NO_ANALYTICS,
        **(NOT_NEEDED_FOR_ONE_RUN | WRITING_IN_BATCHES if one_run else {}),
        "PREFECT_HOME": str(home.path),
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{quote(str(home.database))}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        # Prefect's memo says that the blocks are registered even after a start that left them out.
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home.path / "ui"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    arguments = (str(home.database), LOOPBACK, str(port), ONE_RUN if one_run else "lasting")
    with child_process("tasks.prefect_server.api", *arguments, environment=environment, log=home.log) as process:
        assert process.stdout
        answer = process.stdout.readline().decode().strip()
        if not answer.isdigit():
            remedy = "Choose another port with --port." if port else f"See {home.log}."
            raise InputError(f"The Prefect server cannot listen on {LOOPBACK}:{port}: {answer}. {remedy}")
        try:
            yield Server(Address(f"http://{LOOPBACK}:{answer}/api", login), process)
        except Exception:
            _check_alive(process, home)
            raise
        if not one_run:
            _check_alive(process, home)


def has_one_run_server(home: ServerHome) -> bool:
    """Whether a command is running in the workspace with a server of its own."""
    import psutil

    arguments = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return any(str(home.database) in line and ONE_RUN in line for line in arguments)


def _check_alive(process: subprocess.Popen[bytes], home: ServerHome) -> None:
    if process.poll() is not None:
        raise InputError(
            f"The Prefect server stopped unexpectedly; see {home.log}. If its history is damaged, delete "
            f"{home.database}: sales and forecasts are not kept there."
        )
