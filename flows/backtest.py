"""The backtest: the forecast run at past dates, and scored."""

from datetime import date
from typing import Any

from flows.fields import with_form
from flows.outline import replay
from tasks.backtest import report_backtest, score_backtest, show_backtest
from tasks.prefect_server.flow import casp_flow
from tasks.publish import Outcome
from tasks.runs.request import check_request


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
    request = check_request(workspace, "backtest", fields, options, as_of=as_of, backtest_weeks=weeks)
    return replay(request, score_backtest, report_backtest, show_backtest)
