"""The steps that run the model."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled

from casp.errors import InputError
from tasks.executors import StoppedError
from tasks.executors.threads import in_parallel
from tasks.runs.work import Piece, Work
from tasks.terminal.console import log, progress

STEPS = ("side information", "K and spikes", "CASP")
STOPPED = "The run was stopped."
TRACEBACKS_LOGGED = 20


@task(name="learn from the catalogue", cache_policy=NO_CACHE)
def learn_catalogue(work: Work) -> None:
    """Fit what products share, on a sample of them. What an earlier run learnt from the same sales is used again."""
    work.learnt()


@task(name="forecast a batch", task_run_name="forecast {piece.name}", cache_policy=NO_CACHE)
def forecast_piece(work: Work, piece: Piece) -> Any:
    """Forecast a batch's stores, chains and totals, and work out its orders. The tables are validated, then saved."""
    try:
        work.fit(piece)
    except StoppedError:
        return Cancelled(message=STOPPED)
    return None


@task(name="step of the model", task_run_name="{step}", cache_policy=NO_CACHE)
def follow_step(work: Work, step: str) -> Any:
    """Every block of products goes through this step, so it lasts until the last batch ends. It logs its own share."""
    try:
        for piece in work.pieces():
            work.fit(piece)
    except StoppedError:
        return Cancelled(message=STOPPED)
    log(f"{step} took {sum(summary.seconds.get(step, 0) for summary in work.summaries()):.3f} s of processor time.")
    return None


def forecast_pieces(work: Work) -> None:
    """One task run for each piece, beside one for each of the model's steps."""
    with progress(len(work.pieces()), "Fitting batches") as advance:

        def forecast(piece: Piece) -> None:
            forecast_piece(work, piece)
            advance()

        steps: list[Callable[[], Any]] = [partial(follow_step, work, step) for step in STEPS]
        pieces: list[Callable[[], Any]] = [partial(forecast, piece) for piece in work.pieces()]
        in_parallel([*steps, *pieces], len(steps) + work.executor().slots, work.stop)


@task(name="check for failed products", cache_policy=NO_CACHE)
def check_failures(work: Work) -> None:
    """Log why products failed, and stop the run if most did: their fallbacks would hide a fault of the program."""
    failures = [failure for summary in work.summaries() for failure in summary.failures]
    first = {traceback: f"{method} failed for {product}" for method, product, traceback in reversed(failures)}
    tracebacks = Counter(traceback for *_, traceback in failures).most_common(TRACEBACKS_LOGGED)
    details = [
        f"{first[traceback]}{f' and {count - 1:,} more' * (count > 1)}:\n{traceback}" for traceback, count in tracebacks
    ]
    for text in details:
        log(text, is_error=True)
    results = work.results()
    failed, products = results.fallbacks(work.options().methods[0]).height, results.products()
    if details and failed > products / 2:
        raise InputError(
            f"The model failed for {failed:,} of {products:,} products, so nothing was stored or published. "
            f"This is a fault of casp, not of your data.\n{details[0]}"
        )


@task(name="add up categories", cache_policy=NO_CACHE)
def combine_pieces(work: Work) -> None:
    """Forecast categories and departments from the batches' sums, allowing for products that err together."""
    work.combine()
