"""The peers' backtests of a panel. They take minutes, so their forecasts and processor times are kept and reused."""

import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.panels import SCORED_WEEKS, Panel
from benchmarks.peers.series import LEAD_TIME, NEXT_WEEK, TARGETS, weekly_series

ETS_REFIT_WEEKS = 13
LIGHTGBM_REFIT_WEEKS = dict.fromkeys(TARGETS, 7) | {NEXT_WEEK: 1}


def origins(panel: Panel, weeks: int = SCORED_WEEKS) -> list[date]:
    """The week before each of the last `weeks`."""
    last: date = panel.sales.select(pl.col("week").max()).item()
    return [last - timedelta(weeks=back) for back in range(weeks, 0, -1)]


def peer_forecasts(panel: Panel, weeks: int, folder: Path) -> pl.DataFrame:
    """method, product, level, unit, week, target, quantile and forecast, with the `run` and its `cpu_seconds`."""
    runs = {"AutoETS and MinT": _ets} | {f"LightGBM, {target}": partial(_lightgbm, target) for target in TARGETS}
    series, dates = weekly_series(panel.sales, panel.stores, panel.drivers), origins(panel, weeks)
    return pl.concat(_kept(folder / panel.name, name, partial(run, panel, series, dates)) for name, run in runs.items())


def _kept(folder: Path, name: str, run: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    path = folder / f"{name}.parquet"
    if not path.exists():
        start = time.process_time()
        with threadpool_limits(1):
            forecasts = run()
        folder.mkdir(parents=True, exist_ok=True)
        forecasts.with_columns(run=pl.lit(name), cpu_seconds=time.process_time() - start).write_parquet(path)
    return pl.read_parquet(path)


def _ets(panel: Panel, series: pl.DataFrame, dates: list[date]) -> pl.DataFrame:
    from benchmarks.peers.ets import forecast_product

    return pl.concat(
        forecast_product(rows, dates, ETS_REFIT_WEEKS, LEAD_TIME) for rows in series.partition_by("product")
    )


def _lightgbm(target: str, panel: Panel, series: pl.DataFrame, dates: list[date]) -> pl.DataFrame:
    from benchmarks.peers.lightgbm import forecast_target, lag_features

    reachable = dates[: len(dates) + 1 - TARGETS[target][-1]]
    return forecast_target(lag_features(series), panel.drivers, target, reachable, LIGHTGBM_REFIT_WEEKS[target], 1)
