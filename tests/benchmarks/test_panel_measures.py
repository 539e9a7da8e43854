from pathlib import Path

import numpy as np
import polars as pl

import casp
from benchmarks.panel_scores import FAR, PROMOTED, Score, coverage
from benchmarks.panels import Panel
from benchmarks.peer_accuracy import _actuals
from benchmarks.peers.series import NEXT_WEEK, ORDER
from tests.model.support import chains, rows, week


def panel_of(sales, stores, drivers=()):
    return Panel("simulated", Path(), sales, chains(stores, 1), None, drivers)


def test_a_chains_promotion_week_is_one_in_which_half_its_stores_promote():
    display = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0]])
    panel = panel_of(rows(np.ones((3, 3)), display=display), 3, ("display",))
    outcomes = [("store", "s0", 0, 9), ("store", "s0", 1, 9), ("store", "s0", 2, 5), ("store", "s2", 2, 9)]
    outcomes += [("chain", "c0", 1, 9), ("chain", "c0", 2, 5)]
    forecasts = pl.DataFrame(
        {"level": level, "unit": unit, "week": week(number), "actual": float(actual)}
        for level, unit, number, actual in outcomes
    ).with_columns(product=pl.lit("tea"), horizon=1, quantile=0.95, scored_forecast=5.0)
    score = Score([{"level": level, "quantile": 0.95, "covered": 0.9} for level in ("store", "chain")])
    shares = coverage(panel, casp.Tables(forecasts), score)
    assert (shares["store", PROMOTED], shares["chain", PROMOTED]) == (0.5, 1)
    assert ("store", FAR) not in shares


def test_a_launch_is_scored_only_from_origins_that_have_seen_it():
    units = np.column_stack([np.ones(12), [np.nan] * 6 + [1, 2, 3, 4, 5, 6]])
    actuals = _actuals(panel_of(rows(units), 2), 8)
    assert actuals.filter(unit="s1", target=NEXT_WEEK)["actual"].to_list() == [2, 3, 4, 5, 6]
    assert actuals.filter(unit="s1", target=ORDER)["actual"].to_list() == [14, 18]
    assert actuals.filter(unit="s0", target=ORDER)["week"].min() == week(7)
