"""A tiny forecast as a command, beside a Prefect flow that does nothing."""

import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import CASP, Bench
from benchmarks.inputs import Inputs
from benchmarks.table import Table, at_most
from benchmarks.timing import time_process
from tasks.simulation.retailer import Retailer

_EMPTY_FLOW = "from prefect import flow\n\n@flow\ndef empty():\n    pass\n\nempty()\n"
# Prefect gives up on its temporary server after 20 s, which a slow machine can need.
_TEMPORARY_SERVER = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
}


def run(bench: Bench) -> Iterator[Table]:
    inputs, rows = Inputs(bench, Retailer(stores=10, chains=2, products=1, weeks=60)), []
    settings = {
        "running": (bench.server_environment, bench.size(5, quick=1)),
        "none": (bench.serverless_environment | _TEMPORARY_SERVER, bench.size(2, quick=1)),
    }
    with inputs.loaded() as (folder, _):
        (folder / "empty.py").write_text(_EMPTY_FLOW)
        commands = [sys.executable, "empty.py"], [str(CASP), "forecast"]
        for server, (environment, repeats) in settings.items():
            # In turns, so that both meet the same conditions. The first turn creates the server's database.
            turns = [[time_process(line, folder, environment).seconds for line in commands] for _ in range(1 + repeats)]
            empty, ours = map(median, zip(*turns[1:], strict=True))
            row = {"Prefect server": server, "empty flow's seconds": empty, "`casp forecast`'s seconds": ours}
            rows.append(row | at_most(ours / empty, 1.5))
    yield Table(
        f"Forecast {inputs} (stores x products x weeks, simulated)", rows, "Medians, after a first run of each."
    )
