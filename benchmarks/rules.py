"""All seven rules of the CASP slides' table, backtested by the command on the real panel with the most stores."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.panels import SCORED_WEEKS
from benchmarks.table import Table
from casp.reproduce.simulation import RULES


def run(bench: Bench) -> Iterator[Table]:
    if not bench.panels:
        return
    panel = bench.size(max, quick=min)(bench.panels, key=lambda panel: len(panel.stores))
    weeks, files = bench.size(SCORED_WEEKS, quick=1), panel.folder
    with bench.folder() as folder:
        drivers = ",".join(panel.drivers)
        bench.casp(folder, "load", files / "sales.parquet", "--stores", files / "stores.csv", "--drivers", drivers)
        timing = bench.casp(folder, "backtest", "--weeks", weeks, *(f"--method={rule}" for rule in RULES))
    yield Table(
        f"`casp backtest` of {', '.join(RULES)}",
        [{"panel": panel.name, "stores": len(panel.stores), "weeks": weeks} | timing.row()],
    )
