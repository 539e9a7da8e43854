"""The monthly backtest."""

from datetime import date
from pathlib import Path

from flows.backtest import backtest_flow
from tasks.prefect_server.flow import casp_flow
from tasks.publish import Outcome
from tasks.weekly import date_of_run
from tasks.workspace import Workspace


@casp_flow("monthly-backtest")
def monthly_backtest_flow(workspace: str = ".", run_date: date | None = None, weeks: int = 26) -> Outcome:
    """Backtest the weeks up to the run's date, with the options of casp.toml.

    Args:
        workspace: The folder with the warehouse and casp.toml.
        run_date: Use only the weeks dated on or before this day. By default, the day the run was scheduled for.
        weeks: How many weeks to forecast and score.
    """
    day = run_date or date_of_run(Workspace(Path(workspace).expanduser().resolve()))
    return backtest_flow.fn(workspace, weeks=weeks, as_of=day)
