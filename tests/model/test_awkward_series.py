"""Series that open, close, skip weeks, never move or hold mistakes."""

import numpy as np
import polars as pl
import pytest

from tests.model.support import chains, forecast, noisy, promoted, rows, value, week, width


def beside_coffee(tea):
    """Every store reports another product in every week."""
    return pl.concat([rows(tea), rows(noisy(*tea.shape, seed=9), "coffee")])


def flags(tables):
    return tables.flags.filter(product="tea").select("store", "flag", "week").rows()


@pytest.mark.parametrize("before", [np.nan, 0.0])
def test_a_store_that_opened_late_is_forecast_at_its_own_level(before):
    units = noisy(60, 8, level=30)
    units[:40, 0], units[40:, 0] = before, noisy(20, 1)[:, 0]
    assert value(forecast(beside_coffee(units)), "s0") == pytest.approx(100, rel=0.08)


def test_a_store_with_two_weeks_borrows_from_the_others_and_has_a_wider_spread():
    units = noisy(80, 20, noise=0.2)
    units[:, 0] = np.nan
    units[-2:, 0] = 130
    tables = forecast(rows(units))
    assert 100 < value(tables, "s0") < 130
    assert width(tables, "s0") > 1.15 * np.median([width(tables, f"s{store}") for store in range(1, 20)])
    assert flags(tables) == [("s0", "new", week(78))]


def test_a_new_product_borrows_the_others_christmas_and_has_a_wider_spread():
    peak = np.where(np.arange(102) % 52 == 50, 2.0, 1.0)[:, None]
    old = [rows(noisy(102, 10, seed=seed) * peak, f"old {seed}") for seed in range(6)]
    new = noisy(102, 10, seed=7)
    new[:-2] = np.nan
    tables = forecast(pl.concat([*old, rows(new)]))
    assert value(tables, "total") > 1400
    assert width(tables, "s0") > width(tables, "s0", product="old 0")


def test_a_new_product_borrows_the_others_response_to_price():
    panels = [promoted(80, 6, seed) for seed in range(0, 16, 2)]
    old = [rows(units, f"old {number}", price=price) for number, (units, price) in enumerate(panels)]
    new = noisy(80, 6)
    new[:-6] = np.nan
    plan = pl.DataFrame({"week": [week(80)], "price": 3.0})
    tables = forecast(pl.concat([*old, rows(new, price=4.0)]), drivers=["price"], plan=plan)
    assert value(tables, "total") == pytest.approx(600 * 0.75**-3, rel=0.25)


@pytest.mark.parametrize(("others", "flag"), [(rows, "closed"), (beside_coffee, "delisted")])
def test_a_store_that_stopped_gets_no_order_and_leaves_its_chain(others, flag):
    units = noisy(80, 6)
    units[60:, 0] = np.nan
    tables = forecast(others(units), chains(6))
    assert tables.orders.filter(unit="s0", product="tea").is_empty()
    assert value(tables, "c0") == pytest.approx(200, rel=0.08)
    assert flags(tables) == [("s0", flag, week(59))]


@pytest.mark.parametrize("shut", [np.nan, 0.0])
@pytest.mark.parametrize("weeks_since", [1, 3, 10])
@pytest.mark.parametrize("others", [rows, beside_coffee])
def test_six_months_shut_do_not_drag_a_store_down(shut, weeks_since, others):
    units = noisy(70 + weeks_since, 6)
    units[44:70, 0] = shut
    tables = forecast(others(units))
    assert value(tables, "s0") == pytest.approx(100, rel=0.1)
    assert value(tables, "s0", 0.95) < 150


@pytest.mark.parametrize("missing", [np.s_[-1, 0], np.s_[-2, :], np.s_[-4:-1, :]])
def test_a_missing_week_is_unknown(missing):
    units = noisy(60, 6)
    units[missing] = np.nan
    assert value(forecast(rows(units)), "s0") == pytest.approx(100, rel=0.08)


@pytest.mark.parametrize(("rule", "mean"), [("auto", 0.5), ("zero", 0.5), ("unknown", 1.27)])
def test_absent_rows_of_a_slow_seller_are_zeros_unless_a_setting_says_otherwise(rule, mean):
    units = np.random.default_rng(0).poisson(0.5, (100, 20)).astype(float)
    tables = forecast(beside_coffee(np.where(units > 0, units, np.nan)), absent_rows=rule)
    assert value(tables, "total", column="mean") == pytest.approx(20 * mean, rel=0.15)


def test_a_run_of_absences_is_a_delisting_only_if_too_long_for_the_stores_rate():
    units = noisy(100, 4)
    units[:, 0] = np.where(np.arange(100) % 6 == 0, 1, np.nan)
    units[-8:, :2] = np.nan
    assert set(forecast(beside_coffee(units)).orders.filter(product="tea", level="store")["unit"]) == {"s0", "s2", "s3"}


