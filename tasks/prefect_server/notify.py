"""Tell the team about a failed, crashed or degraded run, through a Prefect notification block."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from prefect import Flow, State, get_client
from prefect.blocks.abstract import NotificationError
from prefect.blocks.core import Block
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import BlockDocument, FlowRun
from prefect.settings import get_current_settings
from prefect.states import Cancelled
from prefect.utilities.urls import url_for

from casp.errors import InputError
from schemas.settings import Notify
from tasks.terminal.console import complain
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings

DEGRADED = "Degraded"
LINES_SENT = 8  # Chat services refuse long messages; the link leads to the rest.
# Slack, Mattermost, Google Chat and their like all read `text`.
DEFAULT_JSON = {"text": "{{body}}"}


def notify(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A state hook. A command that was interrupted or a run that was cancelled is no news: whoever did it knows."""
    if state.is_completed() and state.name != DEGRADED:
        return
    if not state.is_completed():
        with get_client(sync_client=True) as client:
            if end_as_cancelled(client, flow_run):
                return
    if flow_run.deployment_id or not state.is_crashed():
        report(flow.name, flow_run, state)


def end_as_cancelled(client: SyncPrefectClient, run: FlowRun) -> bool:
    """If people asked to cancel the run since it last started, it is Cancelled, however its process then ended."""
    states = sorted(client.read_flow_run_states(run.id), key=lambda state: state.timestamp)
    decisive = [state for state in states if state.is_running() or state.is_cancelling()]
    if was_asked := bool(decisive) and decisive[-1].is_cancelling():
        client.set_flow_run_state(run.id, Cancelled(message="The run was cancelled."), force=True)
    return was_asked


def report(flow_name: str, run: FlowRun, state: State[Any]) -> None:
    """Send the run's state, reason and link, or say why that could not be done."""
    workspace = Workspace(Path(run.parameters.get("workspace", ".")).expanduser().resolve())
    settings = Notify()
    with suppress(InputError):  # A broken casp.toml may be the very failure to report.
        settings = read_settings(workspace).notify
    subject = f"casp {flow_name}: {state.name}"
    reason = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("InputError: ")
    lines = reason.splitlines() or [""]
    reason = "\n".join(lines[:LINES_SENT] + ["  ..."] * (len(lines) > LINES_SENT))
    if run.deployment_id:  # A command prints its own.
        complain(f"{subject} (run {run.name}): {lines[0]}")
    try:
        if "block" in settings.model_fields_set or find_block(settings):
            send(settings, subject, f"{reason}\nWorkspace: {workspace.root}\nRun {run.name}: {url_for(run)}")
    except InputError as error:
        complain(str(error))


def send_test(settings: Notify, workspace: Workspace) -> str:
    text = f"Failed and degraded runs will be reported here.\nWorkspace: {workspace.root}"
    return send(settings, "casp: a test message", f"{text}\nRuns: {get_current_settings().ui_url}/runs")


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


def send(settings: Notify, subject: str, text: str) -> str:
    """Return the block that the message went through."""
    if not (slug := find_block(settings)):
        raise InputError(
            f"Nobody was notified: the Prefect server has no notification block named {settings.block!r}. "
            "Add one under Blocks in its UI."
        )
    try:
        block: Any = Block.load(slug)
        if isinstance(block, CustomWebhookNotificationBlock):
            _give_json(block)
        with block.raise_on_failure():
            block.notify(f"{subject}\n{text}", subject=subject)
    except Exception as error:
        raise InputError(f"Nobody was notified: sending through the block {slug} failed ({_cause(error)}).") from None
    return slug


def _give_json(webhook: CustomWebhookNotificationBlock) -> None:
    """The UI's form takes no JSON Data. JSON typed as Form Data stands in for it, and no data means the default."""
    if not (webhook.json_data or webhook.form_data or webhook.method == "GET"):
        webhook.json_data, webhook.form_data = DEFAULT_JSON, None
    elif isinstance(webhook.form_data, str):
        with suppress(json.JSONDecodeError):
            webhook.json_data, webhook.form_data = json.loads(webhook.form_data), None


def _cause(error: Exception) -> str:
    """Never the error's text, which may hold the webhook's address, and that is often its secret."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, NotificationError):
        status = re.search(r"error=(\d{3})\b", error.log)
        return f"HTTP {status[1]}" if status else "its address is wrong, or does not answer"
    return type(error).__name__
