"""The first steps of a run: gather its data and cut it into pieces of work."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from tasks.loading import feed_problems
from tasks.runs.work import Work
from tasks.terminal.console import complain, say


@task(name="read input files", cache_policy=NO_CACHE)
def read_inputs(work: Work) -> None:
    """Read and validate the plan, the stock and whichever other files were given."""
    work.inputs()


@task(name="snapshot sales", cache_policy=NO_CACHE)
def snapshot_sales(work: Work) -> None:
    """Copy the weekly sales out of the warehouse in batches of products, so that the run need not hold it."""
    request, snapshot = work.request, work.snapshot()
    action = f"Backtesting {request.backtest_weeks} weeks" if request.backtest_weeks else "Forecasting"
    say(f"{action} from {snapshot.rows:,} rows of sales, up to the week dated {snapshot.last_week}.")
    work.published_before()  # A head start must not find the warehouse taken by its own command.
    for problem in feed_problems(request.workspace, snapshot.last_week):
        complain(f"Warning: {problem}")


@task(name="survey stores and weeks", cache_policy=NO_CACHE)
def survey_sales(work: Work) -> None:
    """Find what all products share, such as the weeks in which each store reported."""
    work.survey()


@task(name="plan batches", cache_policy=NO_CACHE)
def plan_pieces(work: Work) -> None:
    """Check the options and the input files against the sales, and list the pieces of work."""
    work.job()
    work.results()
    if work.resumed:
        say(f"Resuming an interrupted backtest: {work.resumed} of {len(work.pieces())} batches are done.")
