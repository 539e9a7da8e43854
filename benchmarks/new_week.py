"""Adding one week to a long history, beside adding it to a short one."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.table import Table, at_most
from tasks.simulation.retailer import Retailer

YEAR = 52


def run(bench: Bench) -> Iterator[Table]:
    added = bench.size(3, quick=1)
    retailer = bench.size(Retailer(products=100), quick=Retailer(stores=40, chains=4))
    inputs = Inputs(bench, replace(retailer, weeks=3 * YEAR + added))
    one, three = (_seconds_to_add(inputs, years * YEAR, added) for years in (1, 3))
    yield Table(
        f"Add a week of {inputs.retailer.stores:,} stores x {inputs.retailer.products} products (simulated) from CSV",
        [
            {"history": "one year", "seconds": one},
            {"history": "three years", "seconds": three} | at_most(three / one, 1.5),
        ],
        f"The median of {added} weeks added one after another, by the command.",
    )


def _seconds_to_add(inputs: Inputs, history: int, added: int) -> float:
    with inputs.loaded(inputs.weeks(added, history, ".parquet")) as (folder, _):
        files = [inputs.weeks(back, 1, ".csv") for back in reversed(range(added))]
        return median(inputs.bench.casp(folder, "load", file).seconds for file in files)
