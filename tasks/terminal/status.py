"""What a workspace holds."""

import polars as pl

from tasks.loading.quality import list_loads, quality_summary
from tasks.terminal.console import say, show_table
from tasks.warehouse import connect
from tasks.warehouse.published import outdated_warning
from tasks.warehouse.runs import Run, current_run, list_runs
from tasks.workspace import Workspace

LATEST_RUNS, LATEST_LOADS = 10, 5


def show_status(workspace: Workspace, *, all_runs: bool = False) -> None:
    if not workspace.warehouse.exists():
        say(f"Nothing has been loaded in {workspace.root}. Run `casp load FILE`, or try `casp demo`.")
        return
    with connect(workspace) as connection:
        runs = list_runs(connection)
    show_table(quality_summary(workspace), "Data")
    if (loads := list_loads(workspace)).height:
        title = f" ({LATEST_LOADS} of {loads.height}; `casp loads` lists them all)" * (loads.height > LATEST_LOADS)
        show_table(loads.tail(LATEST_LOADS).reverse(), f"Loads, newest first{title}")
    if not runs:
        say("No runs yet. Try `casp forecast`.")
        return
    shown = runs if all_runs else runs[:LATEST_RUNS]
    title = "Runs, newest first" + (f" ({LATEST_RUNS} of {len(runs)}; --all lists them all)" if shown != runs else "")
    show_table(pl.DataFrame(map(_describe, shown)), title)
    if current := current_run(runs, "forecast"):
        say(f"The published forecast's report is {current.report(workspace).relative_to(workspace.root)}.")
    if warning := outdated_warning(runs):
        say(f"Warning: {warning}")


def _describe(run: Run) -> dict[str, object]:
    marks = {
        "published": run.is_current,
        "trial": run.published_at is None,
        "weekly job": run.by_weekly_job,
        "from an undone load": run.is_outdated,
        f"{run.fallback_products} on fallback": run.fallback_products,
    }
    return {
        "run (UTC)": run.run_id,
        "kind": run.kind,
        "sales up to": run.origin,
        "products": run.products,
        "methods": ", ".join(run.settings["methods"]),
        "state": ", ".join(mark for mark, applies in marks.items() if applies),
    }
