"""How a run is cut to size."""

import polars as pl

from casp.covariance import MAX_DENSE_STORES
from casp.options import Options
from casp.survey import Survey
from tasks.runs.request import RunRequest

FORECAST_BATCH_ROWS = 2_000_000
# Smaller, since a batch is also how much an interrupted backtest can lose.
BACKTEST_BATCH_ROWS = 400_000
RESULT_ROWS_PER_BATCH = 2_000_000
USUAL_WEEKS = 150
# Starting processes costs about four seconds of imports, which a forecast of this many batches does not repay.
THREADED_BATCHES = 10
POET_SECONDS = 120  # of processor time
WITHOUT_POET = "POET was left out, as it is slow on so many stores and products. `--method poet` runs it."


def batch_rows(request: RunRequest) -> int:
    """Many weeks, methods, horizons and quantiles make the results far larger than the sales."""
    options = request.options
    results_per_series = len(options.methods) * options.horizon * (len(options.quantiles) + 2)
    series = RESULT_ROWS_PER_BATCH // (results_per_series * (request.backtest_weeks or 1))
    return min(BACKTEST_BATCH_ROWS if request.backtest_weeks else FORECAST_BATCH_ROWS, max(series, 1) * USUAL_WEEKS)


def is_long(request: RunRequest, batches: int) -> bool:
    return request.backtest_weeks is not None or batches > THREADED_BATCHES


def affordable(request: RunRequest, survey: Survey) -> Options:
    """The request's options, without POET if nobody named it and it would be slow."""
    options = request.options
    if request.names_methods or "poet" not in options.methods:
        return options
    stores = survey.products.group_by("product").agg(pl.max("stores"))["stores"].cast(pl.Float64)
    seconds = (5e-4 + 3e-6 * stores**1.7).sum() * (request.backtest_weeks or 1)  # as measured at 100 to 1,200 stores
    if seconds <= POET_SECONDS and (stores <= MAX_DENSE_STORES).all():
        return options
    return options.model_copy(update={"methods": tuple(name for name in options.methods if name != "poet")})
