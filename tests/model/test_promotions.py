"""Weeks without a plan, on simulated sales."""

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtr

from casp.model.uncertainty.marginals import SCORES
from casp.model.uncertainty.promotions import PossibleLift
from casp.model.uncertainty.shapes import Moments
from tests.model.support import forecast, noisy, rows, value


@pytest.mark.parametrize(("chance", "lift"), [(0.1, 12.0), (0.3, 1.3), (0.7, 2.0)])
def test_a_week_that_may_be_promoted_has_the_quantiles_of_the_mixture(chance, lift):
    random = np.random.default_rng(0)
    factors = np.where(random.random(200_000) < chance, lift, 1)
    sales = random.poisson(100 * factors * (1 + random.normal(0, np.hypot(0.1, 0.2 * np.log(factors)))).clip(0))
    possible = PossibleLift(np.where(ndtr(SCORES) > 1 - chance, lift, 1.0)[None])
    knots = possible.widen(100 + 200**0.5 * SCORES[None], Moments(*np.array([[100.0], [200], [1], [1]])), np.ones(1))[0]
    assert (sales[:, None] <= knots).mean(axis=0) == pytest.approx(ndtr(SCORES), abs=0.04)


def test_promotions_that_have_stopped_fade_from_the_forecast():
    def allowance(deals):
        deal = np.isin(np.arange(100), deals)[:, None] * 1.0
        tables = forecast(rows(noisy(100, 8) * (1 + 3 * deal), deal=deal), drivers=["deal"])
        return tables.explanations.filter(level="total")["possible_promotions"].item()

    early = np.array([3, 8, 15, 19, 26, 33, 37, 44])
    assert 0 < allowance(early) < 0.6 * allowance(early + 50)


def test_a_slow_seller_is_not_taken_to_be_promoted_whenever_it_sells():
    random = np.random.default_rng(0)
    deal = (random.random((120, 1)) < 0.1) * 1.0
    units = random.poisson(0.2 * (1 + 9 * deal), (120, 40)).astype(float)
    staple = rows(noisy(120, 40), "milk", deal=0.0)
    tables = forecast(pl.concat([rows(np.where(units > 0, units, np.nan), deal=deal), staple]), drivers=["deal"])
    assert value(tables, "total", column="mean") == pytest.approx(40 * 0.2 * (1 + 9 * deal.mean()), rel=0.3)


def test_an_order_that_allows_for_a_promotion_is_not_held():
    deal = (np.isin(np.arange(100) % 11, (0, 4)) & (np.arange(100) < 84))[:, None] * 1.0
    sales = rows(noisy(100, 8) * (1 + 5 * deal), deal=deal)
    stock = pl.DataFrame({"store": [f"s{store}" for store in range(8)], "product": "tea", "on_hand": 0})
    lines = forecast(sales, drivers=["deal"], stock=stock, quantiles=()).order_lines
    assert lines["units"].min() > 400
    assert lines["held"].null_count() == 8
