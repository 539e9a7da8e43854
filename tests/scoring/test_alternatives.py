"""Gains over simple rules, categories' scores and planners' adjustments, against sums done by hand."""

import numpy as np
import polars as pl
import pytest

from casp import scoring
from casp.tables import Tables, as_table
from tests.scoring.backtests import START, backtest, rows

SOLD = np.full((6, 2), 10.0)


def test_each_gain_is_on_the_rows_that_the_two_methods_share():
    easy, hard = {"product": "tea", "quantile": 0.5}, {"product": "jam", "quantile": 0.5}
    tables = backtest(
        rows("casp", 11, SOLD, **easy),
        rows("casp", 30, SOLD, **hard),
        rows("moving-average", 14, SOLD, **easy),
        rows("moving-average", 48, SOLD, **hard),
        rows("poet", 12, SOLD, **easy),
    )
    own = tables.forecasts.filter(method="casp", product="tea").select("week", "product", store="unit", forecast=12.0)
    tables = scoring.with_own_forecasts(tables, own)

    overall = scoring.gains(tables).filter(pl.col("product").is_null())
    assert set(overall["method"]) == {"casp"}
    assert dict(overall.select("reference", "ratio").rows()) == pytest.approx({"moving-average": 21 / 42, "own": 1 / 2})
    assert any("own covers 12 of the 24" in note for note in tables.notes["note"])
    assert scoring.gains(backtest(rows("casp", 11, SOLD))).is_empty()


def test_categories_are_scored_on_the_stores_that_reported():
    drinks, snacks = rows("casp", 20, SOLD, mean=16.0, product="drinks"), rows("casp", 8, SOLD, product="snacks")
    both = pl.concat([drinks.with_columns(scored_forecast=15.0), snacks]).rename({"product": "category"})
    tables = Tables(category_forecasts=as_table("category_forecasts", both.with_columns(grouping=pl.lit("category"))))
    scores = scoring.score_categories(tables).select("category", "check_loss", "coverage", "bias", "wape").rows()
    assert [row[0] for row in scores] == [None, "drinks", "snacks"]
    expected = [(1.15, 0.5, 0, 0.2), (0.5, 1, 0.2, 0.2), (1.8, 0, -0.2, 0.2)]
    np.testing.assert_allclose([row[1:] for row in scores], expected, atol=1e-12)


def test_adjustments_are_judged_by_their_latest_forecast():
    columns = ["unit", "horizon", "who", "why", "unadjusted_mean", "mean", "actual"]
    adjusted = pl.DataFrame(
        [
            ("1", 1, "buying", "fair", 100.0, 150.0, 140.0),
            ("1", 2, "buying", "fair", 100.0, 900.0, 140.0),
            ("2", 1, "stores", "roadworks", 50.0, 20.0, 40.0),
            ("3", 1, "stores", "roadworks", 50.0, 20.0, None),
        ],
        columns,
        orient="row",
    ).with_columns(product=pl.lit("tea"), week=START)
    scores = scoring.score_adjustments(adjusted).select("who", "rows", "error", "error_saved", "helped")
    assert scores.rows() == [(None, 2, 30, 0.4, True), ("buying", 1, 10, 0.75, True), ("stores", 1, 20, -1, False)]
    assert scoring.score_adjustments(adjusted.clear()).is_empty()
