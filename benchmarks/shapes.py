"""Retailers of awkward shapes: a long history, very many stores, and few of the possible pairs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

import casp
from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.scale import SHAPE, beside, load_and_forecast
from benchmarks.table import Table, at_most
from benchmarks.timing import seconds
from tasks.simulation.retailer import Retailer


def run(bench: Bench) -> Iterator[Table]:
    short = bench.size(Retailer(products=10, weeks=230), quick=Retailer(stores=20, chains=2, products=1, weeks=30))
    timed = (load_and_forecast(Inputs(bench, replace(short, weeks=short.weeks * times))) for times in (1, 10))
    yield beside("Ten times the weeks (simulated)", next(timed), next(timed), "times the shorter")

    stores = bench.size(20_000, quick=200)
    wide = Inputs(bench, Retailer(stores=stores, chains=stores // 10, products=1))
    yield Table(f"{stores:,} stores in {stores // 10:,} chains (simulated)", load_and_forecast(wide))

    pairs = bench.size(2000, quick=30)
    full = Inputs(bench, Retailer(stores=pairs, products=1))
    own_product = full.scan().with_columns(product="Sold in " + pl.col("store"))
    sparse = load_and_forecast(full, full.file("a-product-each.parquet", own_product.sink_parquet))
    yield beside(
        f"{pairs:,} series as one product in every store, then as one product for each store (simulated)",
        load_and_forecast(full),
        [row | {SHAPE: str(Inputs(bench, replace(full.retailer, products=pairs)))} for row in sparse],
        "times the first",
    )
    one, each = (seconds(partial(casp.forecast, sales.collect()), 2) for sales in (full.scan(), own_product))
    row = {"as one product": one, "as a product each": each} | at_most(each / one, 2)
    yield Table("Seconds for the same two forecasts through the library, without drivers", [row])
