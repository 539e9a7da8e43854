"""Score the forecasts that were published earlier against the sales that have since arrived."""

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from casp.scoring.drift import RECENT_WEEKS, drift
from tasks.warehouse import connect, sql
from tasks.workspace import Workspace
from tasks.workspace.files import scratch
from tasks.workspace.settings import read_settings


@task(name="score published forecasts", cache_policy=NO_CACHE)
def score_published(workspace: Workspace) -> pl.DataFrame:
    """Recent coverage and bias by method, product (null for all), level, horizon and quantile, with `drifting` flags.

    It has no rows until sales have arrived for a week that was forecast.
    """
    absent_is_zero = read_settings(workspace).forecast.get("absent_rows") != "unknown"
    with scratch(workspace) as folder:
        path = folder / "published.parquet"
        with connect(workspace) as connection:
            parameters = {"weeks": RECENT_WEEKS, "absent_is_zero": absent_is_zero, "path": str(path)}
            connection.execute(f"copy ({sql('runs/published_with_actuals').rstrip().rstrip(';')}) to $path", parameters)
        return drift(pl.scan_parquet(path, glob=False))
