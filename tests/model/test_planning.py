"""Objectives, horizons, plans, hierarchies and the user's own forecast."""

from datetime import timedelta

import holidays
import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import casp
from tests.model.support import START, backtest, chains, covered, forecast, noisy, promoted, rows, value, week, width

SALES, STORES = rows(noisy(120, 20)), chains(20)


def order(tables, unit, column="order_up_to", product="tea"):
    return tables.orders.filter(unit=unit, product=product)[column].item()


def test_quantiles_match_those_of_the_distribution_that_made_the_sales():
    stores = forecast(SALES).forecasts.filter(level="store").group_by("quantile").agg(pl.col("forecast").mean())
    for quantile, found in stores.iter_rows():
        assert found == pytest.approx(100 * np.exp(0.1 * norm.ppf(quantile)), rel=0.02)


def test_costs_of_four_and_one_mean_the_quantile_at_four_fifths():
    tables = forecast(SALES, shortage_cost=4, holding_cost=1, quantiles=[0.8])
    assert (order(tables, "s0"), order(tables, "s0", "service_level")) == (value(tables, "s0", 0.8), 0.8)


@pytest.mark.parametrize("a", [-0.05, 0.05])
def test_a_linex_order_is_the_mean_less_half_a_times_the_variance(a):
    orders = forecast(SALES, linex=a).orders.filter(level="store")
    assert (orders["order_up_to"] - orders["mean"]).mean() == pytest.approx(-a * 10**2 / 2, rel=0.25)


def test_the_most_particular_override_wins():
    overrides = [
        {"product": "tea", "chain": "c0", "service_level": 0.99},
        {"product": "tea", "shortage_cost": 3, "holding_cost": 1},
        {"chain": "c0", "service_level": 0.6},
    ]
    tables = forecast(pl.concat([SALES, SALES.with_columns(product=pl.lit("jam"))]), STORES, overrides=overrides)
    levels = [order(tables, unit, "service_level", p) for p in ("tea", "jam") for unit in ("s0", "c0", "s1")]
    assert levels == [0.99, 0.99, 0.75, 0.6, 0.6, 0.95]


def wandering(weeks, stores, seed):
    random = np.random.default_rng(seed)
    steps = random.normal(0, 0.04, (weeks, stores)) + random.normal(0, 0.02, (weeks, 1))
    return noisy(weeks, stores, level=500, noise=0.04, seed=seed + 100) * np.exp(steps.cumsum(axis=0))


def test_far_horizons_and_lead_times_are_calibrated():
    sales = pl.concat(rows(wandering(160, 24, seed), str(seed)) for seed in range(3))
    tables = backtest(sales, chains(24, 6), weeks=52, horizon=13, lead_time=6, quantiles=[0.9], service_level=0.9)
    for level in ("store", "chain"):
        for horizon in (1, 4, 13):
            assert covered(tables.forecasts.filter(level=level, horizon=horizon)) == pytest.approx(0.9, abs=0.06)
        assert covered(tables.orders.filter(level=level)) == pytest.approx(0.9, abs=0.06)


def test_the_lead_times_safety_stock_allows_for_correlation_across_weeks():
    def safety(sales):
        orders = [forecast(sales, lead_time=weeks).orders.filter(level="store") for weeks in (1, 9)]
        one, nine = ((table["order_up_to"] - table["mean"]).sum() for table in orders)
        return nine / one

    assert safety(SALES) == pytest.approx(3, rel=0.2)
    assert safety(rows(wandering(120, 20, 0))) > 9


def test_a_chains_spread_follows_how_its_stores_move_together():
    together = rows(noisy(120, 40) * np.exp(np.random.default_rng(1).normal(0, 0.1, (120, 1))))
    apart = rows(noisy(120, 40))
    assert width(forecast(together), "total") == pytest.approx(2 * 1.645 * 0.1, rel=0.25)
    assert width(forecast(apart), "total") == pytest.approx(2 * 1.645 * 0.1 / 40**0.5, rel=0.25)
    assert [forecast(sales).models["k"].item() for sales in (together, apart)] == [1, 0]


def test_a_users_own_weighted_aggregate():
    weights = pl.DataFrame({"unit": ["depot", "depot", "all"], "store": ["s0", "s1", "s0"], "weight": [2.0, 0.5, 1.0]})
    tables = forecast(SALES, weights=weights)
    first, second = (value(tables, store, column="mean") for store in ("s0", "s1"))
    assert value(tables, "depot", column="mean", level="weighted") == pytest.approx(2 * first + 0.5 * second)
    assert value(tables, "depot", 0.95) == pytest.approx(250 + 1.645 * np.hypot(20, 5), rel=0.05)


@pytest.fixture(scope="module")
def priced():
    units, price = promoted(120, 10)
    return rows(units, price=price)


def test_a_plan_moves_the_forecast_by_the_elasticity(priced):
    plan = pl.DataFrame({"week": [week(120), week(121)], "price": [4.0, 3.0]})
    tables = forecast(priced, drivers=["price"], plan=plan, horizon=2)
    assert [value(tables, "total", horizon=h) for h in (1, 2)] == pytest.approx([1000, 1000 * 0.75**-3], rel=0.06)


def test_without_a_plan_the_price_is_regular_and_the_spread_is_wider(priced):
    tables = forecast(priced, drivers=["price"])
    assert value(tables, "total") == pytest.approx(1000, rel=0.12)
    assert 1800 < value(tables, "total", 0.95) < 3000
    assert "regular prices are assumed" in tables.notes["note"].item()


