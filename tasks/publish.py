"""The last steps of a run: store it, publish it and write the files that were asked for."""

from dataclasses import dataclass
from datetime import UTC
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import Any

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from tasks.prefect_server.notify import DEGRADED
from tasks.report import RunInfo
from tasks.runs.request import Request
from tasks.runs.results import Results
from tasks.terminal.console import complain, say
from tasks.warehouse.export import write_table
from tasks.warehouse.published import published_folder, refresh_published
from tasks.warehouse.runs import TABLES, Kind, Run, prune_runs, store_run
from tasks.warehouse.snapshot import Snapshot

FALLBACKS_NAMED = 5


@dataclass(frozen=True)
class Outcome:
    """What a flow returns. `degraded` lists the products that got a fallback forecast."""

    run_id: str
    degraded: list[str]
    report: Path


@task(name="store in the warehouse", cache_policy=NO_CACHE)
def store_results(request: Request, snapshot: Snapshot, results: Results) -> Run:
    """Add the results and their settings under a new run id, in one short transaction."""
    kind: Kind = "backtest" if request.backtest_weeks else "forecast"
    results.save_whole("notes", results.scan("notes").unique(maintain_order=True))
    run = Run(
        run_id=f"{request.started:%Y%m%d-%H%M%S}-{token_hex(2)}",
        kind=kind,
        created_at=request.started,
        origin=snapshot.last_week,
        products=results.scan("models").select(pl.n_unique("product")).collect().item(),
        fallback_products=_fallbacks(results).height,
        data_version=snapshot.version,
        settings=_settings(request, snapshot),
    )
    return store_run(request.workspace, run, {table: results.files(table) for table in TABLES[kind]})


@task(name="publish Parquet", cache_policy=NO_CACHE)
def publish_parquet(request: Request) -> None:
    """Refresh the published folder, and prune old runs if casp.toml sets keep_runs."""
    refresh_published(request.workspace)
    if request.settings.keep_runs:
        prune_runs(request.workspace, request.settings.keep_runs)


@task(name="write output files", cache_policy=NO_CACHE)
def write_outputs(request: Request, results: Results) -> None:
    """Write the forecasts and the orders to the files that were asked for."""
    for table, path in request.outputs.items():
        write_table(results.scan(table), path, table)


def run_info(run: Run) -> RunInfo:
    return RunInfo(run.run_id, run.created_at.replace(tzinfo=UTC), run.settings)


def finish(request: Request, run: Run, results: Results) -> Any:
    """Tell the user what was assumed and written. Returns the `Outcome`, in a Degraded state if it is one."""
    for note in results.scan("notes").collect()["note"]:
        say(f"Note: {note}")
    fallbacks = _fallbacks(results)
    trouble = f"{fallbacks.height} of {run.products} products got a fallback forecast"
    if fallbacks.height:
        reasons = [f"  {product}: {message}" for product, message in fallbacks.head(FALLBACKS_NAMED).iter_rows()]
        complain("\n".join([f"Warning: {trouble}, with the status 'fallback' in every table.", *reasons]))
    workspace = request.workspace
    written = {"report": run.report(workspace), **request.outputs}
    if run.is_current:
        written["published"] = published_folder(workspace, run.kind)
    say(f"\nStored as run {run.run_id}.")
    for name, path in written.items():
        say(f"  {name:<10} {path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}")
    if not run.is_current:
        say(f"The published {run.kind} is newer than this one, so it stays in place.")
    outcome = Outcome(run.run_id, fallbacks["product"].to_list(), run.report(workspace))
    if outcome.degraded:
        message = f"{trouble}: {', '.join(outcome.degraded[:FALLBACKS_NAMED])}"
        return Completed(name=DEGRADED, message=message, data=outcome)
    return outcome


def _fallbacks(results: Results) -> pl.DataFrame:
    failed = results.scan("models").filter(status="fallback").select("product", "message")
    return failed.unique("product", keep="first", maintain_order=True).collect()


def _settings(request: Request, snapshot: Snapshot) -> dict[str, Any]:
    return request.options.model_dump(mode="json") | {
        "as_of": request.as_of and request.as_of.isoformat(),
        "weeks": request.backtest_weeks,
        "drivers": list(snapshot.drivers),
        "levels": list(snapshot.levels),
        "inputs": {kind: str(path) for kind, path in request.inputs.items()},
        "casp_version": version("casp-forecast"),
    }
