"""The whole `casp forecast` command, beside AutoETS and MinT on a sample of the same products."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from statistics import mean

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.bench import CORES, Bench
from benchmarks.inputs import Inputs
from benchmarks.peers.series import weekly_series
from benchmarks.steps import steps
from benchmarks.table import Table, at_least
from benchmarks.timing import seconds
from tasks.simulation.retailer import Retailer


def run(bench: Bench) -> Iterator[Table]:
    retailer = bench.size(Retailer(stores=1100, products=100), quick=Retailer(stores=40, chains=4))
    inputs = Inputs(bench, retailer)
    with inputs.loaded() as (folder, _):
        ours = bench.casp(folder, "forecast")
        our_steps = steps()
    sample = [weekly_series(sales, retailer.store_table(), ()) for sales in islice(retailer.sales_by_product(), CORES)]
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        theirs = mean(pool.map(_peer_seconds, sample)) * retailer.products / len(sample)
    series = (retailer.stores + retailer.chains) * retailer.products
    yield Table(
        f"Forecast {inputs} (stores x products x weeks, simulated)",
        [
            {"forecaster": "AutoETS + MinT", "seconds": theirs, "ms a series": 1000 * theirs / series},
            {"forecaster": "`casp forecast`", "seconds": ours.seconds, "ms a series": 1000 * ours.seconds / series}
            | at_least(theirs / ours.seconds, 30),
        ],
        f"The peers ran {len(sample)} products at once, one on each core, and their time is scaled to all products. It "
        "leaves out their imports, reading and writing; the command's includes those, the warehouse and the report.",
    )
    yield Table("The command's steps", [{"step": step, "seconds": spent} for step, spent in our_steps.items()])


def _peer_seconds(series: pl.DataFrame) -> float:
    from benchmarks.peers.ets import forecast_product

    with threadpool_limits(1):
        return seconds(lambda: forecast_product(series, [series.select(pl.max("week")).item()], 1, 1))
