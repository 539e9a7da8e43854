"""The whole way from simulated sales to orders, through the library."""

import numpy as np
import polars as pl
import pytest

import casp
from tests.ordering.support import week

PAIRS = pl.DataFrame({"store": [f"s{n}" for n in range(6)]}).join(
    pl.DataFrame({"product": ["tea", "jam"]}), how="cross"
)
SALES = pl.DataFrame({"week": [week(-n) for n in range(70)]}).join(PAIRS, how="cross")
SALES = SALES.with_columns(units=np.random.default_rng(0).poisson(20, len(SALES)))
STOCK = PAIRS.with_columns(on_hand=0)
PRODUCTS = pl.DataFrame({"product": ["tea", "jam"], "category": "pantry", "cost": 2.0})


def test_a_week_entered_twelve_times_too_large_sends_nothing_until_it_is_released():
    right = casp.forecast(SALES, stock=STOCK, lead_time=3, shortage_cost=1, holding_cost=0.2)
    assert right.order_file()["units"].sum() == pytest.approx(12 * 23, rel=0.08)  # 23 is best for a known rate of 20
    mistyped = SALES.with_columns(pl.col("units") * pl.when(week=week(0), store="s1").then(12).otherwise(1))
    wrong = casp.forecast(mistyped, stock=STOCK)
    assert wrong.order_lines.drop_nulls("held")["store"].to_list() == ["s1", "s1"]
    assert (len(wrong.order_file()), len(wrong.order_file(pl.DataFrame({"store": ["s1"]})))) == (10, 12)


def test_an_adjustment_is_the_forecast_and_leaves_other_weeks_alone():
    fair = pl.DataFrame([{"category": "pantry", "week": week(1), "units": 500, "who": "buying", "why": "a fair"}])
    plain, adjusted = (casp.forecast(SALES, products=PRODUCTS, horizon=2, adjustments=rows) for rows in (None, fair))
    assert adjusted.forecasts.filter(level="total", horizon=1)["mean"].sum() == pytest.approx(500)
    assert adjusted.forecasts.filter(horizon=2).equals(plain.forecasts.filter(horizon=2))
    before = plain.forecasts.filter(level="store", horizon=1)["mean"].sum()
    assert adjusted.adjustments["unadjusted_mean"].sum() == pytest.approx(before)


def test_an_inventory_backtest_scores_the_weeks_asked_for():
    tables = casp.inventory_backtest(SALES, products=PRODUCTS, weeks=10, lead_time=3, service_levels=[0.5])
    as_set, halfway = tables.savings().head(2).iter_rows(named=True)
    demand = SALES.filter(pl.col("week") > week(-10))["units"].sum()
    assert tables.inventory.filter(aim="as set")["demand"].sum() == demand
    assert halfway["cycle_service"] < 0.7 < 0.85 < as_set["cycle_service"]
