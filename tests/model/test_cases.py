"""Kinds of sales whose right forecast is plain, and their neighbours: one store for all, a slump for a spike."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import casp
from tests.model import cases
from tests.model.cases import JUNE, by_week, calendar, draw, frame, seeded, staple


@pytest.mark.parametrize("name", cases.CASES)
def test_a_plain_case_holds(name):
    holds, line = cases.CASES[name]()
    assert holds, line


def in_weeks(weeks, first, last):
    number = np.array([week.isocalendar().week for week in weeks])
    return (number >= first) & (number <= last)


def sold(weeks, mean, past, *, written, stores=12, others=(), **options):
    rng = seeded(1)
    units = draw(rng, mean[:past], stores)
    rows = frame(weeks, units if written else np.where(units > 0, units, np.nan))
    return casp.forecast(pl.concat([rows, staple(rng, weeks, past, stores), *others]), **{"horizon": 4} | options)


@pytest.mark.parametrize("written", [True, False])
@pytest.mark.parametrize(("stores", "level"), [(12, 60), (1, 60), (40, 0.8)])
@pytest.mark.parametrize("first_forecast", [date(2025, 4, 21), date(2025, 8, 25)])
def test_a_summer_line_opens_and_closes_on_time(written, stores, level, first_forecast):
    weeks = calendar(first_forecast, 160)
    mean = level * in_weeks(weeks, 19, 36)
    found = by_week(sold(weeks, mean, 160, written=written, stores=stores), horizon=4)
    assert found == pytest.approx(mean[160:164], abs=0.3 * level)


@pytest.mark.parametrize("written", [True, False])
@pytest.mark.parametrize("past", [62, 115, 165])
def test_a_christmas_line_stops_at_new_year(written, past):
    weeks = calendar(date(2025, 12, 15), past)
    mean = 80.0 * in_weeks(weeks, 45, 52)
    tables = sold(weeks, mean, past, written=written)
    assert by_week(tables) == pytest.approx([80, 80, 0, 0], abs=20)


def test_one_store_that_sells_only_in_summer():
    weeks = calendar(date(2025, 5, 5), 160)
    mean = np.full((len(weeks), 12), 50.0)
    mean[:, 0] *= in_weeks(weeks, 19, 36)
    tables = sold(weeks, mean, 160, written=False)
    assert by_week(tables, unit="S00") == pytest.approx(np.full(4, 50), rel=0.25)


def test_a_line_that_missed_its_season_or_had_only_one_is_not_ordered():
    weeks = calendar(date(2025, 7, 14), 160)
    for last_year in (2024, 2023):
        mean = 60.0 * in_weeks(weeks, 19, 36) * [2022 < week.year <= last_year for week in weeks]
        assert sold(weeks, mean, 160, written=False).orders.filter(product="P")["order_up_to"].sum() == 0


@pytest.mark.parametrize("written", [True, False])
def test_a_refit_last_year_is_not_expected_again(written):
    weeks, mean = calendar(JUNE, 130), np.full(143, 100.0)
    mean[77:90] = 0
    assert by_week(sold(weeks, mean, 130, written=written)) == pytest.approx(np.full(4, 100), rel=0.1)


@pytest.mark.parametrize("stores", [1, 12])
@pytest.mark.parametrize("shock", [[0.4, 0.2, 0.3, 0.6], [5], [3, 3, 3, 3, 3, 3]])
def test_last_years_shock_does_not_echo(stores, shock):
    weeks, mean = calendar(JUNE, 170), np.full(183, 100.0)
    mean[118 : 118 + len(shock)] *= shock
    assert by_week(sold(weeks, mean, 170, written=True, stores=stores)) == pytest.approx(np.full(4, 100), rel=0.15)


@pytest.mark.parametrize("shock", [[4], [0.2], [3, 4, 3, 1, 1], [0.3, 0.2, 0.3, 1, 1]])
def test_a_shock_that_has_passed_leaves_the_level(shock):
    mean = np.r_[np.full(130 - len(shock), 100), 100 * np.array(shock)]
    assert by_week(sold(calendar(JUNE, 130), mean, 130, written=True))[1:] == pytest.approx(np.full(3, 100), rel=0.25)


@pytest.mark.parametrize("after", [300, 33])
@pytest.mark.parametrize("stores", [1, 12])
def test_one_stores_new_level_is_followed_within_four_weeks(after, stores):
    mean = np.full((130, stores), 100.0)
    mean[-4:, 0] = after
    tables = sold(calendar(JUNE, 130), mean, 130, written=True, stores=stores, horizon=8)
    assert by_week(tables, unit="S00")[[0, 3, 7]] == pytest.approx(np.full(3, after), rel=0.25)


def test_a_dying_product_is_forecast_at_what_is_left_of_it():
    mean = np.r_[np.full(100, 11.0), 6, 2, 0.25, 0.25]
    assert 12 * by_week(sold(calendar(JUNE, 104), mean, 104, written=False))[0] < 12


@pytest.mark.parametrize("written", [True, False])
@pytest.mark.parametrize(("rate", "stores"), [(0.03, 200), (0.1, 80), (0.6, 30)])
def test_slow_sellers_have_the_right_mean_and_small_orders(written, rate, stores):
    tables = sold(calendar(JUNE, 78), np.full(78, rate), 78, written=written, stores=stores, horizon=1)
    assert by_week(tables)[0] == pytest.approx(rate, rel=0.25)
    assert tables.orders.filter(level="store", product="P")["order_up_to"].max() <= 1 + 4 * rate


def test_a_week_out_of_stock_is_a_floor_and_the_shelf_is_refilled_however_long_it_was_empty():
    weeks = calendar(JUNE, 104)
    sales = frame(weeks, draw(seeded(2), np.r_[np.full(84, 100), np.zeros(20)]))
    tables = casp.forecast(sales.with_columns(out_of_stock=pl.col("week") >= weeks[84]))
    assert by_week(tables)[0] == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("usual", [5, 15, 60])
def test_an_unplanned_temperature_follows_the_time_of_year(usual):
    holds, line = cases._weather(49, usual, planned=False)
    assert holds, line


def test_an_unconfirmed_eid_keeps_its_history():
    eids = [date(2023, 4, 21), date(2024, 4, 10), date(2025, 3, 30), date(2026, 3, 20), date(2027, 3, 9)]
    holds, line = cases._feast(3, eids, date(2027, 2, 22), cases._days_before(7, 1, 2.5), country="AE")
    assert holds, line


@pytest.mark.parametrize("country", ["ES-Barcelona", "es-barcelona", "de-by", "IT-Andria"])
def test_a_part_of_a_country_is_found_in_any_case(country):
    sales = frame(calendar(JUNE, 10), np.full((10, 1), 5.0))
    assert by_week(casp.forecast(sales, country=country))[0] == 5


@pytest.mark.parametrize(("country", "message"), [("DE-XX", "parts of DE are BB, BE"), ("BV", "no holidays known")])
def test_a_country_with_no_holidays_known_is_refused(country, message):
    with pytest.raises(casp.InputError, match=message):
        casp.forecast(frame(calendar(JUNE, 10), np.full((10, 1), 5.0)), country=country)
