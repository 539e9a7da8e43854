"""CASP on the real panels: against the losses stored with them, its calibration, its parts and the other rules."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any, get_args

import polars as pl

from benchmarks.bench import Bench
from benchmarks.panel_scores import EVERY_HORIZON, Score, coverage
from benchmarks.panels import LEVELS, QUANTILES, Panel
from benchmarks.table import Row, Table
from casp import scoring
from casp.options import Method, Part

PEERS = {"the best peer": None, "LightGBM": "LightGBM", "Chronos-2": "Chronos-2"}
OMISSIONS: dict[str, dict[str, Any]] = {part: {"without": [part]} for part in get_args(Part)} | {
    "a plan": {"known_drivers": False},
    "the product master": {"products": None},
}


def run(bench: Bench) -> Iterator[Table]:
    if not (panels := bench.panels[: bench.size(None, quick=1)]):
        return
    scores = {panel.name: Score.of(panel, panel.backtest()) for panel in panels}
    yield Table(
        "CASP's loss over the peers'",
        [{"over": name} | _with_mean({p: s.over(peer) for p, s in scores.items()}) for name, peer in PEERS.items()],
    )
    yield Table("Each cell, over its best peer", [_cells(name, score) for name, score in scores.items()])
    yield Table("The mean's bias, in percent", [{name: 100 * score.bias for name, score in scores.items()}])
    yield Table(
        "Outcomes at or under the 0.95 quantile, in percent",
        [row for panel in panels for row in _coverage(panel, scores[panel.name])],
    )
    yield Table(
        "Loss without each part, over the loss with all",
        [{"without": part} | dict.fromkeys(scores) | _earned(part, panels, scores) for part in OMISSIONS],
        "A panel that lacks a part is left out of its row.",
    )
    methods = bench.size(get_args(Method), quick=("casp", "casp-step1"))
    yield Table("Check loss at 0.95 over step 1's", [row for panel in panels for row in _rules(panel, methods)])


def _with_mean(ratios: dict[str, float]) -> Row:
    return ratios | {"all": geometric_mean(ratios.values()) if ratios else None}


def _cells(name: str, score: Score) -> Row:
    cells = {f"{level}, {quantile}": score.cell(level, quantile) for level in LEVELS for quantile in QUANTILES}
    return {"panel": name} | {title: f"{cell['ratio']:.3f} {cell['peer']}" for title, cell in cells.items()}


def _coverage(panel: Panel, score: Score) -> Iterator[Row]:
    shares = coverage(panel, panel.backtest(**EVERY_HORIZON), score)
    for level in LEVELS:
        percents = {kind: 100 * share for (at, kind), share in shares.items() if at == level}
        yield {"panel": panel.name, "level": level} | percents


def _has(panel: Panel, part: str) -> bool:
    if part == "the product master":
        return panel.products is not None
    return bool(panel.drivers) or part not in ("drivers", "a plan")


def _earned(part: str, panels: list[Panel], scores: dict[str, Score]) -> Row:
    """LightGBM forecast every series, so its loss cancels and leaves the ratio of CASP's two."""
    without = {panel.name: Score.of(panel, panel.backtest(**OMISSIONS[part])) for panel in panels if _has(panel, part)}
    return _with_mean({name: score.over("LightGBM") / scores[name].over("LightGBM") for name, score in without.items()})


def _rules(panel: Panel, methods: tuple[str, ...]) -> Iterator[Row]:
    ratios = scoring.loss_ratios(panel.backtest(methods=methods, quantiles=[0.95])).filter(pl.col("product").is_null())
    for level in LEVELS:
        rows = {row["method"]: row for row in ratios.filter(level=level).iter_rows(named=True)}
        cells = {name: f"{rows[name]['ratio']:.3f}{'*' * bool(rows[name]['distinct'])}" for name in methods}
        yield {"panel": panel.name, "level": level, "K": rows["casp"]["k"]} | cells
