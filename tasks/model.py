"""The steps that run the model."""

from concurrent.futures import CancelledError
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled

from casp.errors import InputError
from tasks.executors.threads import in_parallel
from tasks.runs.work import Piece, Work


@task(name="forecast a batch", task_run_name="forecast {piece.name}", cache_policy=NO_CACHE)
def forecast_piece(work: Work, piece: Piece) -> Any:
    """Forecast a batch's stores, chains and totals, and work out its orders. The tables are validated, then saved."""
    try:
        work.fit(piece)
    except CancelledError:
        return Cancelled(message="The run was stopped.")
    return None


def forecast_pieces(work: Work) -> None:
    """One task run for each piece."""

    def run(piece: Piece) -> None:
        forecast_piece(work, piece)

    in_parallel(run, work.pieces(), work.executor().slots, "Fitting batches", work.stop)


@task(name="check for failed products", cache_policy=NO_CACHE)
def check_failures(work: Work) -> None:
    """Stop the run if most products failed: their fallbacks would hide a fault of the program."""
    results = work.results()
    failed, products = results.fallbacks(), results.products()
    if failed.height > products / 2:
        product, message = failed.row(0)
        raise InputError(
            f"The model failed for {failed.height:,} of {products:,} products, so nothing was stored or published. "
            f"The first is {product}: {message}"
        )
