"""The steps that only an inventory backtest has: its totals, its report and its summary."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from casp.ordering.savings import summarise
from tasks.report import publish_inventory_artifacts, write_inventory_report
from tasks.runs.reporting import run_info
from tasks.runs.work import Work
from tasks.terminal.orders import show_savings
from tasks.warehouse.runs import Run


@task(name="sum up the policies", cache_policy=NO_CACHE)
def sum_inventory(work: Work) -> None:
    """Each policy's cost, lost sales, stock and waste over all pairs, with intervals."""
    results = work.results()
    results.save_whole("savings", summarise(results.scan("inventory")).lazy())


@task(name="write report and artifacts", cache_policy=NO_CACHE)
def report_inventory(work: Work, run: Run) -> None:
    """Write the HTML report, and leave the totals and the plot of service against stock in the UI."""
    tables = work.results().tables() | {"savings": work.results().scan("savings")}
    write_inventory_report(run.report(work.request.workspace), run_info(run), tables)
    publish_inventory_artifacts(run_info(run), tables)


def show_inventory(work: Work) -> None:
    show_savings(work.results().scan("savings").collect(), "Each policy over all stores and products")