def test_a_store_left_out_of_the_plan_has_a_wider_spread(priced):
    tables = forecast(priced, drivers=["price"], plan=pl.DataFrame({"week": [week(120)], "store": "s0", "price": 4.0}))
    assert width(tables, "s1") > 2 * width(tables, "s0")


@pytest.mark.parametrize("price", [0.04, 399.0])
def test_a_mistyped_price_is_refused_by_name(priced, price):
    plan = pl.DataFrame({"week": [week(120)], "product": "tea", "price": price})
    with pytest.raises(
        casp.InputError, match=f"product tea has a price of {price:g}, but so far it has been from 3 to 4"
    ):
        forecast(priced, drivers=["price"], plan=plan)


def test_a_backtest_says_whether_it_knew_the_drivers(priced):
    known, unknown = (backtest(priced, drivers=["price"], known_drivers=choice) for choice in (True, False))
    assert "taken as known" in known.notes["note"].item()
    assert "taken as unknown" in unknown.notes["note"].item()
    assert known.scores["crps"].sum() < 0.5 * unknown.scores["crps"].sum()


def test_a_planned_closure_lasts_and_beats_a_products_plan(priced):
    plan = pl.DataFrame(
        [(week(121), "s0", None, None, True), *((week(w), None, "tea", 4.0, False) for w in (120, 121, 122))],
        schema=["week", "store", "product", "price", "closed"],
        orient="row",
    )
    tables = forecast(priced, drivers=["price"], plan=plan, horizon=3, lead_time=3)
    assert [value(tables, "s0", horizon=h) for h in (1, 2, 3)] == pytest.approx([100, 0, 0], rel=0.08)
    assert value(tables, "total", horizon=3) == pytest.approx(900, rel=0.05)
    assert order(tables, "s0", "mean") == pytest.approx(100, rel=0.08)


def test_a_country_places_a_holiday_that_moves():
    ascensions = holidays.country_holidays("DE", years=range(2021, 2025), language="en_US").get_named("Ascension")
    peaks = sorted((day - START) // timedelta(weeks=1) for day in ascensions)
    units = noisy(peaks[-1], 10, noise=0.05)
    units[peaks[:-1]] *= 1.5
    assert value(forecast(rows(units), country="DE"), "total") == pytest.approx(1500, rel=0.1)
    assert value(forecast(rows(units)), "total") < 1200


def test_last_christmas_is_expected_again_after_one_year():
    units = noisy(102, 10)
    units[50] *= 2.5
    tables = forecast(rows(units), horizon=3)
    assert [value(tables, "total", horizon=h) for h in (1, 3)] == pytest.approx([2500, 1000], rel=0.2)


def test_casp_corrects_the_users_own_forecast_and_adds_quantiles():
    random = np.random.default_rng(0)
    foreseen = 100 * np.exp(random.normal(0, 0.5, (121, 12)))
    missed = np.exp(0.3 * np.sin(np.arange(121) / 11 + 3.2))[:, None]
    truth = foreseen * missed
    eta = rows(foreseen).rename({"units": "forecast"})
    tables = forecast(rows((truth * noisy(121, 12, noise=0.05) / 100)[:120]), eta=eta)
    assert value(tables, "total") == pytest.approx(truth[120].sum(), rel=0.1)
    assert foreseen[120].sum() < 0.8 * truth[120].sum()
    assert width(tables, "s0") < 0.7


@pytest.mark.parametrize("too_high", [1.0, 1.4])
def test_a_noisy_own_forecast_gives_unbiased_means(too_high):
    units = 100 * np.exp(np.random.default_rng(0).normal(0, 0.7, (101, 60)))
    eta = rows(too_high * units[:-1]).rename({"units": "forecast"})  # last week's sales
    totals = backtest(rows(units[1:]), eta=eta).forecasts.filter(level="total")
    assert totals["mean"].sum() == pytest.approx(totals["actual"].sum(), rel=0.06)


def test_the_naive_methods_repeat_last_week_and_last_year():
    units = noisy(60, 3)
    tables = forecast(rows(units), methods=["last-week", "seasonal-naive"])
    assert value(tables, "s1", method="last-week") == pytest.approx(units[-1, 1])
    assert value(tables, "total", column="mean", method="seasonal-naive") == pytest.approx(units[-52].sum())


def test_fixed_values_and_the_marginal_likelihood_set_the_prior():
    sales = rows(wandering(80, 20, 0))
    assert forecast(sales, k=0, tau=0.5, beta=0.25).models.select("k", "tau", "beta").row(0) == pytest.approx(
        (0, 0.5, 0.25)
    )
    learnt, likeliest = (forecast(sales, prior=prior) for prior in ("past-weeks", "marginal-likelihood"))
    assert learnt.models.select("tau", "beta").row(0) != likeliest.models.select("tau", "beta").row(0)


def test_the_window_and_the_lag_choose_the_side_information():
    units = noisy(120, 30)
    units[-20:] *= np.exp(np.random.default_rng(1).normal(0, 0.2, (20, 1)) * np.resize([1, -1], 30))
    recent, lagged = (forecast(rows(units), window=30, lag=lag).models for lag in (0, 25))
    assert (recent["weeks"].item(), recent["k"].item(), lagged["k"].item()) == (30, 1, 0)


def test_a_chain_is_scored_on_the_stores_that_reported():
    units = noisy(60, 4)
    units[-1, 0] = np.nan
    tables = backtest(rows(units), chains(4), weeks=1)
    assert value(tables, "c0", column="actual") == units[-1, 2]
    assert [value(tables, "c0", column=c) for c in ("forecast", "scored_forecast")] == pytest.approx(
        [200, 100], rel=0.08
    )
