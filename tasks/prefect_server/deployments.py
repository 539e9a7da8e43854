"""Register the deployments with a workspace's own server, keeping what people changed in its UI."""

import hashlib
import json
import shlex
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.flows import Flow
from prefect.utilities.schema_tools import validate
from prefect.workers.process import ProcessWorker

from tasks.prefect_server.recovery import runs_of
from tasks.terminal.console import complain
from tasks.workspace import Workspace

OUR_SLUG = "casp-"


def register(client: SyncPrefectClient, definition: dict[str, Any], workspace: Workspace) -> DeploymentResponse:
    """Create one deployment, or change only those parts of it whose definition has changed."""
    flow: Flow[..., Any] = resolve_name(definition["entrypoint"])
    pool, schedules = definition["work_pool"], definition.get("schedules", [])
    # No working_dir: Prefect imports from there first, and the workspace may have a flows/ of its own.
    command = shlex.join([sys.executable, "-P", "-m", "tasks.prefect_server.run"])
    ours: dict[str, Any] = {
        "entrypoint": definition["entrypoint"],
        "parameter_openapi_schema": flow.parameters.model_dump_for_openapi(),
        "parameters": definition["parameters"] | {"workspace": str(workspace.root)},
        "job_variables": pool["job_variables"] | {"command": command},
    }
    # The version is a digest of each part, which tells at the next start what has changed on our side.
    crons, description = _digest([schedule["cron"] for schedule in schedules]), _digest(definition["description"])
    ours["version"] = "-".join([_digest([ours, schedules]), crons, description])
    create_pool(client, pool["name"])
    try:
        existing = client.read_deployment_by_name(f"{flow.name}/{definition['name']}")
    except ObjectNotFound:
        created = client.create_deployment(
            client.create_flow(flow),
            definition["name"],
            description=definition["description"],
            enforce_parameter_schema=True,
            concurrency_limit=definition["concurrency_limit"],
            work_pool_name=pool["name"],
            schedules=[_our_schedule(schedule, active=True) for schedule in schedules],
            **ours,
        )
        return client.read_deployment(created)
    if not existing.work_pool_name:  # The pool was deleted in the UI.
        ours["work_pool_name"] = pool["name"]
    elif existing.version == ours["version"]:
        return existing
    _, *before = (existing.version or "").split("-")
    if description not in before:
        ours["description"] = definition["description"]
    _replace_schedules(client, existing, schedules, has_new_cron=bool(before) and crons not in before)
    _update(client, existing, ours)
    return client.read_deployment(existing.id)


def _update(client: SyncPrefectClient, existing: DeploymentResponse, ours: dict[str, Any]) -> None:
    def still_taken(parameters: dict[str, Any]) -> dict[str, Any]:
        schema = ours["parameter_openapi_schema"]
        return {
            name: value
            for name, value in parameters.items()
            if name in schema["properties"] and not validate({name: value}, schema, ignore_required=True)
        }

    kept = still_taken(existing.parameters)
    for name in existing.parameters.keys() - kept.keys():
        complain(f"Warning: the deployment {existing.name} no longer takes the value set for {name} in the UI.")
    merged = {
        "parameters": kept | ours["parameters"],
        "job_variables": existing.job_variables | ours["job_variables"],
    }
    client.update_deployment(existing.id, DeploymentUpdate(**ours | merged))
    # Runs that were missed before a move must not go to the old folder.
    for run in runs_of(client, existing.id, "SCHEDULED"):
        if run.parameters.get("workspace") == existing.parameters.get("workspace"):
            client.update_flow_run(run.id, parameters=still_taken(run.parameters) | ours["parameters"])


def _replace_schedules(
    client: SyncPrefectClient, existing: DeploymentResponse, defined: list[dict[str, str]], *, has_new_cron: bool
) -> None:
    """A changed schedule stays paused if it was. One that people deleted returns only with a new cron."""
    wanted = {OUR_SLUG + _digest(schedule): schedule for schedule in defined}
    present = {old.slug: old for old in existing.schedules if old.slug and old.slug.startswith(OUR_SLUG)}
    outdated = [old for slug, old in present.items() if slug not in wanted]
    if outdated or has_new_cron:
        active = all(old.active for old in outdated)
        added = [_our_schedule(schedule, active=active) for slug, schedule in wanted.items() if slug not in present]
        body = [schedule.model_dump(mode="json") for schedule in added]
        client.request("POST", "/deployments/{id}/schedules", path_params={"id": existing.id}, json=body)
    for old in outdated:
        client.delete_deployment_schedule(existing.id, old.id)


def _our_schedule(schedule: dict[str, str], *, active: bool) -> DeploymentScheduleCreate:
    return DeploymentScheduleCreate(
        schedule=CronSchedule.model_validate(schedule), active=active, slug=OUR_SLUG + _digest(schedule)
    )


def create_pool(client: SyncPrefectClient, name: str) -> None:
    # Unlike `prefect work-pool create`, this does not ask GitHub for the job template.
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type=ProcessWorker.type, base_job_template=template))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
