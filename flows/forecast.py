"""The forecast: from the warehouse's sales to published forecasts, orders and a report."""

from datetime import date
from typing import Any, cast

from flows.fields import with_form
from flows.outline import run_model
from tasks.executors.threads import in_parallel, meanwhile
from tasks.forecast import draft_report, leave_artifacts, look_back, report_forecast, show_forecast
from tasks.prefect_server.flow import casp_flow
from tasks.publish import Outcome, conclude_run, finish, publish_parquet, store_results, write_outputs
from tasks.runs.request import check_request
from tasks.runs.work import Work, open_work


@casp_flow("forecast")
@with_form("forecast")
def forecast_flow(
    workspace: str = ".",
    as_of: date | None = None,
    publish: bool | None = None,
    *,
    options: dict[str, Any] | None = None,
    **fields: Any,
) -> Outcome:
    """Forecast the coming weeks and what to order. Whatever is left empty comes from casp.toml.

    Args:
        workspace: The folder with the warehouse. Other paths are relative to it.
        as_of: Use only the weeks dated on or before this day.
        publish: Replace the published orders. Once the weekly job has published here, a run without this is a trial.
        options: For programs: settings of [forecast] in casp.toml, such as overrides.
    """
    with open_work(check_request(workspace, "forecast", fields, options, as_of=as_of, publish=publish)) as work:
        return run_forecast(work)


def run_forecast(work: Work) -> Outcome:
    run_model(work)
    beside, run = look_back(work), conclude_run(work)
    with meanwhile(lambda: draft_report(work, run, beside)) as draft:
        stored = store_results(work, run)

        def use_warehouse() -> None:
            publish_parquet(work)
            write_outputs(work)
            leave_artifacts(work, stored.run)

        in_parallel([use_warehouse, lambda: report_forecast(work, stored.run, draft.result)])
    show_forecast(work, stored.run)
    return cast(Outcome, finish(work, stored))
