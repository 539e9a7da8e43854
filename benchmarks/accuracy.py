"""CASP on the real panels: against the losses stored with them, its calibration, its parts and the other rules."""

import json
from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any, get_args

import polars as pl

from benchmarks.bench import Bench
from benchmarks.panels import QUANTILES, Panel
from benchmarks.table import Row, Table
from casp import scoring
from casp.options import Method, Part

LEVELS = ("store", "chain")
Losses = dict[tuple[str, float], float]  # by level and quantile


def run(bench: Bench) -> Iterator[Table]:
    if not (panels := bench.panels[: bench.size(None, quick=1)]):
        return
    losses = {panel.name: _losses(panel) for panel in panels}

    def by_panel(ratio: Callable[[Panel], float]) -> Row:
        ratios = {panel.name: ratio(panel) for panel in panels}
        return ratios | {"all": geometric_mean(ratios.values())}

    def against(peer: str | None) -> Row:
        return by_panel(lambda panel: _over(losses[panel.name], _stored_losses(panel, peer)))

    def changed(**options: Any) -> Row:
        return by_panel(lambda panel: _over(_losses(panel, **options), losses[panel.name]))

    peers = {"the best peer": None, "AutoETS": "AutoETS", "LightGBM": "LightGBM"}
    yield Table("CASP's loss over the peers'", [{"over": name} | against(peer) for name, peer in peers.items()])
    yield Table("Outcomes at or under each quantile, in percent", [row for p in panels for row in _coverage(p)])
    yield Table(
        "Loss without each part, over the loss with all",
        [{"without": part} | changed(without=[part]) for part in get_args(Part)]
        + [{"without": "a plan"} | changed(known_drivers=False)],
    )
    methods = bench.size(get_args(Method), quick=("casp", "casp-step1"))
    yield Table("Check loss at 0.95 over step 1's", [row for panel in panels for row in _rules(panel, methods)])


def _losses(panel: Panel, **options: Any) -> Losses:
    summary = scoring.summarise(panel.backtest(**options), by=["level"]).filter(pl.col("level").is_in(LEVELS))
    summed = summary.select("level", "quantile", pl.col("check_loss") * pl.col("rows"))
    return {(level, quantile): loss for level, quantile, loss in summed.rows()}


def _stored_losses(panel: Panel, peer: str | None) -> Losses:
    """One peer's, or the best of each cell."""
    stored = json.loads((panel.folder / "peers.json").read_text())
    cells = {(level, quantile): stored[level][str(quantile)] for level in LEVELS for quantile in QUANTILES}
    return {cell: peers[peer] if peer else min(peers.values()) for cell, peers in cells.items()}


def _over(losses: Losses, reference: Losses) -> float:
    return geometric_mean(losses[cell] / reference[cell] for cell in reference)


def _coverage(panel: Panel) -> Iterator[Row]:
    tables = panel.backtest(quantiles=[0.5, 0.8, 0.95, 0.99], horizon=13, lead_time=4)
    summary, orders = scoring.summarise(tables), scoring.score_orders(tables)
    for level in LEVELS:
        forecasts = summary.filter(level=level)
        rows = {f"{q}": forecasts.filter(horizon=1, quantile=q) for q in (0.5, 0.8, 0.95, 0.99)}
        rows |= {f"0.95, week {ahead}": forecasts.filter(horizon=ahead, quantile=0.95) for ahead in (4, 13)}
        rows["0.95, 4-week order"] = orders.filter(level=level)
        yield {"panel": panel.name, "level": level} | {name: 100 * row["coverage"].item() for name, row in rows.items()}


def _rules(panel: Panel, methods: tuple[str, ...]) -> Iterator[Row]:
    ratios = scoring.loss_ratios(panel.backtest(methods=methods, quantiles=[0.95])).filter(pl.col("product").is_null())
    for level in LEVELS:
        rows = {row["method"]: row for row in ratios.filter(level=level).iter_rows(named=True)}
        cells = {name: f"{rows[name]['ratio']:.3f}{'*' * bool(rows[name]['distinct'])}" for name in methods}
        yield {"panel": panel.name, "level": level, "K": rows["casp"]["k"]} | cells
