"""Register the deployments with a workspace's own server, keeping what people changed in its UI."""

import hashlib
import json
import shlex
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.flows import Flow
from prefect.workers.process import ProcessWorker

from tasks.workspace import Workspace

OUR_SLUG = "casp-"


def register(client: SyncPrefectClient, definition: dict[str, Any], workspace: Workspace) -> DeploymentResponse:
    """Create or update one deployment. An unchanged one is left alone, with the runs already scheduled for it."""
    flow: Flow[..., Any] = resolve_name(definition["entrypoint"])
    pool = definition["work_pool"]
    schema = flow.parameters.model_dump_for_openapi()
    parameters = definition["parameters"] | {"workspace": str(workspace.root)}
    # No working_dir: Prefect imports from there first, and the workspace may have a flows/ of its own.
    command = shlex.join([sys.executable, "-P", "-m", "tasks.prefect_server.run"])
    job_variables = pool["job_variables"] | {"command": command}
    version = _digest([definition, schema, parameters, job_variables])
    try:
        existing = client.read_deployment_by_name(f"{flow.name}/{definition['name']}")
    except ObjectNotFound:
        existing = None
    if existing and existing.version == version:
        return existing
    edited = (
        {name: value for name, value in existing.parameters.items() if name in schema["properties"]} if existing else {}
    )
    create_pool(client, pool["name"])
    deployment_id = client.create_deployment(
        client.create_flow(flow),
        definition["name"],
        version=version,
        description=definition["description"],
        entrypoint=definition["entrypoint"],
        parameters=edited | parameters,
        parameter_openapi_schema=schema,
        enforce_parameter_schema=True,
        concurrency_limit=definition["concurrency_limit"],
        work_pool_name=pool["name"],
        job_variables=job_variables,
        schedules=merged_schedules(definition.get("schedules", []), existing.schedules if existing else []),
        paused=bool(existing and existing.paused),
    )
    return client.read_deployment(deployment_id)


def merged_schedules(
    defined: list[dict[str, str]], existing: list[DeploymentSchedule]
) -> list[DeploymentScheduleCreate]:
    """A schedule is replaced only when its definition changes, and stays paused even then."""
    wanted = {OUR_SLUG + _digest(schedule): schedule for schedule in defined}
    replaced = [old for old in existing if old.slug and old.slug.startswith(OUR_SLUG) and old.slug not in wanted]
    kept = [
        DeploymentScheduleCreate(schedule=old.schedule, active=old.active, slug=old.slug, parameters=old.parameters)
        for old in existing
        if old not in replaced
    ]
    added = [
        DeploymentScheduleCreate(
            schedule=CronSchedule.model_validate(schedule), active=all(old.active for old in replaced), slug=slug
        )
        for slug, schedule in wanted.items()
        if slug not in [old.slug for old in existing]
    ]
    return kept + added


def create_pool(client: SyncPrefectClient, name: str) -> None:
    # Unlike `prefect work-pool create`, this does not ask GitHub for the job template.
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type=ProcessWorker.type, base_job_template=template))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