def test_stores_that_never_move_are_forecast_exactly():
    units = noisy(60, 6)
    units[:, 0], units[:, 1] = 0, 5
    tables = forecast(rows(units))
    for quantile in (0.05, 0.5, 0.95):
        assert (value(tables, "s0", quantile), value(tables, "s1", quantile)) == (0, 5)
    assert value(tables, "total") == pytest.approx(405, rel=0.05)


@pytest.mark.parametrize("amount", [0.0, 5.0])
def test_all_stores_at_one_amount(amount):
    tables = forecast(rows(np.full((30, 4), amount)), chains(4), lead_time=2)
    assert (value(tables, "s0", 0.95), value(tables, "total", 0.05)) == (amount, pytest.approx(4 * amount))
    assert tables.orders.filter(unit="c0")["order_up_to"].item() == pytest.approx(4 * amount)


@pytest.mark.parametrize(("weeks", "stores"), [(80, 1), (10, 50), (3, 3), (2, 1)])
def test_few_stores_or_few_weeks(weeks, stores):
    tables = forecast(rows(noisy(weeks, stores)), chains(stores))
    assert value(tables, "total") == pytest.approx(100 * stores, rel=0.12)
    assert 1.02 < value(tables, "s0", 0.95) / value(tables, "s0") < 2.5


def test_two_stores_whose_histories_never_overlap():
    units = noisy(80, 2) * [5, 1]
    units[40:, 0] = units[:40, 1] = np.nan
    tables = forecast(rows(units))
    assert value(tables, "s1") == pytest.approx(100, rel=0.08)
    assert value(tables, "total", column="mean") == value(tables, "s1", column="mean")


def test_a_dying_series_is_not_forecast_below_zero():
    tables = forecast(rows(np.array([[40.0, 30, 20, 10, 2, 0, 0, 1]]).T))
    assert 0 <= value(tables, "s0", 0.05) <= value(tables, "s0") < 10


def test_returns_count_as_no_demand():
    units = noisy(60, 4)
    units[-3, 0] = -250
    tables = forecast(rows(units))
    assert value(tables, "s0") == pytest.approx(100, rel=0.12)
    assert value(tables, "s0", 0.05) > 50


@pytest.mark.parametrize("stores", [1, 2, 12])
@pytest.mark.parametrize("when", [0, 20, 65, 69])
def test_a_mistyped_week_does_not_inflate_orders(stores, when):
    units = noisy(70, stores)
    clean = forecast(rows(units), horizon=4)
    units[when, 0] *= 100
    mistyped = forecast(rows(units), horizon=4)
    assert mistyped.forecasts["forecast"].to_numpy() == pytest.approx(clean.forecasts["forecast"].to_numpy(), rel=0.08)
    assert (("s0", "suspect", week(when)) in flags(mistyped)) == (when > 17)


def test_a_promotion_a_hundred_times_the_median_is_believed():
    deal = (np.arange(90) % 11 == 5)[:, None] * 1.0
    plan = pl.DataFrame({"week": [week(90)], "deal": 1.0})
    tables = forecast(rows(noisy(90, 10) * 120**deal, deal=deal), drivers=["deal"], plan=plan)
    assert value(tables, "s0") == pytest.approx(12_000, rel=0.2)
    assert flags(tables) == []


def test_weeks_out_of_stock_are_not_low_demand():
    units, empty = noisy(60, 4), np.zeros((60, 4), dtype=bool)
    units[-8:, 0], empty[-8:, 0] = 4, True
    assert value(forecast(rows(units, out_of_stock=empty)), "s0") == pytest.approx(100, rel=0.08)
    assert value(forecast(rows(units)), "s0") < 20


@pytest.mark.parametrize("stores", [np.s_[:], np.s_[:1]])
@pytest.mark.parametrize("factor", [0.3, 3, 30])
def test_a_lasting_change_of_level_is_followed(stores, factor):
    units = noisy(100, 10)
    units[-6:, stores] *= factor
    assert np.log(value(forecast(rows(units)), "s0") / 100) == pytest.approx(np.log(factor), rel=0.15)


def test_steady_growth_is_followed():
    tables = forecast(rows(noisy(100, 10) * 1.02 ** np.arange(100)[:, None]), horizon=4)
    assert value(tables, "total", horizon=4) == pytest.approx(1000 * 1.02**103, rel=0.06)


def test_a_store_that_orders_a_case_now_and_then_gets_a_case():
    units = 12.0 * (np.random.default_rng(0).random((150, 30)) < 0.2)
    units[:, 15:] = noisy(150, 15, noise=0.4)
    tables = forecast(rows(units))
    assert np.median([value(tables, f"s{store}") for store in range(15)]) == 0
    assert np.median([value(tables, f"s{store}", 0.95) for store in range(15)]) == pytest.approx(12, abs=1)
