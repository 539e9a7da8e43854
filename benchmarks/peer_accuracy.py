"""CASP's pinball loss beside the peers': a week ahead, four weeks ahead, and for a four-week order."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from statistics import geometric_mean

import polars as pl

from benchmarks.bench import Bench
from benchmarks.panels import LEVELS, QUANTILES, SCORED_WEEKS, Panel
from benchmarks.peers.backtests import origins, peer_forecasts
from benchmarks.peers.series import KEY, LATER_WEEK, LEAD_TIME, NEXT_WEEK, ORDER, TARGETS
from benchmarks.table import Row, Table
from casp.scoring.losses import check_loss

CASP = "CASP"


def run(bench: Bench) -> Iterator[Table]:
    weeks = bench.size(SCORED_WEEKS, quick=LEAD_TIME + 1)
    cells, costs = [], []
    for whole in bench.panels:
        panel = _corner(whole) if bench.quick else whole
        start = time.process_time()
        ours = _casp_forecasts(panel, weeks)
        seconds = {CASP: time.process_time() - start}
        peers = peer_forecasts(panel, weeks, bench.results / "peers")
        cells.append(_losses(panel, weeks, pl.concat([ours, peers.select(ours.columns)])))
        costs.append(
            {"panel": panel.name} | seconds | dict(peers.select("run", "cpu_seconds").unique().sort("run").rows())
        )
    if cells:
        losses = pl.concat(cells)
        yield Table(
            "CASP's pinball loss over each peer's",
            [row for target in TARGETS for row in _ratios(losses.filter(target=target))],
            "Each is a geometric mean over stores and chains at quantiles 0.5 and 0.95. Under 1, CASP is better.",
        )
        coverage = losses.filter(quantile=0.95).with_columns(pl.col("covered") * 100)
        by_level = coverage.group_by("target", "level", "method", maintain_order=True).agg(pl.col("covered").mean())
        yield Table(
            "Outcomes under the 0.95 quantile, in percent: the mean of the panels",
            by_level.pivot("method", values="covered").to_dicts(),
        )
        yield Table("Summed pinball loss", losses.drop("covered").pivot("method", values="loss").to_dicts())
        yield Table("Processor seconds for these backtests", costs, "CASP's figure covers all three targets.")


def _corner(panel: Panel) -> Panel:
    """A few stores of one product."""
    sales = panel.sales.filter(product=panel.sales["product"].min())
    return replace(panel, sales=sales.filter(pl.col("store").rank("dense") <= 12))


def _casp_forecasts(panel: Panel, weeks: int) -> pl.DataFrame:
    parts = []
    for quantile in QUANTILES:
        tables = panel.backtest(
            weeks=weeks, quantiles=[quantile], horizon=LEAD_TIME, lead_time=LEAD_TIME, service_level=quantile
        )
        for target, rows in {
            NEXT_WEEK: tables.forecasts.filter(horizon=1),
            LATER_WEEK: tables.forecasts.filter(horizon=LEAD_TIME),
            ORDER: tables.orders.rename({"order_up_to": "forecast"}),
        }.items():
            labels = {"target": pl.lit(target), "quantile": pl.lit(quantile), "method": pl.lit(CASP)}
            parts.append(rows.select(*KEY, "week", "forecast", **labels))
    return pl.concat(parts)


def _actuals(panel: Panel, weeks: int) -> pl.DataFrame:
    """The sales of each target that lies wholly within the last `weeks` weeks, and after its series' first week."""
    sales, seen = panel.sales.join(panel.stores, "store"), origins(panel, weeks)[0]
    weekly = pl.concat(
        sales.group_by("product", "week", level=pl.lit(level), unit=level).agg(pl.col("units").sum())
        for level in LEVELS
    ).sort("week")
    return pl.concat(
        weekly.select(
            *KEY, "week", target=pl.lit(target), actual=pl.col("units").rolling_sum(len(ahead)).over(KEY)
        ).filter(pl.col("week") >= pl.col("week").min().over(KEY).clip(seen) + timedelta(weeks=ahead[-1]))
        for target, ahead in TARGETS.items()
    )


def _losses(panel: Panel, weeks: int, forecasts: pl.DataFrame) -> pl.DataFrame:
    """An outcome with no forecast, such as that of a product taken to have ended, counts as a forecast of 0."""
    cell = ["target", "level", "quantile", "method"]
    wanted = _actuals(panel, weeks).join(forecasts.select("quantile", "method").unique(), how="cross")
    pairs = wanted.join(forecasts, [*cell, "product", "unit", "week"], "left", validate="1:1")
    if len(broken := pairs.filter(~pl.col("forecast").is_finite())):
        raise ValueError(f"{panel.name}: {len(broken)} forecasts are not finite, such as {broken.row(0)}")
    return (
        pairs.with_columns(scored_forecast=pl.col("forecast").fill_null(0))
        .group_by(cell)
        .agg(loss=check_loss().sum(), covered=pl.col("actual").le(pl.col("scored_forecast")).mean())
        .sort(pl.col("target").cast(pl.Enum(list(TARGETS))), "level", "quantile", pl.col("method") != CASP, "method")
        .select(pl.lit(panel.name).alias("panel"), pl.all())
    )


def _ratios(losses: pl.DataFrame) -> Iterator[Row]:
    wide = losses.drop("covered").pivot("method", values="loss")
    peers = [method for method in losses["method"].unique(maintain_order=True) if method != CASP]
    wide = wide.with_columns(pl.min_horizontal(peers).alias("best peer of each cell"))
    for name, cells in [
        *((name, cells) for (name,), cells in wide.group_by("panel", maintain_order=True)),
        ("all", wide),
    ]:
        ratios = {peer: geometric_mean(cells[CASP] / cells[peer]) for peer in (*peers, "best peer of each cell")}
        yield {"target": wide["target"][0], "panel": name} | ratios
