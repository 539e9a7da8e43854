"""What the trees find, and amounts, on simulated sales."""

import numpy as np
import polars as pl
import pytest

import casp
from casp.model.tuning import TiltTuning
from tests.model.support import backtest, chains, forecast, noisy, promoted, rows, value, week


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


def test_a_store_takes_a_local_feast_from_the_rest_of_its_chain():
    """Four chains each sell 30% more in every tenth week of the year, in turn: too little for one store to show."""
    weeks, stores = np.arange(156)[:, None], np.arange(160)
    feast = (weeks % 52) % 10 == 2 * (stores % 4)
    sales = rows(np.rint(noisy(156, 160, noise=0.3) * (1 + 0.3 * feast)))

    def miss(table):
        made = backtest(sales, table, weeks=10, quantiles=[0.5]).forecasts.filter(level="store")
        made = made.sort("week", pl.col("unit").str.strip_prefix("s").cast(int))
        return np.abs(made["mean"].to_numpy() / (104.6 * (1 + 0.3 * feast[-10:])).ravel() - 1).mean()

    assert miss(chains(160, 4)) < 0.9 * miss(None)
