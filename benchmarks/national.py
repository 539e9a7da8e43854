"""A national retailer, and the same with a tenth of its products."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.scale import WAREHOUSE, beside, load_and_forecast
from benchmarks.steps import steps
from benchmarks.table import Table
from tasks.simulation.retailer import Retailer

GIANT = Retailer(stores=10_000, products=50_000)


def run(bench: Bench) -> Iterator[Table]:
    whole = bench.size(Retailer(products=1000), quick=Retailer(stores=20, chains=2, products=10))
    tenth = load_and_forecast(Inputs(bench, replace(whole, products=whole.products // 10)))
    loading, forecasting = load_and_forecast(Inputs(bench, whole))
    yield beside("Ten times the products (simulated)", tenth, [loading, forecasting], "times the fewer")
    factor = GIANT.stores * GIANT.products / (whole.stores * whole.products)
    yield Table(
        f"The larger one's steps, times {factor:,.0f} for {GIANT.stores:,} stores x {GIANT.products:,} products",
        [
            {"step": step, "seconds": spent, "scaled, in hours": factor * spent / 3600}
            for step, spent in ({"first load": loading["seconds"]} | steps()).items()
        ],
        f"The warehouse would hold {factor * loading[WAREHOUSE]:,.0f} GB.",
    )
