"""Commands for a stored forecast's orders. None of them needs a Prefect server."""

from pathlib import Path
from typing import Annotated

import typer

from casp.errors import InputError
from flows.cli.run_options import option
from tasks.terminal.console import say
from tasks.workspace import Workspace

app = typer.Typer()

RunName = Annotated[str, option("--run", "RUN", "A run id or either end of one. [the published forecast]")]


@app.command("held")
def held(run: RunName = "forecast") -> None:
    """List the orders that are held out of the order file, and why."""
    from tasks.terminal.orders import show_held
    from tasks.warehouse import connect
    from tasks.warehouse.order_file import find_forecast, held_lines

    with connect(Workspace(Path.cwd())) as connection:
        found = find_forecast(connection, run)
        lines = held_lines(connection, found)
    if lines.is_empty():
        say(f"No order of run {found.run_id} is held.")
    else:
        show_held(lines, None if found.is_current else found.run_id)


@app.command("release")
def release(
    stores: Annotated[list[str] | None, option("--store", "ID", "A store or depot; repeat it for more.")] = None,
    products: Annotated[list[str] | None, option("--product", "ID", "A product; repeat it for more.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Release every held order.")] = False,
    out: Annotated[str | None, option("--out", "FILE", "Also write just these lines, to send on their own.")] = None,
    run: RunName = "forecast",
) -> None:
    """Let held orders into the order file."""
    from tasks.warehouse.export import write_table
    from tasks.warehouse.order_file import release_lines
    from tasks.warehouse.published import refresh_published
    from tasks.workspace.outputs import ORDER_FILE, check_output

    if everything == bool(stores or products):
        raise InputError("Name the orders to release by --store and --product, or else give --all.")
    workspace = Workspace(Path.cwd())
    path = None if out is None else check_output(workspace, out)
    found, lines = release_lines(workspace, run, stores or [], products or [])
    refresh_published(workspace)
    if path:
        write_table(lines.lazy(), path, ORDER_FILE)
    where = "The published order file now has them too." if found.is_current else "That run is not published."
    released = f"Released {lines.height:,} order{'s' * (lines.height != 1)} of run {found.run_id}. {where}"
    say(released if lines.height else f"No order of run {found.run_id} is held.")


@app.command("explain")
def explain(
    store: Annotated[str, typer.Argument(help="A store, a chain or `total`.")],
    product: Annotated[str, typer.Argument(help="A product's id.")],
    run: RunName = "forecast",
    out: Annotated[Path | None, option("--out", "FILE", "The HTML page to write. [in reports/]")] = None,
) -> None:
    """Draw one store and product's history, forecast and stock, and explain its order."""
    from tasks.runs.reporting import explain_pair

    path = explain_pair(Workspace(Path.cwd()), run, store, product, out)
    say(f"Wrote {path}.")
