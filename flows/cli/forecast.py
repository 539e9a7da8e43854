"""`casp forecast`, and the commands that decide what is published from it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flows.cli.run_options import AsOf, option, run_session, with_flags
from tasks.terminal.console import say
from tasks.workspace import Workspace

app = typer.Typer()

_PUBLISH = "Publish this run, or keep it as a trial. [published, until the weekly job has published here]"


@app.command("forecast")
@with_flags("forecast")
def forecast(
    as_of: AsOf = None,
    publish: Annotated[bool | None, option("--publish/--trial", "", _PUBLISH)] = None,
    **fields: Any,
) -> None:
    """Forecast the coming weeks, and what to order.

    Options given here override [forecast] and [inputs] in casp.toml. Defaults are in brackets.
    """
    with run_session("forecast", fields, as_of=as_of, publish=publish) as workspace:
        from flows.forecast import forecast_flow

        forecast_flow(workspace, as_of=as_of, publish=publish, **fields)


@app.command("publish")
def publish(run: Annotated[str, typer.Argument(help="A run id from `casp status`, or either end of one.")]) -> None:
    """Put a stored run, such as a trial, in the place of the published one."""
    from tasks.warehouse.published import publish_run

    say(f"Published run {publish_run(Workspace(Path.cwd()), run).run_id}.")
