"""The steps that only the scheduled jobs have."""

from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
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

DRIFTS_NAMED = 5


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


@task(name="flag drift", cache_policy=NO_CACHE)
def flag_drift(scores: pl.DataFrame) -> str | None:
    """Show the scores of earlier forecasts in the UI, and warn of those that drift.

    Returns the warning if all products together drift. Among many products, a few stray in any week.
    """
    if scores.is_empty():
        say("No earlier forecast has sales to be scored against yet.")
        return None
    scores = scores.sort(~pl.col("drifting"), pl.col("product").is_not_null(), maintain_order=True)
    is_general = scores.filter("drifting")["product"].has_nulls()
    first = ["product", "level", "drifting", "coverage", "quantile", "bias"]
    scores = scores.select(*first, pl.exclude(first)).with_columns(pl.col("product").fill_null("all products"))
    publish_table_artifact(
        "published-forecast-scores", scores, "Earlier forecasts against the sales that have arrived."
    )
    drifting = scores.filter("drifting")
    if drifting.is_empty():
        say("Earlier forecasts show no drift in coverage or bias.")
        return None
    lines = [
        f"  {row['product']}, {row['level']} level, horizon {row['horizon']}: the {row['quantile']:g} quantile "
        f"covered {row['coverage']:.0%}, bias {'unknown' if row['bias'] is None else format(row['bias'], '+.0%')}"
        for row in drifting.head(DRIFTS_NAMED).iter_rows(named=True)
    ]
    summary = "\n".join([f"Earlier forecasts are drifting in {drifting.height} of {scores.height} scores:", *lines])
    complain(f"Warning: {summary}")
    return summary if is_general else None


def conclude(forecast: Any, drift: str | None) -> Any:
    """The forecast's outcome, or its Degraded state; drift degrades the run too."""
    if drift is None:
        return forecast
    if isinstance(forecast, State):
        return Completed(name=DEGRADED, message=f"{forecast.message}\n{drift}", data=forecast.data)
    return Completed(name=DEGRADED, message=drift, data=forecast)
