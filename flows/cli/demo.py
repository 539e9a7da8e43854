"""`casp demo`."""

import os
import shlex
from contextlib import redirect_stderr, redirect_stdout
from datetime import date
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
The demo is in {folder}, and all of its data are simulated. The orders for an ERP are in {order_file}.
Open its reports in a browser:
{reports}

Then try:
  cd {quoted}
  {casp} forecast --service-level 0.99 --order-file trial.xlsx
  {casp} explain S0001 Coffee
  {casp} backtest --horizon 4 --method casp --method seasonal-naive
  {casp} status
  {casp} serve

For your own sales, start in an empty folder with `casp load sales.csv --stores stores.csv`."""


@app.command("demo")
def demo(
    folder: Annotated[Path | None, typer.Argument(help="A new or empty folder. [casp-demo]")] = None,
    stores: Annotated[int, option("--stores", "N", "How many stores to simulate. [100]", min=10, max=20_000)] = 100,
) -> None:
    """Simulate a retailer, and go from its sales to orders and backtests."""
    from tasks.simulation.demo import new_folder, write_retailer
    from tasks.simulation.retailer import DRIVERS

    folder = new_folder(folder)
    root = str(folder.resolve())
    with prefect_session(Workspace(Path(root))):
        write_retailer(folder, stores=stores, today=date.today())
        from flows.backtest import backtest_flow
        from flows.forecast import forecast_flow
        from flows.inventory import inventory_backtest_flow
        from flows.load import load_flow
        from flows.weekly import weekly_flow

        tables = "--stores stores.csv --products products.csv"
        say(f"\n1. casp load sales.csv {tables} --drivers {','.join(DRIVERS)} --week-end saturday")
        load_flow(
            root, ["sales.csv"], stores="stores.csv", products="products.csv", drivers=[*DRIVERS], week_end="saturday"
        )
        say(
            "\n2. casp forecast\nThis is last week's forecast, for this week's run to score and to compare itself with."
        )
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            forecast_flow(root)
        say("\n3. casp weekly")
        outcomes = [weekly_flow(root)]
        say("\n4. casp backtest --weeks 13")
        outcomes.append(backtest_flow(root, weeks=13))
        say("\n5. casp inventory-backtest --weeks 13")
        outcomes.append(inventory_backtest_flow(root, weeks=13))
    reports = "\n".join(f"  {folder / outcome.report.relative_to(root)}" for outcome in outcomes)
    # Under `uv run` the command is not on the user's own PATH.
    casp = "uv run casp" if "UV_RUN_RECURSION_DEPTH" in os.environ else "casp"
    order_file, quoted = folder / "published" / "order_file.csv", shlex.quote(str(folder))
    say(NEXT_STEPS.format(casp=casp, folder=folder, quoted=quoted, reports=reports, order_file=order_file))
