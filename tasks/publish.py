"""The last steps of a run: store it, publish it and write the files that were asked for."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from casp.ordering.order_file import order_file
from tasks.loading import feed_problems
from tasks.prefect_server.notify import DEGRADED
from tasks.runs.publishing import reason_to_withhold
from tasks.runs.work import Work
from tasks.terminal.console import complain, say
from tasks.terminal.orders import held_summary
from tasks.warehouse import connect
from tasks.warehouse.export import write_table
from tasks.warehouse.published import published_folder, refresh_published
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import Run, add_run, current_run, list_runs, mark_published, prune_runs
from tasks.workspace.outputs import ORDER_FILE

FALLBACKS_NAMED = 5


@dataclass(frozen=True)
class Outcome:
    """What a flow returns. `degraded` lists the products that got a fallback forecast."""

    run_id: str
    degraded: list[str]
    report: Path
    published: bool


@dataclass(frozen=True)
class Stored:
    run: Run
    withheld_because: str | None


def conclude_run(work: Work) -> Run:
    """The record of a run whose results are complete, under a new id."""
    request, snapshot, results = work.request, work.snapshot(), work.results()
    results.save_whole("notes", results.scan("notes").unique(maintain_order=True))
    return Run(
        run_id=f"{request.started:%Y%m%d-%H%M%S}-{token_hex(2)}",
        kind=request.kind,
        created_at=request.started,
        origin=snapshot.last_week,
        products=results.products(),
        fallback_products=results.fallbacks().height,
        data_version=snapshot.version,
        settings=_settings(work),
        sales_read_at=work.gathering.sales_read_at,
        by_weekly_job=request.by_weekly_job,
    )


@task(name="store in the warehouse", cache_policy=NO_CACHE)
def store_results(work: Work, run: Run) -> Stored:
    """Add the results and their settings, in one short transaction."""
    request, results = work.request, work.results()
    is_whole = not request.by_weekly_job or _live_feed_is_whole(work)
    with connect(request.workspace, write=True) as connection:
        reason = reason_to_withhold(run, list_runs(connection), asked=request.publish, live_feed_is_whole=is_whole)
        add_run(connection, run, {table: results.files(table) for table in TABLES[run.kind]})
        return Stored(run if reason else mark_published(connection, run), reason)


def _live_feed_is_whole(work: Work) -> bool:
    workspace = work.request.workspace
    with connect(workspace) as connection:
        live = current_run(list_runs(connection), "forecast")
    if live is None or live.origin <= work.snapshot().last_week:
        return True
    return live.origin <= live.created_at.date() and not feed_problems(workspace, live.origin)


@task(name="publish Parquet", cache_policy=NO_CACHE)
def publish_parquet(work: Work) -> None:
    """Refresh the published folder."""
    refresh_published(work.request.workspace)


@task(name="write output files", cache_policy=NO_CACHE)
def write_outputs(work: Work) -> None:
    """Write the tables that were asked for to their files."""
    for table, path in work.request.outputs.items():
        rows = order_file(work.order_lines()).lazy() if table == ORDER_FILE else work.results().scan(table)
        write_table(rows, path, table)


def finish(work: Work, stored: Stored) -> Any:
    """Prune, and say what was assumed and written. Returns the `Outcome`, in a Degraded state if someone must act."""
    request, results, run = work.request, work.results(), stored.run
    workspace = request.workspace
    if request.settings.keep_runs:
        prune_runs(workspace, request.settings.keep_runs)
    troubles = []
    for note in results.scan("notes").collect()["note"]:
        if note.startswith("No order quantities"):
            troubles.append(note)
            complain(f"Warning: {note}")
        else:
            say(f"Note: {note}")
    if held := work.order_lines()["held"].count():
        troubles.append(f"{held_summary(held)} The report and `casp held` list them.")
    troubles = troubles if run.is_current else []  # Nobody is waiting for a trial's orders.
    fallbacks = results.fallbacks()
    if fallbacks.height:
        trouble = f"{fallbacks.height} of {run.products} products got a fallback forecast"
        reasons = [f"  {product}: {message}" for product, message in fallbacks.head(FALLBACKS_NAMED).iter_rows()]
        complain("\n".join([f"Warning: {trouble}, with the status 'fallback' in every table.", *reasons]))
        troubles.append(f"{trouble}: {', '.join(fallbacks['product'].head(FALLBACKS_NAMED))}")
    written = {"report": run.report(workspace), **request.outputs}
    if run.is_current:
        written["published"] = published_folder(workspace, run.kind)
    say(f"\nStored as run {run.run_id}.")
    for name, path in written.items():
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        say(f"  {name.replace('_', ' '):<10} {shown}")
    if stored.withheld_because:
        say(f"It is a trial, not published, as {stored.withheld_because}. `casp publish {run.run_id}` publishes it.")
    outcome = Outcome(run.run_id, fallbacks["product"].to_list(), run.report(workspace), run.is_current)
    return Completed(name=DEGRADED, message="\n".join(troubles), data=outcome) if troubles else outcome


def _settings(work: Work) -> dict[str, Any]:
    request, snapshot = work.request, work.snapshot()
    return work.options().model_dump(mode="json") | {
        "as_of": request.as_of and request.as_of.isoformat(),
        "weeks": request.backtest_weeks,
        "drivers": list(snapshot.drivers),
        "levels": list(snapshot.levels),
        "inputs": {kind: str(path) for kind, path in request.inputs.items()},
        "casp_version": version("casp-forecast"),
    }
