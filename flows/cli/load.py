"""`casp load`, and the commands that look at loads or take one back."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from flows.cli.session import prefect_session
from tasks.sources.passwords import refuse_password
from tasks.terminal.console import say, show_table
from tasks.workspace import Workspace

app = typer.Typer()
Text = str | None
Texts = list[str] | None


def _names(lists: Texts) -> Texts:
    """`a,b` and repeated options both make a list; an empty text makes an empty one."""
    return [name.strip() for text in lists for name in text.split(",") if name.strip()] if lists else None


@app.command("load")
def load(
    sales: Annotated[Texts, Argument(help="CSV, TSV, Parquet or Excel files, folders or globs.")] = None,
    stores: Annotated[Text, Option(metavar="FILE", help="Places each store in its chain and other levels.")] = None,
    drivers: Annotated[Texts, Option(metavar="NAMES", help="Columns that explain sales: price,deal.")] = None,
    column: Annotated[Texts, Option(metavar="OURS=YOURS", help="Your name for a column: week=WEEK_END_DATE.")] = None,
    levels: Annotated[Texts, Option(metavar="NAMES", help="Levels in the stores file; chain by default.")] = None,
    database: Annotated[Text, Option(metavar="URI", help="A database to pull from, without its password.")] = None,
    query: Annotated[Text, Option(metavar="SQL", help="The query that returns its sales.")] = None,
    grain: Annotated[Literal["weekly", "daily"] | None, Option(help="Usually seen from the dates.")] = None,
    week_start: Annotated[Text, Option(metavar="DAY", help="Weeks start, and are dated, on this weekday.")] = None,
    week_end: Annotated[Text, Option(metavar="DAY", help="Weeks end, and are dated, on this weekday.")] = None,
    roll_up: Annotated[Texts, Option(metavar="DRIVER=RULE", help="Days to weeks: price, mean, sum or max.")] = None,
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Option(help="How to read 01/02/2024.")] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None,
    encoding: Annotated[Text, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
    sheet: Annotated[Text, Option(metavar="NAME", help="Read only this sheet of a workbook.")] = None,
) -> None:
    """Validate sales and add them to the warehouse.

    Sales have the columns week, store, product and units, then any drivers; rows may be weeks, days or till
    transactions. With no files, casp pulls the incoming folder and the sources in casp.toml.
    What it is told about columns, drivers and levels is remembered.
    """
    # Before the flow starts, since Prefect stores its parameters.
    refuse_password(database or "")
    workspace = Workspace(Path.cwd())
    with prefect_session(workspace):
        from flows.load import load_flow

        load_flow(
            str(workspace.root),
            sales=sales,
            stores=stores,
            drivers=_names(drivers),
            columns=column,
            levels=_names(levels),
            database=database,
            query=query,
            grain=grain,
            week_start=week_start,
            week_end=week_end,
            roll_up=_names(roll_up),
            date_order=date_order,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
        )


@app.command("loads")
def loads() -> None:
    """List the loads, and what each changed."""
    from tasks.loading.quality import list_loads

    listed = list_loads(Workspace(Path.cwd()))
    show_table(listed, "Loads") if listed.height else say("Nothing has been loaded here.")


@app.command("quarantine")
def quarantine(
    load_id: Annotated[int | None, Option("--load", min=1, max=2**31 - 1, help="Only this load's rows.")] = None,
    limit: Annotated[int, Option(min=1, help="The most rows to print.")] = 200,
) -> None:
    """List the rows that loads left out, and why."""
    from tasks.loading.quality import list_quarantine

    rows = list_quarantine(Workspace(Path.cwd()), load_id)
    if rows.is_empty():
        say("No rows are in quarantine.")
        return
    show_table(rows.head(limit), "Quarantine, the latest load first")
    if rows.height > limit:
        say(f"... and {rows.height - limit:,} more. Raise --limit to see them.")


@app.command("undo")
def undo(
    load_id: Annotated[
        int | None, Argument(metavar="[LOAD]", min=1, max=2**31 - 1, help="From casp loads; the latest by default.")
    ] = None,
) -> None:
    """Take a load back, and restore the figures that it replaced."""
    from tasks.loading.undo import undo_load

    say(undo_load(Workspace(Path.cwd()), load_id))
