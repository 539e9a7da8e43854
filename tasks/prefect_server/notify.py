"""Tell the team about a failed, crashed or degraded run, through a Prefect notification block."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow, State, get_client
from prefect.blocks.core import Block
from prefect.client.schemas.objects import BlockDocument, FlowRun
from prefect.utilities.urls import url_for

from casp.errors import InputError
from schemas.settings import Notify
from tasks.terminal.console import complain
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings

DEGRADED = "Degraded"


def find_block(settings: Notify) -> str | None:
    """The `type/name` of the server's notification block that has the configured name."""
    block_type, _, name = settings.block.rpartition("/")
    query = {
        "block_documents": {"name": {"any_": [name]}},
        "block_schemas": {"block_capabilities": {"all_": ["notify"]}},
    }
    with get_client(sync_client=True) as client:
        documents = client.request("POST", "/block_documents/filter", json=query).json()
    types = [
        document.block_type.slug for document in map(BlockDocument.model_validate, documents) if document.block_type
    ]
    return next((f"{slug}/{name}" for slug in types if block_type in ("", slug)), None)


def notify(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A state hook. A command that was interrupted is no news: whoever stopped it knows."""
    is_fine = state.is_completed() and state.name != DEGRADED
    if is_fine or (state.is_crashed() and not flow_run.deployment_id):
        return
    workspace = Workspace(Path(flow_run.parameters.get("workspace", ".")).expanduser().resolve())
    settings = Notify()
    with suppress(InputError):  # A broken casp.toml may be the very failure to report.
        settings = read_settings(workspace).notify
    subject = f"casp {flow.name}: {state.name}"
    reason = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("InputError: ")
    body = f"{subject}\n{reason}\nWorkspace: {workspace.root}\nRun {flow_run.name}: {url_for(flow_run)}"
    try:
        if slug := find_block(settings):
            block: Any = Block.load(slug, _sync=True)  # type: ignore[call-arg]
            block.notify(body, subject=subject, _sync=True)
        elif "block" in settings.model_fields_set:
            complain(f"Nobody was notified: the Prefect server has no notification block named {settings.block!r}.")
    except Exception as error:
        # The error's text may hold the webhook's address, which is often its secret.
        complain(f"Nobody was notified: sending through the block {settings.block!r} failed ({type(error).__name__}).")


HOOKS: dict[str, Any] = {"on_failure": [notify], "on_crashed": [notify], "on_completion": [notify]}
