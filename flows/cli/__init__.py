"""The `casp` command. Its modules import nothing heavy until one of their commands runs."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from flows.cli import backtest, demo, forecast, load, orders, reproduce, serve, warehouse
from tasks.runs.tuning import tune_process
from tasks.terminal.failures import one_message_on_failure

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _commands in (demo, load, forecast, orders, backtest, serve, warehouse, reproduce):
    app.add_typer(_commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"casp {version('casp-forecast')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Weekly demand forecasts and orders for every store and chain.

    The current folder is the workspace. Start with `casp demo`.
    """


def main() -> None:
    # Prefect's import makes many objects and no garbage. Searching them, on the way in and on the way out,
    # would take a quarter of a short command's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    tune_process(may_pull=not {"load", "weekly"}.isdisjoint(sys.argv))
    with one_message_on_failure():
        app()
