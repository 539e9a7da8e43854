"""Accuracy on real sales, by the scoring script that comes with them."""

from statistics import geometric_mean

import polars as pl
import pytest

from benchmarks.panel_scores import EVERY_HORIZON, FAR, PROMOTED, Score, coverage
from benchmarks.panels import DRIVERS, LEVELS, read_panels
from benchmarks.peers.series import NEXT_WEEK, ORDER
from tests.model.support import forecast

# Most of these sell a few units or none, and a whole-numbered quantile covers more than its level.
COUNTS = {("vn2", "store"), ("journey", "store")}
# The targets that are not met, with the figure measured. Meeting one fails its test until it is struck off here.
MISSED = {
    ("loss", "iowa"): 1.008,
    ("orange_juice", "store", PROMOTED): 0.910,
    ("orange_juice", "store", FAR): 0.91999,
    ("orange_juice", "chain", PROMOTED): 0.887,
    ("orange_juice", "chain", FAR): 0.899,
    ("orange_juice", "chain", ORDER): 0.903,
    ("rossmann", "store", FAR): 0.870,
    ("rossmann", "chain", FAR): 0.713,
    ("rossmann", "chain", ORDER): 0.904,
}


def case(*key):
    marks = [pytest.mark.xfail(reason=f"measured {MISSED[key]}", strict=True)] if key in MISSED else []
    return pytest.param(key, marks=marks, id=", ".join(key))


@pytest.fixture(scope="module")
def panels(shared):
    return {panel.name: panel for panel in read_panels(shared / "panels")}


@pytest.fixture(scope="module")
def measured(panels):
    """One backtest of each panel gives every figure."""
    figures = {}
    for name, panel in panels.items():
        tables = panel.backtest(**EVERY_HORIZON)
        score = Score.of(panel, tables)
        figures["fallbacks", name] = tables.models.filter(status="fallback")["message"].to_list()
        figures["loss", name], figures["bias", name] = score.over(), score.bias
        figures |= {(name, *key): share for key, share in coverage(panel, tables, score).items()}
    return figures | {("loss", "all"): geometric_mean(figures["loss", name] for name in DRIVERS)}


@pytest.mark.parametrize("name", DRIVERS)
def test_no_product_falls_back(measured, name):
    assert measured["fallbacks", name] == []


@pytest.mark.parametrize("key", [case("loss", "all")])
def test_casp_is_well_ahead_of_the_best_outside_forecaster(measured, key):
    assert measured[key] <= 0.87


@pytest.mark.parametrize("key", [case("loss", name) for name in DRIVERS])
def test_no_panel_is_lost_to_the_best_outside_forecaster(measured, key):
    assert measured[key] <= 1


@pytest.mark.parametrize("key", [case("bias", name) for name in DRIVERS])
def test_the_mean_is_unbiased(measured, key):
    assert abs(measured[key]) <= 0.05


@pytest.mark.parametrize(
    "key",
    [
        case(name, level, kind)
        for name, drivers in DRIVERS.items()
        for level in LEVELS
        for kind in (NEXT_WEEK, PROMOTED, FAR, ORDER)
        if drivers or kind != PROMOTED
    ],
)
def test_the_usual_service_level_is_met(measured, key):
    assert 0.92 <= measured[key] <= (1 if key[:2] in COUNTS else 0.98)


def test_missed_targets_are_missed_by_what_is_stated(measured):
    """An expected failure alone would let a figure get any amount worse."""
    assert {key: measured[key] for key in MISSED} == pytest.approx(MISSED, abs=0.01)


def test_real_promotion_weeks_are_seldom_taken_for_mistakes(panels):
    panel = panels["orange_juice"]
    suspects = forecast(panel.sales, drivers=panel.drivers).flags.filter(flag="suspect")
    huge = panel.sales.filter(pl.col("units") > 50 * pl.col("units").median().over("store", "product"))
    assert len(huge) > 20
    assert len(huge.join(suspects, on=["week", "store", "product"])) < 0.1 * len(huge)
