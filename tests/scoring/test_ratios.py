from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.signal import lfilter

from casp import scoring
from casp.errors import InputError
from casp.scoring.intervals import ratio_intervals
from casp.tables import Tables
from tests.scoring.backtests import START, backtest, rows

ACTUAL = np.random.default_rng(0).normal(100, 10, (26, 20))


def overall(ratios, method):
    return ratios.filter(pl.col("product").is_null(), method=method).row(0, named=True)


def test_ratio_is_check_loss_over_the_references_on_rows_both_have():
    actual = [[10, 20, np.nan], [30, 40, 5]]
    models = pl.DataFrame({"method": "poet", "product": "tea", "origin": [START - timedelta(7), START], "k": [2, 4]})
    tables = backtest(
        rows("poet", [[20, 10, 1], [30, 40, np.nan]], actual),
        rows("casp", [[10, 20, 1], [30, 60, 900]], actual),
        models=models,
    )
    poet = overall(scoring.loss_ratios(tables), "poet")
    assert (poet["reference"], poet["k"], poet["low"], poet["distinct"]) == ("casp", 3, None, False)
    assert (poet["loss"], poet["ratio"]) == pytest.approx((0.1 * 10 + 0.9 * 10, 10 / (0.1 * 20)))


@pytest.mark.parametrize(
    ("methods", "reference"),
    [(["poet", "casp", "casp-step1"], "casp-step1"), (["poet", "casp"], "casp"), (["poet", "bcv"], "poet")],
)
def test_reference(methods, reference):
    tables = backtest(*(rows(method, 110, ACTUAL) for method in methods))
    assert set(scoring.loss_ratios(tables)["reference"]) == {reference}
    assert set(scoring.loss_ratios(tables, methods[1])["reference"]) == {methods[1]}
    with pytest.raises(InputError, match="no method nope"):
        scoring.loss_ratios(tables, "nope")


def test_says_which_methods_cannot_be_told_apart():
    tables = backtest(*(rows(method, q, ACTUAL) for method, q in {"casp": 112.6, "poet": 113, "bcv": 140}.items()))
    assert scoring.verdicts(scoring.loss_ratios(tables)) == [
        "bcv against casp: worse in 1 of 1 comparisons.",
        "poet and casp cannot be told apart on these weeks.",
    ]


def test_says_when_a_steady_difference_is_slight():
    tables = backtest(rows("casp", ACTUAL + 100, ACTUAL), rows("poet", ACTUAL + 100.5, ACTUAL))
    assert scoring.verdicts(scoring.loss_ratios(tables)) == [
        "poet against casp: worse in 1 of 1 comparisons; these differences are under 1%."
    ]


def test_batches_and_lazy_frames_give_the_same_table():
    batches = [
        backtest(rows("casp", 113, ACTUAL + shift, product=name), rows("poet", 120, ACTUAL + shift, product=name))
        for shift, name in enumerate(["tea", "jam"])
    ]
    whole = scoring.loss_ratios({"forecasts": Tables.concat(batches).forecasts.lazy()})
    assert_frame_equal(scoring.ratios_from_weeks(pl.concat(map(scoring.weekly_losses, batches))), whole)
    assert overall(whole, "poet")["loss"] == pytest.approx(
        whole.drop_nulls("product").filter(method="poet")["loss"].sum()
    )


def test_perfect_forecasts_and_empty_backtests():
    ratios = scoring.loss_ratios(backtest(rows("casp", ACTUAL, ACTUAL), rows("poet", 100, ACTUAL)))
    assert [overall(ratios, method)["ratio"] for method in ("casp", "poet")] == [1, None]
    assert not ratios["distinct"].any()
    assert scoring.loss_ratios(Tables()).is_empty()


def test_compare_sets_each_method_against_itself_in_the_other_run():
    corrected = np.where(np.arange(26)[:, None] == 3, 0, ACTUAL)
    a = backtest(rows("casp", ACTUAL + 10, ACTUAL), rows("poet", ACTUAL + 20, ACTUAL))
    b = backtest(rows("poet", ACTUAL + 5, corrected), rows("bcv", ACTUAL + 30, ACTUAL))
    table = scoring.compare(a, b)
    assert [overall(table, method)["ratio"] for method in ("poet", "bcv")] == pytest.approx([0.25, 3])
    assert "poet against the other run: better in 1 of 1 comparisons." in scoring.verdicts(table)
    with pytest.raises(InputError, match="nothing to compare"):
        scoring.compare(a, backtest(rows("casp", 1, ACTUAL, product="jam")))


@pytest.mark.parametrize(
    ("weeks", "horizon", "memory"), [(26, 1, 0), (26, 1, 0.5), (26, 4, 0), (26, 13, 0), (8, 1, 0.3), (104, 1, 0.7)]
)
def test_intervals_cover_the_true_ratio_when_weeks_are_dependent(weeks, horizon, memory):
    """Skewed weekly losses with a true ratio of 1.1, autocorrelated and overlapping over the horizon."""
    trials = 2000
    shocks = np.random.default_rng(1).normal(size=(3, trials, weeks + 50))
    common, first, second = lfilter(np.full(horizon, np.sqrt((1 - memory**2) / horizon)), [1, -memory], shocks)[
        ..., 50:
    ]
    trial, week = np.indices((trials, weeks)).reshape(2, -1)
    losses = {"loss": 1.1 * np.exp(common / 2 + first / 5), "reference_loss": np.exp(common / 2 + second / 5)}
    weekly = pl.DataFrame(
        {"trial": trial, "week": week, "horizon": horizon} | {k: v.ravel() for k, v in losses.items()}
    )
    intervals = ratio_intervals(weekly, ["trial", "horizon"])
    coverage = ((intervals["low"] < 1.1) & (intervals["high"] > 1.1)).mean()
    assert 0.90 < coverage < 0.97
