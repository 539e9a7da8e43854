"""CASP beside Chronos-2 on a sample of each real panel, for speed and accuracy.

It downloads a model, so it is a command of its own: `python -m benchmarks.pretrained`.
"""

import time
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any

import polars as pl
import typer

from benchmarks.panels import LEVELS, SCORED_WEEKS, Panel, read_panels
from benchmarks.peers.backtests import origins
from benchmarks.peers.chronos import forecast_next_week, load_model
from benchmarks.peers.series import KEY, weekly_series
from benchmarks.table import Row, Table
from casp.scoring.losses import check_loss

_PANELS = Path(__file__).parents[2] / "shared" / "panels"


def main(
    series: Annotated[int, typer.Option(min=1, help="The series drawn from each level of a panel.")] = 12,
    every: Annotated[int, typer.Option(min=1, max=SCORED_WEEKS, help="Forecast one in this many scored weeks.")] = 4,
    panels: Annotated[Path, typer.Option(help="The folder of real panels.")] = _PANELS,
) -> None:
    """Backtest Chronos-2 on a sample, one week ahead, and compare CASP's forecasts of the same sample."""
    if not find_spec("chronos"):
        raise SystemExit("Chronos-2 needs the package chronos-forecasting; docs/accuracy.md says how to install it.")
    if not (found := list(read_panels(panels))):
        raise SystemExit(f"There are no panels in {panels}; see --panels.")
    model = load_model()
    rows = [_row(model, panel, series, every) for panel in found]
    note = "Times are processor milliseconds for one series and week. CASP's are from its backtest of the whole panel."
    print(Table("Beside Chronos-2", rows, note).markdown())


def _row(model: Any, panel: Panel, count: int, every: int) -> Row:
    series, dates = weekly_series(panel.sales, panel.stores, panel.drivers), origins(panel)[::-every]
    begun = series.filter(pl.col("week") <= min(dates)).select(KEY).unique(maintain_order=True)
    drawn = begun.filter(pl.int_range(pl.len()).shuffle(seed=0).over("level") < count)
    sample = series.join(drawn, KEY, "semi", maintain_order="left")

    start = time.process_time()
    theirs = pl.concat(forecast_next_week(model, sample, panel.drivers, origin) for origin in dates)
    middle = time.process_time()
    ours = panel.backtest().forecasts.filter(pl.col("level").is_in(LEVELS))
    their_ms, our_ms = 1000 * (middle - start) / _count(theirs), 1000 * (time.process_time() - middle) / _count(ours)

    outcomes = theirs.drop("forecast").join(sample.select(*KEY, "week", actual="units").drop_nulls(), [*KEY, "week"])
    return {
        "panel": panel.name,
        "forecasts": _count(theirs),
        "CASP's loss over Chronos-2's": geometric_mean(_losses(outcomes, ours) / _losses(outcomes, theirs)),
        "Chronos-2's ms": their_ms,
        "CASP's ms": our_ms,
        "times faster": their_ms / our_ms,
    }


def _count(forecasts: pl.DataFrame) -> int:
    return forecasts.n_unique([*KEY, "week"])


def _losses(outcomes: pl.DataFrame, forecasts: pl.DataFrame) -> pl.Series:
    """Summed for each level and quantile. A week with no forecast counts as a forecast of 0."""
    keys = [*KEY, "week", "quantile"]
    pairs = outcomes.join(forecasts.select(*keys, "forecast"), keys, "left", validate="1:1")
    pairs = pairs.with_columns(scored_forecast=pl.col("forecast").fill_null(0))
    return pairs.group_by("level", "quantile").agg(loss=check_loss().sum()).sort("level", "quantile")["loss"]


if __name__ == "__main__":
    typer.run(main)
