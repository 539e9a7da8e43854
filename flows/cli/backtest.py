"""The two backtests, and `casp compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flows.cli.run_options import AsOf, Weeks, run_session, with_flags
from tasks.workspace import Workspace

app = typer.Typer()


@app.command("backtest")
@with_flags("backtest")
def backtest(weeks: Weeks = 26, as_of: AsOf = None, **fields: Any) -> None:
    """Run the forecast at past dates and score it.

    Unless methods are named, it sets casp against a moving average, last year and the rules of the CASP slides. If it
    is interrupted, the same command carries on from where it stopped. Options given here override casp.toml. Defaults
    are in brackets.
    """
    with run_session("backtest", fields, as_of=as_of, backtest_weeks=weeks) as workspace:
        from flows.backtest import backtest_flow

        backtest_flow(workspace, weeks, as_of=as_of, **fields)


@app.command("inventory-backtest")
@with_flags("inventory")
def inventory_backtest(weeks: Weeks = 26, as_of: AsOf = None, **fields: Any) -> None:
    """Replay past weeks with stock, to see what the orders save.

    It gives cost, lost sales, fill rate, stock and waste, beside those of a moving average with weeks of cover.
    Options given here override casp.toml. Defaults are in brackets.
    """
    with run_session("inventory", fields, as_of=as_of, backtest_weeks=weeks) as workspace:
        from flows.inventory import inventory_backtest_flow

        inventory_backtest_flow(workspace, weeks, as_of=as_of, **fields)


@app.command("compare")
def compare(
    first: Annotated[str, typer.Argument(help="A run id from `casp status`, or either end of one.")],
    second: Annotated[str | None, typer.Argument(help="Another run of the same kind.")] = None,
) -> None:
    """Compare two stored runs, or one with the published run of its kind."""
    from tasks.terminal.compare import compare_runs

    compare_runs(Workspace(Path.cwd()), first, second)
