"""The step that runs the model."""

from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from tasks.executors import Executor
from tasks.executors.threads import in_parallel
from tasks.prepare import Piece
from tasks.runs.compute import forecast_batch
from tasks.runs.results import Results
from tasks.terminal.console import say


@task(name="fit spikes and forecast", task_run_name="fit spikes and forecast {piece.name}", cache_policy=NO_CACHE)
def fit_and_forecast(executor: Executor, piece: Piece, results: Results) -> None:
    """For each product: build the baseline and the lagged side information, choose K and fit the spikes,
    choose tau and beta, and forecast stores, chains and the total. The tables are validated, then saved.
    """
    results.save(piece.name, executor.call(forecast_batch, piece.job, piece.batch.read_bytes(), piece.inputs))


def run_pieces(executor: Executor, pieces: list[Piece], folder: Path) -> Results:
    """One task run for each piece that the folder does not hold yet."""
    results = Results(folder, (piece.name for piece in pieces))
    waiting = [piece for piece in pieces if not results.has(piece.name)]
    if len(waiting) < len(pieces):
        say(f"Resuming an interrupted backtest: {len(pieces) - len(waiting)} of {len(pieces)} batches are done.")
    in_parallel(lambda piece: fit_and_forecast(executor, piece, results), waiting, executor.slots, "Fitting batches")
    return results
