"""Small SVG plots for the Prefect UI, drawn with leather, which imports in a hundredth of a second."""

import base64
import io
from typing import Any

import leather
import polars as pl

from tasks.report.formats import day, number

INK, GREY, BLUE, ORANGE = "#1d2733", "#9aa7b4", "#1f5f9e", "#c8641b"
SERIES_COLOURS = [BLUE, ORANGE, "#2e8b6b", "#8a5aa8", "#b9a023", "#c2497a", "#3aa6c4", "#7a5a3c", GREY, INK]
WIDTH, HEIGHT = 720, 360

leather.theme.background_color = "#fff"
leather.theme.label_color = leather.theme.legend_color
leather.theme.margin = 0.04
for _part in ("title", "legend", "axis_title", "tick"):
    setattr(leather.theme, f"{_part}_font_family", "sans-serif")


def sales_and_forecast(history: pl.DataFrame, fan: pl.DataFrame) -> str:
    """One series' sales (`week`, `units`), then its fan."""
    chart = leather.Chart()
    chart.add_line(history.select("week", "units").rows(), name="Sales", stroke_color=INK, width=1.5)
    for column, name, colour in [
        ("q50", "Forecast", BLUE),
        ("q95", "95% quantile", ORANGE),
        ("q05", "5% quantile", GREY),
    ]:
        chart.add_dots(fan.select("week", column).rows(), name=name, fill_color=colour)
    _add_weeks(chart, pl.concat([history["week"], fan["week"]]))
    _add_quantities(chart, pl.concat([history["units"], fan["q95"]]), "Units a week")
    return _markdown_image(chart, "Sales and forecast")


def spectrum(eigenvalues: list[float], thresholds: list[float], k: int) -> str:
    chart = leather.Chart()
    ranked = list(enumerate(eigenvalues, 1))
    if thresholds:
        chart.add_line(list(enumerate(thresholds, 1)), name="Threshold", stroke_color=ORANGE)
    for points, name, colour in [(ranked[:k], f"Spikes (K = {k})", BLUE), (ranked[k:], "Noise", GREY)]:
        if points:
            chart.add_dots(points, name=name, fill_color=colour, radius=4)
    chart.add_x_scale(0, max(len(ranked), 4))
    chart.add_x_axis(name="Rank")
    _add_quantities(chart, pl.Series(eigenvalues + thresholds), "Eigenvalue")
    return _markdown_image(chart, "Eigenvalues against the threshold")


def loss_by_week(losses: pl.DataFrame) -> str:
    """A line for each `method`, of `loss` against `week`."""
    chart = leather.Chart()
    for i, ((method,), rows) in enumerate(losses.group_by("method", maintain_order=True)):
        points, colour = rows.select("week", "loss").rows(), SERIES_COLOURS[i % len(SERIES_COLOURS)]
        if len(points) > 1:
            chart.add_line(points, name=method, stroke_color=colour)
        else:
            chart.add_dots(points, name=method, fill_color=colour)
    _add_weeks(chart, losses["week"])
    _add_quantities(chart, losses["loss"], "Loss")
    return _markdown_image(chart, "Loss by week")


def _add_weeks(chart: Any, weeks: pl.Series) -> None:
    distinct = weeks.unique().sort()
    margin = weeks.to_frame().select(
        first=pl.first().min().dt.offset_by("-1w"), last=pl.first().max().dt.offset_by("1w")
    )
    chart.add_x_scale(*margin.row(0))
    chart.add_x_axis(distinct.gather_every(len(distinct) // 4 + 1).to_list(), lambda week, *_: day(week))


def _add_quantities(chart: Any, values: pl.Series, name: str) -> None:
    # leather cannot place ticks on a range of almost nothing.
    chart.add_y_scale(min([0.0, *values]), max([0.01, *values]))
    chart.add_y_axis(tick_formatter=lambda value, *_: number(float(value)), name=name)


def _markdown_image(chart: Any, description: str) -> str:
    """An image artifact would print its whole address under the picture, so plots go into markdown."""
    svg = io.StringIO()
    chart.to_svg(svg, WIDTH, HEIGHT)
    return f"![{description}](data:image/svg+xml;base64,{base64.b64encode(svg.getvalue().encode()).decode()})"
