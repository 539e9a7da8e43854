"""The backtest: the forecast run at past dates, and scored."""

from datetime import date
from typing import Any, cast

from flows.fields import with_form
from flows.forecast import run_model
from tasks.backtest import report_backtest, score_backtest, show_backtest
from tasks.prefect_server.flow import casp_flow
from tasks.publish import Outcome, finish, publish_parquet, store_results, write_outputs
from tasks.runs.request import check_request
from tasks.runs.work import open_work


@casp_flow("backtest")
@with_form("backtest")
def backtest_flow(
    workspace: str = ".",
    weeks: int = 26,
    as_of: date | None = None,
    *,
    options: dict[str, Any] | None = None,
    **fields: Any,
) -> Outcome:
    """Forecast the latest weeks from the sales before each, and score it. What is left empty comes from casp.toml.

    Args:
        workspace: The folder with the warehouse. Other paths are relative to it.
        weeks: How many of the latest weeks to forecast and score.
        as_of: Use only the weeks dated on or before this day.
        options: For programs: settings of [forecast] in casp.toml, such as overrides.
    """
    with open_work(check_request(workspace, "backtest", fields, options, as_of=as_of, backtest_weeks=weeks)) as work:
        run_model(work)
        score_backtest(work)
        stored = store_results(work)
        publish_parquet(work)
        report_backtest(work, stored.run)
        write_outputs(work)
        show_backtest(work)
        return cast(Outcome, finish(work, stored))
