"""The boosted tilts, and amounts, on simulated sales."""

import numpy as np
import polars as pl
import pytest

import casp
from casp.model.tuning import TiltTuning
from tests.model.support import backtest, forecast, noisy, promoted, rows, value, week


def test_tilts_find_that_a_week_after_a_large_order_is_never_large():
    random, large = np.random.default_rng(0), np.zeros((110, 120), dtype=bool)
    for number in range(2, len(large)):
        large[number] = (random.random(120) < 0.3) & ~large[number - 1] & ~large[number - 2]
    sales = rows(noisy(110, 120) * (1 + 2 * large))

    def loss(tuning):
        made = backtest(sales, weeks=6, quantiles=[0.95], tuning=tuning).forecasts.filter(level="store")
        miss = made["actual"] - made["forecast"]
        return np.maximum(0.95 * miss, -0.05 * miss).sum()

    assert loss(casp.Tuning()) < 0.97 * loss(casp.Tuning(tilts=TiltTuning(trees=0)))


def test_no_quantile_rises_with_the_price_once_trees_have_a_say():
    units, price = promoted(110, 100)
    sales = rows(units, price=price)

    def quantiles(planned):
        plan = pl.DataFrame({"week": [week(110)], "price": planned})
        return forecast(sales, drivers=["price"], plan=plan).forecasts.sort("level", "unit", "quantile")["forecast"]

    assert (np.diff([quantiles(planned) for planned in (2.9, 3.0, 3.5, 3.9, 4.0, 4.4)], axis=0) <= 0).all()


def test_a_store_that_opens_for_one_day_sells_one_days_worth():
    days = np.where(np.random.default_rng(0).random((100, 20)) < 0.15, 5.0, 6.0)
    days[20, 3], days[55, 7], days[70, 11] = 2, 3, 2
    plan = pl.DataFrame({"week": [week(100)], "days_open": 1})
    tables = forecast(rows(np.rint(noisy(100, 20, 200, 0.05) * days), days_open=days), drivers=["days_open"], plan=plan)
    assert value(tables, "s0") == pytest.approx(200, rel=0.25)
