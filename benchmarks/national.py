"""A national retailer, and the same with a tenth of its products."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.scale import beside, load_and_forecast
from benchmarks.steps import steps
from benchmarks.table import Table
from tasks.simulate import Retailer


def run(bench: Bench) -> Iterator[Table]:
    whole = bench.size(Retailer(products=1000), quick=Retailer(stores=20, chains=2, products=10))
    tenth = load_and_forecast(Inputs(bench, replace(whole, products=whole.products // 10)))
    yield beside(
        "Ten times the products (simulated)", tenth, load_and_forecast(Inputs(bench, whole)), "times the fewer"
    )
    yield Table("The larger forecast's steps", [{"step": step, "seconds": spent} for step, spent in steps().items()])
