"""The steps that only the scheduled jobs have."""

from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from prefect import State, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.states import Completed

from casp.errors import InputError
from tasks.loading.quality import feed_problems, quality_summary
from tasks.prefect_server.notify import DEGRADED
from tasks.report import publish_table_artifact
from tasks.terminal.console import complain, say
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings


@task(name="find the run's date", cache_policy=NO_CACHE)
def date_of_run(workspace: Workspace) -> date:
    """The day that the run was scheduled for, in its schedule's zone, however late it starts."""
    context = FlowRunContext.get()
    assert context
    assert context.flow_run
    run = context.flow_run
    assert run.expected_start_time
    with get_client(sync_client=True) as client:
        schedules = client.read_deployment_schedules(run.deployment_id) if run.deployment_id else []
    own = [schedule for schedule in schedules if run.created_by and schedule.id == run.created_by.id]
    if own or schedules:
        zone: str | None = getattr((own or schedules)[0].schedule, "timezone", None) or "UTC"
    else:
        zone = read_settings(workspace).schedule.timezone
    return run.expected_start_time.astimezone(ZoneInfo(zone) if zone else None).date()


@task(name="check the feed", cache_policy=NO_CACHE)
def check_feed(workspace: Workspace, day: date, *, force: bool) -> None:
    """Stop the run if the feed looks truncated or stale, unless that is overruled."""
    problems = " ".join(feed_problems(workspace, day))
    if not problems:
        say(f"Forecasting as of {day}.")
    elif force:
        complain(f"Warning: {problems} Publishing all the same, as asked.")
    else:
        publish_table_artifact("data-quality", quality_summary(workspace), problems)
        raise InputError(
            f"{problems} No forecast was published. To overrule this, run the weekly deployment with `force` "
            "switched on, or `casp weekly --force`. The limits are under [source] in casp.toml."
        )


def conclude(forecast: Any, drift: str | None) -> Any:
    """The forecast's outcome, or its Degraded state; drift degrades the run too."""
    if drift is None:
        return forecast
    if isinstance(forecast, State):
        return Completed(name=DEGRADED, message=f"{forecast.message}\n{drift}", data=forecast.data)
    return Completed(name=DEGRADED, message=drift, data=forecast)
