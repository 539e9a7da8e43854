"""The measures of one panel's backtest, for the accuracy benchmark and for the tests that hold its targets."""

import runpy
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any, Self

import polars as pl

import casp
from benchmarks.panels import LEVELS, PROMOTIONS, Panel
from benchmarks.peers.series import KEY, LEAD_TIME, NEXT_WEEK, ORDER
from casp.options import DEFAULT_SERVICE_LEVEL, MAX_HORIZON
from casp.scoring.losses import ACTUAL, FORECAST, scored

PROMOTED, FAR = "promotion weeks", f"{MAX_HORIZON} weeks ahead"
# The options of the one backtest that holds all that `coverage` measures.
EVERY_HORIZON: dict[str, Any] = {"horizon": MAX_HORIZON, "lead_time": LEAD_TIME}


@dataclass(frozen=True)
class Score:
    """One week ahead, by the script that comes with the panels, which holds the peers' losses."""

    cells: list[dict[str, Any]]  # one for each level and quantile

    @classmethod
    def of(cls, panel: Panel, tables: casp.Tables) -> Self:
        script = runpy.run_path(str(panel.folder.parents[1] / "bin" / "score.py"))
        with tempfile.TemporaryDirectory() as folder:
            tables.forecasts.filter(horizon=1).write_parquet(path := Path(folder) / "forecasts.parquet")
            return cls(script["score"](panel.folder, path))

    def over(self, peer: str | None = None) -> float:
        """CASP's loss over one peer's, or over that of the best in each cell."""
        return geometric_mean(cell["ratios"][peer] if peer else cell["ratio"] for cell in self.cells)

    @property
    def bias(self) -> float:
        """The summed means over the summed sales, less 1. Chains' means are the sums of their stores'."""
        return float(self.cell("store")["bias"])

    def cell(self, level: str, quantile: float = DEFAULT_SERVICE_LEVEL) -> dict[str, Any]:
        return next(cell for cell in self.cells if (cell["level"], cell["quantile"]) == (level, quantile))


def coverage(panel: Panel, tables: casp.Tables, score: Score) -> dict[tuple[str, str], float]:
    """The share of outcomes at or under the 0.95 quantile, by level and kind of forecast."""
    forecasts = scored(tables).filter(quantile=DEFAULT_SERVICE_LEVEL)
    kinds = {FAR: forecasts.filter(horizon=MAX_HORIZON), ORDER: scored(tables, "orders")}
    if (promoted := _promotion_weeks(panel)) is not None:
        kinds = {PROMOTED: forecasts.filter(horizon=1).join(promoted.lazy(), [*KEY, "week"], "semi")} | kinds
    shares = {}
    for level in LEVELS:
        shares[level, NEXT_WEEK] = score.cell(level)["covered"]
        for kind, rows in kinds.items():
            shares[level, kind] = rows.filter(level=level).select(ACTUAL.le(FORECAST).mean()).collect().item()
    return {key: share for key, share in shares.items() if share is not None}


def _promotion_weeks(panel: Panel) -> pl.DataFrame | None:
    """The weeks in which a store, or at least half of a chain's stores, promoted a product."""
    if not (marks := [name for name in panel.drivers if name in PROMOTIONS]):
        return None
    rows = panel.sales.join(panel.stores, "store").with_columns(promoted=pl.any_horizontal(pl.col(marks) > 0))
    return pl.concat(
        rows.group_by("product", "week", level=pl.lit(level), unit=level).agg(pl.col("promoted").mean())
        for level in LEVELS
    ).filter(pl.col("promoted") >= 0.5)
