"""What `casp serve` does once its server has started: deployments, a greeting, and the worker."""

from prefect import get_client
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule

from schemas.settings import Settings
from tasks.prefect_server.address import ServerHome
from tasks.prefect_server.definitions import read_project
from tasks.prefect_server.deployments import register
from tasks.prefect_server.launch import Server, has_one_run_server
from tasks.prefect_server.notify import find_block
from tasks.prefect_server.recovery import close_commands, close_tasks, recover
from tasks.prefect_server.worker import work
from tasks.terminal.console import say
from tasks.workspace import Workspace


def serve_deployments(workspace: Workspace, settings: Settings, server: Server) -> None:
    home = ServerHome(workspace)
    definitions = read_project(settings.schedule)["deployments"]
    with get_client(sync_client=True) as client:
        if not has_one_run_server(home):
            close_commands(client)
        deployments = [register(client, definition, workspace) for definition in definitions]
        recover(client, deployments)
        with home.announcing(server.address):
            for definition, deployment in zip(definitions, deployments, strict=True):
                unscheduled = "never: its schedule was deleted in the UI" if "schedules" in definition else "on demand"
                say(f"  {deployment.name:<20}{_when(deployment) or unscheduled}")
            _say_what_to_do(workspace, settings)
            say(f"Log in with the whole line in {home.password_file}")
            say(f"Serving at {server.address.ui_url}  (Ctrl-C stops it)")
            work(definitions[0]["work_pool"]["name"], server, chore=lambda: close_tasks(client))
        if server.process.poll() is None:
            recover(client, deployments)


def _say_what_to_do(workspace: Workspace, settings: Settings) -> None:
    drop_folder = workspace.root / settings.source.folder
    if drop_folder.parent == workspace.root:  # One elsewhere may be on a share that is not mounted yet.
        drop_folder.mkdir(exist_ok=True)
    say(f"Put each new week's sales in {drop_folder}")
    if block := find_block(settings.notify):
        say(f"Failed and degraded runs are reported through the block {block}. Try it with `casp notify`.")
    else:
        say(f"To hear of failed runs, add a notification block named {settings.notify.block!r} in the UI.")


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
    return "; ".join(times)
