"""Close the runs and tasks whose processes have gone, so that they block no others and the UI tells the truth."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed, Scheduled

from tasks.prefect_server.notify import end_as_cancelled, report

CUT_OFF = "The run was cut off when {} or its machine stopped. The warehouse keeps its last good state."
UNDER_WAY = ("PENDING", "RUNNING", "CANCELLING")
# A task's last state reaches the server through a queue, a moment after its flow's.
TIME_TO_SETTLE = timedelta(seconds=2)


def recover(client: SyncPrefectClient, deployments: list[DeploymentResponse]) -> None:
    """Call while the worker is stopped, when no run of these deployments can be alive."""
    for deployment in deployments:
        for run in runs_of(client, deployment.id, *UNDER_WAY):
            assert run.state
            if run.state.is_pending():
                client.set_flow_run_state(run.id, Scheduled(scheduled_time=run.expected_start_time), force=True)
            elif not end_as_cancelled(client, run):
                crashed: State[Any] = Crashed(message=CUT_OFF.format("casp serve"))
                client.set_flow_run_state(run.id, crashed, force=True)
                report(client.read_flow(run.flow_id).name, run, crashed)
        # The count of taken slots is stored, but the leases that would free them were only in the server's memory.
        if limit := deployment.global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def close_commands(client: SyncPrefectClient) -> None:
    """Call while no command is running in the workspace: those that were killed could not say so."""
    for run in runs_of(client, None, *UNDER_WAY):
        client.set_flow_run_state(run.id, Crashed(message=CUT_OFF.format("its command")), force=True)


def close_tasks(client: SyncPrefectClient) -> None:
    """End the tasks that their flow left unfinished, and those that broke off because it was cancelled."""
    ended = {"before_": datetime.now(UTC) - TIME_TO_SETTLE}
    endings: list[tuple[list[str], list[str], State[Any]]] = [
        (["CANCELLED"], [*UNDER_WAY, "CRASHED"], Cancelled(message="Its flow run was cancelled.")),
        (["CRASHED", "FAILED"], [*UNDER_WAY], Crashed(message="Its flow run ended before it did.")),
    ]
    with suppress(httpx.HTTPError, ObjectNotFound):  # The next turn takes up what is left.
        for flow_states, task_states, ending in endings:
            flows = FlowRunFilter.model_validate(_in_states(*flow_states) | {"end_time": ended})
            tasks = TaskRunFilter.model_validate(_in_states(*task_states))
            for task in client.read_task_runs(flow_run_filter=flows, task_run_filter=tasks):
                client.set_task_run_state(task.id, ending, force=True)


def runs_of(client: SyncPrefectClient, deployment: UUID | None, *states: str) -> list[FlowRun]:
    """A deployment's runs, or with None those of commands."""
    source = {"any_": [deployment]} if deployment else {"is_null_": True}
    return client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(_in_states(*states) | {"deployment_id": source})
    )


def _in_states(*states: str) -> dict[str, Any]:
    return {"state": {"type": {"any_": states}}}
