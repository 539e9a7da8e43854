"""Accuracy on real sales, by the scoring script that comes with them."""

import runpy
from statistics import geometric_mean

import polars as pl
import pytest

from benchmarks.panels import read_panels
from tests.model.support import covered, forecast, without_fallback


@pytest.fixture(scope="module")
def backtests(shared):
    return [(panel, without_fallback(panel.backtest())) for panel in read_panels(shared / "panels")]


def test_casp_beats_the_best_outside_forecaster(shared, backtests, tmp_path):
    score, scores = runpy.run_path(shared / "bin" / "score.py")["score"], []
    for panel, tables in backtests:
        tables.forecasts.write_parquet(tmp_path / "backtest.parquet")
        scores.append(geometric_mean(row["ratio"] for row in score(panel.folder, tmp_path / "backtest.parquet")))
    assert len(scores) == 4
    assert max(scores) <= 1
    assert geometric_mean(scores) <= 0.85


def test_the_usual_service_level_is_met(backtests):
    for panel, tables in backtests:
        for level in ("store", "chain"):
            assert 0.92 <= covered(tables.forecasts.filter(level=level, quantile=0.95)) <= 0.98, (panel.name, level)


def test_real_promotion_weeks_are_seldom_taken_for_mistakes(backtests):
    panel = next(panel for panel, _ in backtests if panel.name == "orange_juice")
    suspects = forecast(panel.sales, drivers=panel.drivers).flags.filter(flag="suspect")
    huge = panel.sales.filter(pl.col("units") > 50 * pl.col("units").median().over("store", "product"))
    assert len(huge) > 20
    assert len(huge.join(suspects, on=["week", "store", "product"])) < 0.1 * len(huge)
