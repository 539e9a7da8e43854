"""`casp backtest` and `casp compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flows.cli.run_options import AsOf, Eta, Orders, Out, Weights, option, run_session, with_model_options
from tasks.workspace import Workspace

app = typer.Typer()


@app.command("backtest")
@with_model_options
def backtest(
    options: dict[str, Any],
    weeks: Annotated[int, option("--weeks", "N", "How many of the latest weeks to forecast and score. [26]")] = 26,
    out: Out = None,
    orders: Orders = None,
    as_of: AsOf = None,
    own: Annotated[str | None, option("--own", "FILE", "Your own system's past forecasts, to score too.")] = None,
    known_drivers: Annotated[
        bool | None,
        option("--known-drivers/--unknown-drivers", "", "Whether the drivers of the weeks forecast are known. [known]"),
    ] = None,
    eta: Eta = None,
    weights: Weights = None,
) -> None:
    """Run the forecast at past dates and score it.

    Unless methods are named, it compares casp, casp-step1, naive-factor and unshrunk. If it is interrupted, the same
    command carries on from where it stopped. Options given here override casp.toml. Defaults are in brackets.
    """
    if known_drivers is not None:
        options["known_drivers"] = known_drivers
    inputs = {"own_forecasts": own, "eta": eta, "weights": weights}
    outputs = {"forecasts": out, "orders": orders}
    with run_session(options=options, inputs=inputs, outputs=outputs, as_of=as_of, backtest_weeks=weeks) as workspace:
        from flows.backtest import backtest_flow

        backtest_flow(
            workspace, weeks, as_of=as_of, own=own, eta=eta, weights=weights, out=out, orders=orders, options=options
        )


@app.command("compare")
def compare(
    first: Annotated[str, typer.Argument(help="A run id from `casp status`, or either end of one.")],
    second: Annotated[str, typer.Argument(help="Another run of the same kind.")],
) -> None:
    """Compare two stored backtests, or two stored forecasts."""
    from tasks.terminal.compare import compare_runs

    compare_runs(Workspace(Path.cwd()), first, second)
