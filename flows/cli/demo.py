"""`casp demo`."""

import os
import shlex
from contextlib import redirect_stdout
from datetime import date, timedelta
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.run_options import option
from flows.cli.session import prefect_session
from tasks.terminal.console import say
from tasks.workspace import Workspace

app = typer.Typer()

NEXT_STEPS = """
The demo is in {folder}, and all of its data are simulated. Open its reports in a browser:
  {forecast}
  {backtest}

Then try:
  cd {quoted}
  {casp} forecast --plan plan.csv --stock stock.csv --lead-time 2 --orders orders.xlsx
  {casp} backtest --horizon 4 --method casp --method seasonal-naive
  {casp} status
  {casp} serve

For your own sales, start in an empty folder with `casp load sales.csv --stores stores.csv`."""


@app.command("demo")
def demo(
    folder: Annotated[Path | None, typer.Argument(help="A new or empty folder. [casp-demo]")] = None,
    stores: Annotated[int, option("--stores", "N", "How many stores to simulate. [1200]", min=10, max=20_000)] = 1200,
) -> None:
    """Simulate a retailer, then load, forecast and backtest it."""
    from tasks.simulation.demo import new_folder, write_retailer
    from tasks.simulation.retailer import DRIVERS

    folder = new_folder(folder)
    root = folder.resolve()
    week_before = write_retailer(folder, stores=stores, today=date.today()) - timedelta(weeks=1)
    with prefect_session(Workspace(root)):
        from flows.backtest import backtest_flow
        from flows.forecast import forecast_flow
        from flows.load import load_flow

        say("\n1. casp load sales.csv --stores stores.csv --drivers " + ",".join(DRIVERS))
        load_flow(str(root), sales=["sales.csv"], stores="stores.csv", drivers=list(DRIVERS))
        say(f"\n2. casp forecast --as-of {week_before} --plan plan.csv")
        say("Forecasting last week too, so that this week's report can show what changed.")
        with redirect_stdout(StringIO()):
            forecast_flow(str(root), as_of=week_before, plan="plan.csv")
        say("\n3. casp forecast --horizon 4 --plan plan.csv --out forecast.csv")
        forecast = forecast_flow(str(root), horizon=4, plan="plan.csv", out="forecast.csv")
        say("\n4. casp backtest")
        backtest = backtest_flow(str(root))
    reports = {"forecast": forecast.report, "backtest": backtest.report}
    links = {kind: folder / path.relative_to(root) for kind, path in reports.items()}
    # Under `uv run` the command is not on the user's own PATH.
    casp = "uv run casp" if "UV_RUN_RECURSION_DEPTH" in os.environ else "casp"
    say(NEXT_STEPS.format(casp=casp, folder=folder, quoted=shlex.quote(str(folder)), **links))
