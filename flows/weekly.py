"""The weekly job: pull, validate, forecast, report, and score what was published before."""

from datetime import date
from pathlib import Path
from typing import Any

from flows.forecast import run_forecast
from flows.load import load_flow
from tasks.monitor import flag_drift, judge_adjustments, score_published
from tasks.prefect_server.flow import casp_flow
from tasks.runs.request import check_request
from tasks.runs.work import open_work
from tasks.weekly import check_feed, conclude, date_of_run
from tasks.workspace import Workspace


@casp_flow("weekly")
def weekly_flow(workspace: str = ".", run_date: date | None = None, force: bool = False) -> Any:
    """Pull new sales, check the feed, forecast and report, then score the earlier forecasts.

    Args:
        workspace: The folder with the warehouse and casp.toml.
        run_date: Use only the weeks dated on or before this day. By default, the day the run was scheduled for.
        force: Publish even if the feed looks truncated or stale.
    """
    place = Workspace(Path(workspace).expanduser().resolve())
    day = run_date or date_of_run(place)
    # Called as functions, not subflows, so that all tasks and artifacts are on this run's page.
    load_flow.fn(str(place.root))
    check_feed(place, day, force=force)
    with open_work(check_request(workspace, "forecast", {}, as_of=day, by_weekly_job=True)) as work:
        outcome = run_forecast(work)
        judge_adjustments(work)
        return conclude(outcome, flag_drift(score_published(work)))
