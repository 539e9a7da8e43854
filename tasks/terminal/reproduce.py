"""Run both papers' simulations, and write their tables and plots to a folder."""

from itertools import product
from pathlib import Path

import polars as pl

from casp.errors import InputError
from casp.reproduce import EXPERIMENTS, SIDE_WEEKS, excess_risks, risk_curves
from casp.reproduce.plots import excess_risk_figure, risk_curve_figure
from tasks.terminal.console import progress, say, show_table
from tasks.workspace.files import atomic_path

_WEEKS_SHOWN = (15, 30, 50)
_COORDINATES_SHOWN = (0.0, 1.0, 2.0)


def reproduce(folder: Path, repetitions: int, seed: int) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: --out names the folder to write into")
    # Before the simulations, so that a folder that cannot be made costs no wait.
    folder.mkdir(parents=True, exist_ok=True)
    cells, parts = list(product(EXPERIMENTS, SIDE_WEEKS)), []
    with progress(len(cells), "Simulating") as advance:
        for experiment, weeks in cells:
            parts.append(excess_risks(experiment, weeks, repetitions, seed))
            advance()
    risks, curves = pl.concat(parts), risk_curves()
    outputs = {"excess_risk": (risks, excess_risk_figure(risks)), "kl_risk": (curves, risk_curve_figure(curves))}
    for name, (table, figure) in outputs.items():
        with atomic_path(folder / f"{name}.csv") as path:
            table.write_csv(path)
        with atomic_path(folder / f"{name}.png") as path:
            figure.savefig(path, format="png", dpi=100)
    show_table(
        risks.filter(pl.col("m").is_in(_WEEKS_SHOWN)).pivot("method", index=["experiment", "m"], values="ratio"),
        "CASP paper: risk above the Bayes rule's, over step 1's (simulated; lower is better)",
    )
    show_table(
        curves.filter(pl.col("c").is_in(_COORDINATES_SHOWN), v=1).pivot(
            "density", index=["p", "signal"], values="risk"
        ),
        "Xu and Zhou: Kullback-Leibler risk with equal variances, where signal is the squared length of theta",
    )
    say(f"Wrote {' and '.join(outputs)}, each as .csv and .png, in {folder}")
