"""A catalogue with a long tail, in which two thirds of the pairs are absent; and the same with a tenth of it."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.scale import beside, load_and_forecast
from benchmarks.table import Table
from tasks.simulation.retailer import Retailer


def run(bench: Bench) -> Iterator[Table]:
    whole = Retailer(stores=50, chains=3, products=bench.size(30_000, quick=80), long_tail=True)
    tenth, timed = (load_and_forecast(Inputs(bench, replace(whole, products=whole.products // n))) for n in (10, 1))
    yield beside("Ten times a long tail, with its product master (simulated)", tenth, timed, "times the fewer")
