"""Commands that run the weekly job: on a schedule, once by hand, or on a team's own server."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.session import prefect_session
from tasks.terminal.console import complain, say
from tasks.workspace import Workspace

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port on 127.0.0.1; 0 picks a free one.")] = 4200,
) -> None:
    """Run the weekly job on a schedule, with the Prefect UI."""
    from tasks.prefect_server import client
    from tasks.prefect_server.address import ServerHome
    from tasks.prefect_server.launch import own_server
    from tasks.workspace.settings import read_settings

    workspace = Workspace(Path.cwd())
    settings = read_settings(workspace)
    home = ServerHome(workspace)
    client.quieten_prefect()
    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "3")
    with suppress(KeyboardInterrupt), home.claimed(), own_server(home, port=port, one_run=False) as server:
        say("Starting the Prefect server ...")
        if (url := client.configured_url()) and not server.address.is_at(url):
            complain(
                f"Note: other casp commands will record their runs at {client.without_password(url)}, as configured."
            )
        with client.connected_to(server.address, **home.client_settings), client.flushing():
            from tasks.prefect_server.serving import serve_deployments

            serve_deployments(workspace, settings, server)
    say("Stopped.")


@app.command()
def weekly(
    date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Run as on this day, not today.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Publish even if the feed looks truncated or stale.")] = False,
) -> None:
    """Run the weekly job once, now: pull, check, score and forecast."""
    workspace = Workspace(Path.cwd())
    with prefect_session(workspace):
        from flows.weekly import weekly_flow

        weekly_flow(str(workspace.root), run_date=date.date() if date else None, force=force)


@app.command()
def notify() -> None:
    """Send a test message through the notification block."""
    from tasks.workspace.settings import read_settings

    workspace = Workspace(Path.cwd())
    settings = read_settings(workspace)
    with prefect_session(workspace):
        from tasks.prefect_server.notify import send_test

        say(f"A test message was sent through the block {send_test(settings.notify, workspace)}.")


@app.command()
def deployments() -> None:
    """Print prefect.yaml, for deploying to your own Prefect server."""
    import yaml

    from tasks.prefect_server.client import quieten_prefect
    from tasks.prefect_server.definitions import read_project
    from tasks.workspace.settings import read_settings

    quieten_prefect()
    say(yaml.safe_dump(read_project(read_settings(Workspace(Path.cwd())).schedule), sort_keys=False).rstrip())
