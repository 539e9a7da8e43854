"""The steps that only a forecast has: its report and its summary."""

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from tasks.loading import quality_summary
from tasks.publish import run_info
from tasks.report import publish_forecast_artifacts, write_forecast_report
from tasks.runs.request import Request
from tasks.runs.results import Results
from tasks.terminal.console import say, show_table
from tasks.warehouse import connect
from tasks.warehouse.runs import Run, list_runs, scan_table
from tasks.warehouse.snapshot import Snapshot
from tasks.workspace.files import scratch

ROWS_SHOWN = 10
QUANTILES_SHOWN = 5


@task(name="write report and artifacts", cache_policy=NO_CACHE)
def report_forecast(request: Request, run: Run, results: Results, snapshot: Snapshot) -> None:
    """Write the HTML report, and leave the orders, the spikes and the data's quality in the UI."""
    workspace, tables = request.workspace, results.tables()
    with scratch(workspace) as folder:
        with connect(workspace) as connection:
            previous = _previous(list_runs(connection), run)
            orders = None if previous is None else scan_table(connection, previous, "orders", folder)
        write_forecast_report(run.report(workspace), run_info(run), tables, orders, snapshot.stores)
    publish_forecast_artifacts(run_info(run), tables, quality_summary(workspace))


def _previous(runs: list[Run], run: Run) -> Run | None:
    """The forecast of the latest earlier week, by preference one that was published."""
    earlier = [other for other in runs if other.kind == "forecast" and other.origin < run.origin]
    return max(earlier, key=lambda other: (other.origin, bool(other.published_at), other.created_at), default=None)


def show_forecast(request: Request, results: Results) -> None:
    """A short table: the largest products, for all stores together."""
    key = ["product", "method"]
    orders, options = results.scan("orders"), request.options
    table = orders.filter(level="total").join(results.scan("models").select(*key, "k"), key, "left")
    shown = [pl.col("k").alias("K"), pl.col("mean").alias("expected")]
    if options.lead_time == 1:
        totals = results.scan("forecasts").filter(level="total", horizon=1)
        for quantile in options.quantiles[:QUANTILES_SHOWN]:
            column = pl.col("forecast").alias(f"q{quantile}")
            table = table.join(totals.filter(quantile=quantile).select(*key, column), key, "left")
            shown.append(pl.col(f"q{quantile}"))
    shown += [pl.col("service_level").alias("service level"), pl.col("order_up_to").alias("order up to")]
    if "stock" in request.inputs:
        ordered = orders.filter(level="store").group_by(key).agg(ordered=pl.col("order_units").sum())
        table = table.join(ordered, key, "left")
        shown.append(pl.col("ordered").alias("stores' orders"))
    rows = table.sort(pl.col("mean").max().over("product"), *key, descending=[True, False, False]).collect()
    if rows.is_empty():
        say("No store is still selling any product, so there is nothing to order.")
        return
    weeks = "the week" if options.lead_time == 1 else f"the {options.lead_time} weeks up to the one"
    title = f"All stores together, in {weeks} dated {rows['week'][0]}"
    if rows.height > ROWS_SHOWN:
        title += f" (the largest of {rows['product'].n_unique():,} products)"
    show_table(rows.head(ROWS_SHOWN).select(*key[: 1 + (len(options.methods) > 1)], *shown), title)
