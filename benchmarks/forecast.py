"""The whole `casp forecast` command on both shapes of retailer: beside AutoETS, and a week later beside itself."""

import multiprocessing
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import date
from itertools import islice
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.bench import CORES, Bench
from benchmarks.inputs import Inputs
from benchmarks.peers.series import KEY, weekly_series
from benchmarks.scale import SHAPE
from benchmarks.table import Row, Table, at_least, at_most
from benchmarks.timing import Timing, seconds
from tasks.simulation.retailer import Retailer
from tasks.workspace import Workspace

# Three years and one more week, which is not one of the four a year in which the model learns anew.
_WEEKS = Retailer(weeks=157, last_week=date(2026, 1, 3))
MANY_PRODUCTS = replace(_WEEKS, stores=10, chains=2, products=5600)
MANY_STORES = replace(_WEEKS, stores=1107, chains=12, products=100)
_SERIES_A_CORE = 1000


def run(bench: Bench) -> Iterator[Table]:
    beside_peers, a_week_later = [], []
    for retailer, target in ((MANY_PRODUCTS, 15), (MANY_STORES, 30)):
        inputs = Inputs(bench, bench.size(retailer, quick=replace(retailer, stores=20, products=CORES)))
        shape = {SHAPE: str(Inputs(bench, replace(inputs.retailer, weeks=156)))}
        with inputs.loaded(inputs.weeks(1, 156, ".parquet"), server=False) as (folder, _):
            first = _from_scratch(bench, folder, server=False)
            beside_peers.append(shape | _row("AutoETS", _peer(inputs.retailer, _ets), "none", first, target))
            if retailer is MANY_STORES:
                served = _from_scratch(bench, folder, server=True)
                beside_peers.append(
                    shape | _row("AutoETS + MinT", _peer(inputs.retailer, _mint), "running", served, 60)
                )
            bench.casp(folder, "load", inputs.weeks(0, 1, ".parquet"), server=False)
            second = bench.casp(folder, "forecast", server=False)
        times = {"first run's seconds": first.seconds, "next week's": second.seconds}
        a_week_later.append(shape | times | at_most(second.seconds / first.seconds, 0.5))
    yield Table(
        "`casp forecast` of simulated sales, with nothing kept from an earlier run",
        beside_peers,
        f"The peers ran about {_SERIES_A_CORE:,} series on each core at once, and their time is scaled to all "
        "products. It leaves out their imports, reading and writing; the command's includes those and the report.",
    )
    yield Table("The run of an ordinary week, with no server", a_week_later)


def _from_scratch(bench: Bench, folder: Path, *, server: bool) -> Timing:
    shutil.rmtree(Workspace(folder).learnt, ignore_errors=True)
    return bench.casp(folder, "forecast", server=server)


def _row(peer: str, theirs: float, server: str, ours: Timing, target: float) -> Row:
    row = {"beside": peer, "its seconds": theirs, "Prefect server": server}
    return row | ours.row() | at_least(theirs / ours.seconds, target)


def _peer(retailer: Retailer, forecast: Callable[[pl.DataFrame], float]) -> float:
    """Seconds for all products, from a sample on each core."""
    each = min(-(-_SERIES_A_CORE // (retailer.stores + retailer.chains)), retailer.products // CORES)
    products, stores = retailer.sales_by_product(), retailer.store_table()
    samples = [weekly_series(pl.concat(islice(products, each)), stores, ()) for _ in range(CORES)]
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        return sum(pool.map(forecast, samples)) / CORES * retailer.products / (each * CORES)


def _ets(series: pl.DataFrame) -> float:
    from statsforecast.models import AutoETS

    histories = [rows["units"].drop_nulls().to_numpy() for rows in series.partition_by(KEY)]
    histories = [units for units in histories if len(units) >= 8]  # AutoETS refuses a shorter series.
    AutoETS().forecast(histories[0], 1, level=[90])  # Its first call is slower.
    with threadpool_limits(1):
        return seconds(lambda: [AutoETS().forecast(units, 1, level=[90]) for units in histories])


def _mint(series: pl.DataFrame) -> float:
    from benchmarks.peers.ets import forecast_product

    origins, products = [series.select(pl.max("week")).item()], series.partition_by("product")
    with threadpool_limits(1):
        return seconds(lambda: [forecast_product(product, origins, 1, 1) for product in products])
