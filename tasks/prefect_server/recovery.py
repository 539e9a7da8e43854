"""Close the runs that were under way when `casp serve` last died, so that they block no others."""

from pkgutil import resolve_name

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.states import Crashed, Scheduled

from tasks.prefect_server.notify import notify

CUT_OFF = "The run was cut off when casp serve or its machine stopped. The warehouse keeps its last good state."


def recover(client: SyncPrefectClient, deployments: list[DeploymentResponse]) -> None:
    """Call while the worker is stopped, when no run of these deployments can be alive."""
    for deployment in deployments:
        for run in _unfinished(client, deployment):
            if run.state and run.state.is_pending():
                client.set_flow_run_state(run.id, Scheduled(scheduled_time=run.expected_start_time), force=True)
                continue
            client.set_flow_run_state(run.id, Crashed(message=CUT_OFF), force=True)
            notify(resolve_name(str(deployment.entrypoint)), run, Crashed(message=CUT_OFF))
        # The count of taken slots is stored, but the leases that would free them were only in the server's memory.
        if limit := deployment.global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def _unfinished(client: SyncPrefectClient, deployment: DeploymentResponse) -> list[FlowRun]:
    state = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
    return client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate({"state": state, "deployment_id": {"any_": [deployment.id]}})
    )
