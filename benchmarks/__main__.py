"""Run the benchmarks, printing each table as it is finished."""

import json
import platform
import time
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks.bench import CORES, Bench

# Each is a module with `run(bench) -> Iterator[Table]`.
BENCHMARKS = (
    "spikes",
    "forecast",
    "backtest",
    "load",
    "new_week",
    "startup",
    "catalogue",
    "national",
    "shapes",
    "rules",
    "features",
    "sources",
    "ordering",
    "accuracy",
    "peer_accuracy",
)
_HERE = Path(__file__).parent


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(BENCHMARKS)}; all by default.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Tiny inputs: checks that the benchmarks run.")] = False,
    panels: Annotated[Path, typer.Option(help="The folder of real panels.")] = _HERE.parents[1] / "shared" / "panels",
    results: Annotated[Path, typer.Option(help="The folder for raw figures and reused inputs.")] = _HERE / "results",
) -> None:
    """Time CASP beside its peers, at scale, and feature by feature."""
    if unknown := [name for name in names or () if name not in BENCHMARKS]:
        raise typer.BadParameter(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    memory = psutil.virtual_memory().total / 1e9
    machine = f"{CORES} cores ({platform.machine()}), {memory:.0f} GB, Python {platform.python_version()}"
    print(machine, end="\n\n")
    with Bench(quick, panels, results.resolve() / ("quick" if quick else "full")) as bench:
        failed = [name for name in names or BENCHMARKS if not _run(bench, name, machine)]
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


def _run(bench: Bench, name: str, machine: str) -> bool:
    """A failure is shown and does not cost the other benchmarks their turn."""
    start, tables = time.perf_counter(), []
    print(f"## {name}\n", flush=True)
    try:
        for table in import_module(f"benchmarks.{name}").run(bench):
            print(table.markdown(), flush=True)
            tables.append(asdict(table))
            (bench.results / f"{name}.json").write_text(json.dumps({"machine": machine, "tables": tables}, indent=1))
    except Exception:
        traceback.print_exc()
        return False
    outcome = f"Took {time.perf_counter() - start:.0f} s." if tables else "Skipped: it needs real panels; see --panels."
    print(outcome, end="\n\n", flush=True)
    return True


if __name__ == "__main__":
    typer.run(main)
