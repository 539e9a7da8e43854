"""What `casp serve` does once its server has started: deployments, a greeting, and the worker."""

from prefect import get_client
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule

from schemas.settings import Settings
from tasks.prefect_server.address import ServerHome
from tasks.prefect_server.definitions import read_project
from tasks.prefect_server.deployments import register
from tasks.prefect_server.launch import Server
from tasks.prefect_server.notify import find_block
from tasks.prefect_server.recovery import recover
from tasks.prefect_server.worker import work
from tasks.terminal.console import say
from tasks.workspace import Workspace


def serve_deployments(workspace: Workspace, settings: Settings, server: Server) -> None:
    home = ServerHome(workspace)
    definitions = read_project(settings.schedule)["deployments"]
    with get_client(sync_client=True) as client:
        deployments = [register(client, definition, workspace) for definition in definitions]
        recover(client, deployments)
        for deployment in deployments:
            say(f"  {deployment.name:<18}{_when(deployment)}")
        if block := find_block(settings.notify):
            say(f"Failed and degraded runs are reported through the block {block}.")
        else:
            say(f"To hear of failed runs, add a notification block named {settings.notify.block!r} in the UI.")
        say(f"Log in with the whole line in {home.password_file}")
        say(f"Serving at {server.address.ui_url}  (Ctrl-C stops it)")
        work(definitions[0]["work_pool"]["name"], server)
        if server.process.poll() is None:
            recover(client, deployments)


def _when(deployment: DeploymentResponse) -> str:
    times = []
    for entry in deployment.schedules:
        schedule = entry.schedule
        time = (
            f"{schedule.cron} ({schedule.timezone})"
            if isinstance(schedule, CronSchedule)
            else "a schedule set in the UI"
        )
        times.append(time if entry.active and not deployment.paused else f"{time}, paused")
    return "; ".join(times) or "on demand"
