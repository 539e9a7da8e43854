"""The steps that only a forecast has: its report and its summary."""

from collections.abc import Callable

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from tasks.loading import quality_summary
from tasks.report import Background, Draft, draft_forecast_report, publish_forecast_artifacts
from tasks.report.formats import percent
from tasks.runs.reporting import background, run_info
from tasks.runs.work import Work
from tasks.terminal.compare import compare_runs
from tasks.terminal.console import say, show_table
from tasks.terminal.orders import show_order_lines
from tasks.warehouse import connect
from tasks.warehouse.runs import Run, current_run, list_runs, scan_table

ROWS_SHOWN = 10
QUANTILES_SHOWN = 5


@task(name="look back at earlier runs", cache_policy=NO_CACHE)
def look_back(work: Work) -> Background:
    """What the report shows beside this run: the previous orders, and last week's forecast with what sold."""
    previous, last_week = None, None
    if earlier := work.published_before():
        with connect(work.request.workspace) as connection:
            previous = scan_table(connection, earlier[-1], "orders", work.folder, earlier[-1].method)
    if (published := work.earlier("published_with_actuals")) is not None:
        of_week = published.filter(level="store", horizon=1, week=work.snapshot().last_week)
        last_week = of_week.unique(["product", "unit"]).select("product", "unit", "week", "mean", "actual")
    return background(work.snapshot(), previous_orders=previous, last_week=last_week)


def draft_report(work: Work, run: Run, beside: Background) -> Draft:
    return draft_forecast_report(run_info(run), work.results().tables(), beside)


@task(name="write report", cache_policy=NO_CACHE)
def report_forecast(work: Work, run: Run, draft: Callable[[], Draft]) -> None:
    """Write the HTML report."""
    draft()(run.report(work.request.workspace), run_info(run))


@task(name="leave artifacts", cache_policy=NO_CACHE)
def leave_artifacts(work: Work, run: Run) -> None:
    """Leave the orders, the spikes and the data's quality in the UI."""
    publish_forecast_artifacts(run_info(run), work.results().tables(), quality_summary(work.request.workspace))


def show_forecast(work: Work, run: Run) -> None:
    """The largest products, and what a trial would change."""
    _show_largest(work)
    if _has_quantities(work):
        show_order_lines(work.order_lines(), None if run.is_current else run.run_id)
    with connect(work.request.workspace) as connection:
        live = current_run(list_runs(connection), "forecast")
    if live and not run.is_current and live.origin == run.origin:
        compare_runs(work.request.workspace, live.run_id, run.run_id)


def _has_quantities(work: Work) -> bool:
    return bool(work.results().scan("orders").select(pl.count("order_units")).collect().item())


def _show_largest(work: Work) -> None:
    """A short table: the largest products, for all stores together."""
    request, results, key = work.request, work.results(), ["product", "method"]
    orders, options = results.scan("orders"), request.options
    table = orders.filter(level="total")
    shown, master = [pl.col("mean").alias("expected")], work.snapshot().products
    if master is not None and "name" in master and master["name"].count():
        table = table.join(master.lazy().select("product", "name"), "product", "left")
        shown.insert(0, pl.col("name"))
    if options.lead_time == 1:
        totals = results.scan("forecasts").filter(level="total", horizon=1)
        for quantile in options.quantiles[:QUANTILES_SHOWN]:
            column = pl.col("forecast").alias(f"q{quantile}")
            table = table.join(totals.filter(quantile=quantile).select(*key, column), key, "left")
            shown.append(pl.col(f"q{quantile}"))
    shown += [
        pl.col("service_level").map_elements(percent, pl.String).alias("service level"),
        pl.col("order_up_to").alias("order up to"),
    ]
    if _has_quantities(work):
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
