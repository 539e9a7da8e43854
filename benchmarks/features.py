"""Every other feature, on a small and a large retailer, as a command, as a flow and through the library."""

import shutil
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import casp
from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.steps import steps
from benchmarks.table import Row, Table
from benchmarks.timing import quietly, seconds
from casp.options import MAX_HORIZON
from tasks.runs.request import BACKTEST_METHODS
from tasks.simulation.retailer import DRIVERS, Retailer
from tasks.workspace import Workspace

SMALL = Retailer(stores=40, chains=4, products=2)
# As many rows as one Excel sheet holds.
LARGE = Retailer(stores=200, chains=5, products=30)
_COSTS = {"lead_time": 3, "shortage_cost": 1, "holding_cost": 0.2}


def run(bench: Bench) -> Iterator[Table]:
    for retailer in bench.size((SMALL, LARGE), quick=(SMALL,)):
        inputs = Inputs(bench, retailer)
        title = f"{inputs} (stores x products x weeks, simulated)"
        with inputs.loaded(products=True) as (folder, _):
            runs = _Runs(inputs, folder)
            runs.row("", {})  # The flow's and the library's times leave out their imports.
            rows, timed, weeks = [], {}, {"weeks": bench.size(26, quick=4)}
            for kind, feature, options in (
                ("forecast", "forecast, with categories", {}),
                ("backtest", "the default backtest of seven rules", weeks | {"methods": list(BACKTEST_METHODS)}),
                ("inventory_backtest", "inventory backtest", weeks | _COSTS),
            ):
                rows.append(runs.row(feature, options, kind))
                timed[kind] = steps()
            rows += [*_orders(runs), *_stored_run(bench, folder), *_options(runs)]
        yield Table(f"Seconds for {title}", rows)
        yield Table(
            f"Steps of the flows, reports included, for {title}",
            [{"flow": flow, "step": step, "seconds": spent} for flow in timed for step, spent in timed[flow].items()],
        )


class _Runs:
    """The same run through each interface, with nothing kept from an earlier one."""

    def __init__(self, inputs: Inputs, folder: Path) -> None:
        from flows.backtest import backtest_flow
        from flows.forecast import forecast_flow
        from flows.inventory import inventory_backtest_flow

        self.inputs, self._folder = inputs, folder
        self._flows: dict[str, Callable[..., object]] = {
            "forecast": forecast_flow,
            "backtest": backtest_flow,
            "inventory_backtest": inventory_backtest_flow,
        }
        self._frames = inputs.scan().collect(), inputs.retailer.store_table()

    def row(self, feature: str, options: dict[str, Any], kind: str = "forecast", **frames: pl.DataFrame) -> Row:
        paths = {name: str(self._folder / f"{name}.parquet") for name in frames}
        for name, frame in frames.items():
            frame.write_parquet(paths[name])
        flags = [
            f"--{name.replace('methods', 'method').replace('_', '-')}={value}"
            for name, values in (options | paths).items()
            for value in (values if isinstance(values, list) else [values])
        ]
        forget = partial(shutil.rmtree, Workspace(self._folder).learnt, ignore_errors=True)
        forget()
        command = self.inputs.bench.casp(self._folder, kind.replace("_", "-"), *flags).seconds
        forget()
        flow = quietly(partial(self._flows[kind], str(self._folder), **options, **paths))
        frames["products"] = self.inputs.retailer.product_table()
        library = seconds(partial(getattr(casp, kind), *self._frames, drivers=DRIVERS, **frames, **options))
        return {"feature": feature, "command": command, "flow": flow, "library": library}


def _orders(runs: _Runs) -> Iterator[Row]:
    retailer = runs.inputs.retailer
    stock, coming = retailer.stock(), retailer.last_week + timedelta(weeks=1)
    signed = {"week": coming, "who": "Buying", "why": "Simulated"}
    adjustments = pl.DataFrame([signed | {"category": "Drinks", "units": 5000}, signed | {"percent": 10}])
    yield runs.row("adjustments, one a category's fixed amount", {}, adjustments=adjustments)
    yield runs.row("orders in cases, by a service level", {"lead_time": 3}, stock=stock)
    deliveries = stock.select("store", "product", week=coming, units="case_size")
    terms = pl.DataFrame({"supplier": ["Supplier 1", "Supplier 2"], "lead_time": [2, 4], "shelf_life": [6, None]})
    files = {"stock": stock.drop("on_order"), "open_orders": deliveries, "terms": terms}
    yield runs.row("orders by costs, with open orders and terms", _COSTS, "forecast", **files)


def _stored_run(bench: Bench, folder: Path) -> Iterator[Row]:
    commands = {
        "export the forecast as .csv": "export --out out.csv",
        "export the forecast as .xlsx": "export --out out.xlsx",
        "export the order file": "export --table order_file --out out.csv",
        "release held orders": "release --all",
        "explain a pair": "explain S0001 Coffee",
        "status": "status",
        "backup": "backup copy.duckdb",
    }
    for feature, command in commands.items():
        yield {"feature": feature, "command": bench.casp(folder, *command.split()).seconds}


def _options(runs: _Runs) -> Iterator[Row]:
    bench = runs.inputs.bench
    yield runs.row(
        f"{MAX_HORIZON} weeks ahead, with a plan", {"horizon": MAX_HORIZON}, plan=runs.inputs.retailer.plan()
    )
    others: dict[str, dict[str, Any]] = {
        "linex loss": {"linex": -0.05},
        "a country's holidays": {"country": "US"},
        "the marginal-likelihood prior": {"prior": "marginal-likelihood"},
    }
    others |= {f"the rule `{method}`": {"methods": [method]} for method in ("poet", "bcv", "factmle")}
    for feature, options in list(others.items())[: bench.size(None, quick=1)]:
        yield runs.row(feature, options)
