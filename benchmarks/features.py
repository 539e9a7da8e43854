"""Every other feature, on a small and a large retailer, as a command, as a flow and through the library."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, get_args

import polars as pl

import casp
from benchmarks.bench import Bench
from benchmarks.inputs import Inputs
from benchmarks.steps import steps
from benchmarks.table import Row, Table
from benchmarks.timing import seconds
from casp.options import MAX_HORIZON, Method
from tasks.simulation.retailer import DRIVERS, Retailer
from tasks.warehouse.export import export_run
from tasks.workspace import Workspace

SMALL = Retailer(stores=40, chains=4, products=2)
# As many rows as one Excel sheet holds.
LARGE = Retailer(products=5)
_METHODS = get_args(Method)
_BACKTEST_METHODS = {"methods": ["casp", "casp-step1", "naive-factor", "unshrunk"]}


def run(bench: Bench) -> Iterator[Table]:
    for retailer in bench.size((SMALL, LARGE), quick=(SMALL,)):
        inputs = Inputs(bench, retailer)
        title = f"{inputs} (stores x products x weeks, simulated)"
        with inputs.loaded() as (folder, _):
            runs = _Runs(inputs, folder)
            runs.warm_up()
            forecast, forecast_steps = runs.row("forecast", {}), steps()
            backtest, backtest_steps = runs.row("backtest of four rules", _BACKTEST_METHODS, "backtest"), steps()
            rows = [forecast, *_exports(bench, folder), backtest, *_options(runs), *_loads(inputs)]
        yield Table(f"Seconds for {title}", rows)
        timed = {"forecast": forecast_steps, "backtest": backtest_steps}
        yield Table(
            f"Steps of the flows, reports included, for {title}",
            [{"flow": flow, "step": step, "seconds": spent} for flow in timed for step, spent in timed[flow].items()],
        )


class _Runs:
    """The same forecast or backtest through each interface."""

    def __init__(self, inputs: Inputs, folder: Path) -> None:
        from flows.backtest import backtest_flow
        from flows.forecast import forecast_flow

        self.inputs, self._folder = inputs, folder
        self._flows: dict[str, Callable[..., object]] = {"forecast": forecast_flow, "backtest": backtest_flow}
        self._frames = inputs.scan().collect(), inputs.retailer.store_table()

    def warm_up(self) -> None:
        """The flow's and the library's times leave out their imports."""
        self.row("", {})

    def row(self, feature: str, options: dict[str, Any], kind: str = "forecast", **files: Path) -> Row:
        flags = [f"--{name}={path}" for name, path in files.items()] + [
            f"--{name.replace('methods', 'method').replace('_', '-')}={value}"
            for name, values in options.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        paths = {name: str(path) for name, path in files.items()}
        frames = {name: pl.read_parquet(path) for name, path in files.items()}
        return {
            "feature": feature,
            "command": self.inputs.bench.casp(self._folder, kind, *flags).seconds,
            "flow": _quietly(partial(self._flows[kind], str(self._folder), options=options, **paths)),
            "library": seconds(partial(getattr(casp, kind), *self._frames, drivers=DRIVERS, **frames, **options)),
        }


def _options(runs: _Runs) -> Iterator[Row]:
    inputs = runs.inputs
    plan = inputs.file("plan.parquet", lambda path: inputs.retailer.plan().write_parquet(path))
    stock = inputs.file("stock.parquet", lambda path: inputs.retailer.stock().write_parquet(path))
    yield runs.row(f"{MAX_HORIZON} weeks ahead, with a plan", {"horizon": MAX_HORIZON}, plan=plan)
    yield runs.row("a 4-week lead time, ordered in cases", {"lead_time": 4}, stock=stock)
    yield runs.row("linex loss", {"linex": -0.05})
    yield runs.row("a country's holidays", {"country": "US"})
    yield runs.row("the marginal-likelihood prior", {"prior": "marginal-likelihood"})
    yield runs.row("backtest 4 weeks ahead", {"methods": ["casp"], "horizon": 4, "lead_time": 4}, "backtest")
    for method in inputs.bench.size(_METHODS[1:], quick=_METHODS[-1:]):
        yield runs.row(f"the rule `{method}`", {"methods": [method]})


def _exports(bench: Bench, folder: Path) -> Iterator[Row]:
    for ending in ("csv", "parquet", "xlsx"):
        out = f"forecasts.{ending}"
        yield {
            "feature": f"export the forecast as .{ending}",
            "command": bench.casp(folder, "export", "--out", out).seconds,
            "library": _quietly(partial(export_run, Workspace(folder), "forecast", "forecasts", out)),
        }
    yield {"feature": "status", "command": bench.casp(folder, "status").seconds}
    yield {"feature": "backup", "command": bench.casp(folder, "backup", "copy.duckdb").seconds}


def _loads(inputs: Inputs) -> Iterator[Row]:
    from flows.load import load_flow

    flow = partial(load_flow, stores=str(inputs.stores()), drivers=list(DRIVERS))
    files = {"Parquet": inputs.sales(), "CSV": inputs.csv(), "Excel": inputs.excel()}
    sources: dict[str, tuple[list[object], dict[str, Any]]] = {
        name: ([path], {"sales": [str(path)]}) for name, path in files.items()
    }
    database = {"database": inputs.database(), "query": "select * from sales"}
    sources["SQLite"] = [f"--{name}={value}" for name, value in database.items()], database
    for name, (arguments, parameters) in sources.items():
        with inputs.loaded(*arguments) as (_, command), inputs.bench.folder() as folder:
            spent = _quietly(partial(flow, str(folder), **parameters))
        yield {"feature": f"load from {name}", "command": command.seconds, "flow": spent}


def _quietly(function: Callable[[], object]) -> float:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return seconds(function)
