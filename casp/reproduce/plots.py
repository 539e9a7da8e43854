"""Figures of the reproduced results."""

from itertools import cycle

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullLocator

from casp.reproduce.experiments import EXPERIMENTS
from casp.reproduce.risk_curves import DIMENSIONS, VARIANCE_RATIOS
from casp.reproduce.simulation import REFERENCE

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#555555", "#E69F00", "#009E73", "#CC79A7", "#D55E00")
_RATIO_TICKS = (0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5, 10, 20)


def excess_risk_figure(risks: pl.DataFrame) -> Figure:
    figure = Figure((12, 7), layout="constrained")
    for axes, experiment in zip(figure.subplots(2, 3, sharex=True).T.flat, EXPERIMENTS, strict=True):
        rows = risks.filter(experiment=experiment.name)
        # The unshrunk rule is mostly far off the scale of the others.
        shown, unshrunk = rows.filter(pl.col("method") != "unshrunk"), rows.filter(method="unshrunk")["ratio"]
        for ((method,), line), colour in zip(shown.group_by("method", maintain_order=True), cycle(_COLOURS)):
            margin = (2 * line["standard_error"].fill_null(0) / line["ratio"]).exp()
            axes.plot(line["m"], line["ratio"], "--" if method == REFERENCE else "o-", color=colour, label=method, ms=3)
            axes.fill_between(line["m"], line["ratio"] / margin, line["ratio"] * margin, color=colour, alpha=0.15, lw=0)
        _label_ratios(axes)
        axes.set_title(
            f"{experiment.name}: {experiment.title}, {experiment.loss} loss\n"
            f"τ = {experiment.tau:g}, β = {experiment.beta:g}; unshrunk {min(unshrunk):.3g} to {max(unshrunk):.3g}",
            fontsize=10,
        )
    return _finish(figure, "weeks of side information, m", "excess risk over step 1's, ± 2 standard errors")


def risk_curve_figure(curves: pl.DataFrame) -> Figure:
    figure = Figure((12, 8), layout="constrained")
    grid = figure.subplots(len(DIMENSIONS), len(VARIANCE_RATIOS), sharex=True)
    for axes, ((p, v), rows) in zip(grid.flat, curves.group_by("p", "v", maintain_order=True), strict=True):
        for ((density,), line), colour in zip(rows.group_by("density", maintain_order=True), cycle(_COLOURS)):
            axes.plot(line["c"], line["risk"], "-" if density.startswith("k") else "--", color=colour, label=density)
        axes.set_title(f"p = {p}, v = {v:g}", fontsize=10)
    return _finish(figure, "c, where θ = (c, …, c)", "Kullback-Leibler risk")


def _label_ratios(axes: Axes) -> None:
    axes.set_yscale("log")
    # Under linex loss one bad draw can raise a mean a thousandfold, which would flatten every other point.
    low, high = axes.dataLim.intervaly
    low, high = axes.set_ylim(low / 1.05, min(high * 1.05, _RATIO_TICKS[-1]))
    ticks = [tick for tick in _RATIO_TICKS if low <= tick <= high and (high / low < 6 or tick not in (0.8, 0.9, 1.2))]
    axes.set_yticks(ticks)
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_locator(NullLocator())


def _finish(figure: Figure, x_label: str, y_label: str) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    figure.supxlabel(x_label, fontsize=11)
    figure.supylabel(y_label, fontsize=11)
    return figure
