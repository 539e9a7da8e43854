"""Small SVG plots for the Prefect UI. Importing matplotlib takes a third of a second, so import this module late."""

import base64
import io
from collections.abc import Sequence

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

INK, GREY, BLUE, ORANGE = "#1d2733", "#9aa7b4", "#1f5f9e", "#c8641b"
INCHES = (9, 4)


def sales_and_forecast(history: pl.DataFrame, fan: pl.DataFrame) -> str:
    """One series' sales (`week`, `units`), then its fan."""
    axes = _axes("Units a week")
    axes.plot(history["week"], history["units"], color=INK, linewidth=1.2, label="Sales")
    axes.vlines(fan["week"], fan["q05"], fan["q95"], color=BLUE, alpha=0.3, linewidth=6, label="90% range")
    axes.plot(fan["week"], fan["q50"], "o", color=BLUE, markersize=4, label="Forecast")
    _mark_weeks(axes)
    return _markdown_image(axes, "Sales and forecast")


def spectrum(eigenvalues: Sequence[float], thresholds: Sequence[float], k: int) -> str:
    axes = _axes("Eigenvalue")
    ranks = range(1, len(eigenvalues) + 1)
    axes.plot(ranks[:k], eigenvalues[:k], "o", color=BLUE, label=f"Spikes (K = {k})")
    axes.plot(ranks[k:], eigenvalues[k:], "o", color=GREY, label="Noise")
    axes.plot(range(1, len(thresholds) + 1), thresholds, "_-", color=ORANGE, label="Threshold")
    axes.set_xlabel("Rank")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _markdown_image(axes, "Eigenvalues against the threshold")


def loss_by_week(losses: pl.DataFrame) -> str:
    """A line for each `method`, of `loss` against `week`."""
    axes = _axes("Loss")
    for (method,), rows in losses.group_by("method", maintain_order=True):
        axes.plot(rows["week"], rows["loss"], ".-", label=method)
    _mark_weeks(axes)
    return _markdown_image(axes, "Loss by week")


def service_against_stock(savings: pl.DataFrame) -> str:
    """A line for each `policy`, of `fill_rate` against `mean_stock`."""
    axes = _axes("Share of demand met")
    for (policy,), rows in savings.group_by("policy", maintain_order=True):
        axes.plot(rows["mean_stock"], rows["fill_rate"], "o-", label=policy)
    axes.set_xlabel("Mean stock, in units")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _markdown_image(axes, "Service against stock", from_zero=False)


def _axes(quantity: str) -> Axes:
    # Fixed margins, as a layout engine would draw the figure twice.
    axes = Figure(figsize=INCHES).add_axes((0.1, 0.13, 0.87, 0.73))
    axes.set_ylabel(quantity)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return axes


def _mark_weeks(axes: Axes) -> None:
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _markdown_image(axes: Axes, description: str, *, from_zero: bool = True) -> str:
    """An image artifact would print its whole address under the picture, so plots go into markdown."""
    axes.set_ylim(bottom=0 if from_zero else None)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False)
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        axes.figure.figure.savefig(svg, format="svg", metadata={"Creator": None, "Date": None})
    return f"![{description}](data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()})"
