"""Commands that look after the warehouse. None of them needs a Prefect server."""

from pathlib import Path
from typing import Annotated

import typer

from flows.cli.run_options import option
from tasks.terminal.console import say
from tasks.workspace import Workspace

app = typer.Typer()


@app.command("status")
def status(all_runs: Annotated[bool, typer.Option("--all", help="List every run, not the last ten.")] = False) -> None:
    """Show the data range, loads, quarantine and runs."""
    from tasks.terminal.status import show_status

    show_status(Workspace(Path.cwd()), all_runs=all_runs)


@app.command("export")
def export(
    out: Annotated[str, option("--out", "FILE", "A .csv, .parquet or .xlsx file.")],
    run: Annotated[
        str, typer.Argument(help="A run id or either end of one, or a kind of run, such as `backtest`.")
    ] = "forecast",
    table: Annotated[str | None, option("--table", "NAME", "Another table, such as orders or order_file.")] = None,
) -> None:
    """Write a stored run as CSV, Parquet or Excel."""
    from tasks.warehouse.export import export_run

    export_run(Workspace(Path.cwd()), run, table, out)


@app.command("prune")
def prune(keep: Annotated[int, option("--keep", "N", "How many runs of each kind to keep.", min=1)]) -> None:
    """Delete old runs and their reports.

    Sales, and the published runs, are never deleted.
    """
    from tasks.runs.checkpoints import remove_checkpoints
    from tasks.warehouse.runs import prune_runs

    workspace = Workspace(Path.cwd())
    deleted = prune_runs(workspace, keep)
    remove_checkpoints(workspace)
    say(f"Deleted {len(deleted)} run{'' if len(deleted) == 1 else 's'}.")


@app.command("backup")
def backup(file: Annotated[Path, typer.Argument(help="A new file, such as backups/monday.duckdb.")]) -> None:
    """Copy the warehouse safely, even while it is in use."""
    from tasks.warehouse.backup import back_up

    back_up(Workspace(Path.cwd()), file.expanduser().resolve())
    say(f"Wrote {file}.")


@app.command("restore")
def restore(file: Annotated[Path, typer.Argument(help="A file that `casp backup` wrote.")]) -> None:
    """Put a backup in place of the warehouse."""
    from tasks.warehouse.backup import restore

    replaced = restore(Workspace(Path.cwd()), file.expanduser().resolve())
    say(f"Restored {file}." + (f" The warehouse that it replaced is kept as {replaced.name}." if replaced else ""))
