"""`casp load`, and the commands that look at loads or take one back."""

from pathlib import Path
from typing import Annotated, Any, Literal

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


def _option(help: str, metavar: str | None = None, flag: str | None = None) -> Any:
    return Option(*filter(None, [flag]), help=help, metavar=metavar)


@app.command("load")
def load(
    sales: Annotated[Texts, Argument(help="CSV, TSV, Parquet or Excel files, folders or globs.")] = None,
    stores: Annotated[Text, _option("Places each store in its chain and other levels.", "FILE")] = None,
    products: Annotated[Text, _option("Names, categories, suppliers, costs, life cycles, terms.", "FILE")] = None,
    join: Annotated[Texts, _option("Stock flags or drivers in a file of their own.", "[COLUMN=]FILE")] = None,
    database: Annotated[Text, _option("A database to pull from, without its password.", "URI")] = None,
    query: Annotated[Text, _option("The query that returns its sales.", "SQL")] = None,
    sheet: Annotated[Text, _option("Read only this sheet of a workbook.", "NAME")] = None,
    drivers: Annotated[Texts, _option("Columns that explain sales: price,deal.", "NAMES")] = None,
    driver_kinds: Annotated[Texts, _option("price, flag, amount or words.", "DRIVER=KIND", "--driver-kind")] = None,
    roll_up: Annotated[Texts, _option("Days to weeks: price, mean, sum or max.", "DRIVER=RULE")] = None,
    columns: Annotated[Texts, _option("Your name for one: week=WEEK_END_DATE.", "OURS=YOURS", "--column")] = None,
    constants: Annotated[Texts, _option("One that is absent: store=Main.", "COLUMN=VALUE", "--constant")] = None,
    ignored_columns: Annotated[Texts, _option("One not to read, whatever its name.", "NAME", "--ignore-column")] = None,
    levels: Annotated[Texts, _option("Levels in the stores file; chain by default.", "NAMES")] = None,
    grain: Annotated[Literal["weekly", "daily"] | None, _option("Usually seen from the dates.")] = None,
    week_start: Annotated[Text, _option("Weeks start, and are dated, on this weekday.", "DAY")] = None,
    week_end: Annotated[Text, _option("Weeks end, and are dated, on this weekday.", "DAY")] = None,
    fiscal_year: Annotated[
        Text, _option("When week 1 starts: '2024=Sunday nearest 1 Feb 2024', or iso.", "RULE")
    ] = None,
    timezone: Annotated[Text, _option("The shops' zone, for times stored in UTC: Europe/Berlin.", "ZONE")] = None,
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, _option("How to read 01/02/2024.")] = None,
    decimal: Annotated[Literal["point", "comma"] | None, _option("The decimal mark.")] = None,
    encoding: Annotated[Text, _option("If not UTF-8 or Windows-1252.", "NAME")] = None,
    overlap: Annotated[
        Literal["add", "replace", "keep"] | None,
        _option("Add to another source's figures, replace them, or keep later corrections."),
    ] = None,
    look_alikes: Annotated[Literal["same", "different"] | None, _option("Whether store 1 is store 001.")] = None,
    subtotals: Annotated[Texts, _option("A store or product that is the sum of others.", "ID", "--subtotal")] = None,
    not_subtotals: Annotated[Texts, _option("One that only looks so.", "ID", "--not-subtotal")] = None,
) -> None:
    """Validate sales and add them to the warehouse.

    Sales have the columns week, store, product and units, then any drivers; rows may be weeks, days or till
    transactions. With no files, casp pulls the incoming folder and the sources in casp.toml.
    What it is told about columns, drivers and levels is remembered.
    """
    given = dict(locals())
    given |= {name: _names(given[name]) for name in ("drivers", "driver_kinds", "roll_up", "levels")}
    # Before the flow starts, since Prefect stores its parameters.
    for text in (database, *(sales or ())):
        refuse_password(text or "")
    workspace = Workspace(Path.cwd())
    with prefect_session(workspace):
        from flows.load import load_flow

        load_flow(str(workspace.root), **given)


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
        int | None,
        Argument(metavar="[LOAD]", min=1, max=2**31 - 1, help="From casp loads; by default all of the latest command."),
    ] = None,
) -> None:
    """Take the latest command or one load back, and restore the figures that it replaced."""
    from tasks.loading.undo import undo_load

    say(undo_load(Workspace(Path.cwd()), load_id))
