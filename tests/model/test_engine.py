"""What the engine does around the model, and the recursions that the model rests on."""

import lightgbm
import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import casp
from casp import engine
from casp.engine import sampling
from casp.model.arrays import Groups, discounted, run_lengths
from casp.model.baseline.drivers import Driver, Regressors
from casp.model.baseline.trees import Trees, predict, rounded
from casp.model.demand.block import Rows
from tests.model.support import noisy, rows, week


@pytest.mark.parametrize("shape", [(40, 7), (1, 3), (0, 3), (5, 0)])
@pytest.mark.parametrize("lag", [0, 1, 2])
def test_discounted_sums_are_those_of_a_recursive_filter(shape, lag):
    values = np.asfortranarray(np.random.default_rng(0).normal(size=shape))
    expected = lfilter([0] * lag + [1], [1, -0.9], values, axis=0) if values.size else values
    assert discounted(values, 0.9, lag) == pytest.approx(expected)


def test_a_run_is_counted_from_its_first_week():
    assert run_lengths(np.array([[1, 1, 0, 1, 1, 1, 0, 0]], dtype=bool).T).ravel().tolist() == [1, 2, 0, 1, 2, 3, 0, 0]


@pytest.mark.parametrize("weeks", [1, 2, 5, 30])
def test_the_regular_price_is_the_second_highest_of_eight_weeks(weeks):
    prices = np.random.default_rng(weeks).uniform(3, 4, (weeks, 4))
    read = Regressors.read([Driver("price", "price")], prices[None], np.ones(1), Groups(np.zeros(4, int)), weeks)
    expected = [np.sort(prices[max(t - 7, 0) : t + 1], axis=0)[-2:][0] for t in range(weeks)]
    assert np.exp(read.prices["price"].regular) * prices[0] == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("leaves", "fewest"), [(2, 5), (16, 5), (16, 900), (70, 5), (16, 5000)])
def test_trees_forecast_as_lightgbm_does(leaves, fewest):
    random = np.random.default_rng(leaves)
    table = rounded(random.normal(size=(6, 9000)) * (random.random((6, 9000)) < 0.7))
    labels = np.sin(3 * table[0]) + table[1] * table[2] + (table[3] == 0)
    settings = {"num_leaves": leaves, "min_data_in_leaf": fewest, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(table.T[:3000], labels[:3000]), 5)
    table[:, -2:] = -1000, 1000
    assert predict(Trees.of(booster), table) == pytest.approx(booster.predict(table.T, num_threads=1), abs=1e-12)


def test_outcomes_have_implied_zeros_and_no_borrowed_sales():
    tea = noisy(40, 2, level=1.5, noise=0.8)
    tea[-2:] = [[3, 0], [2, 4]]
    sales = pl.concat([rows(np.where(tea > 0, tea, np.nan)), rows(np.full((40, 2), 9.0), "rice")])
    products = pl.DataFrame({"product": ["mate", "tea"], "start_date": [week(40), None], "look_alike": ["tea", None]})
    job = engine.Job.create(casp.Options(), engine.survey(sales), {"products": products})
    batch = engine.run_batch(job, engine.learn(job, sales), sales, outcomes_since=week(38))
    assert "mate" in batch.tables.forecasts["product"]
    assert batch.outcomes.filter(pl.col("product") != "rice").sort("week", "store").rows() == [
        (week(38), "s0", "tea", 3),
        (week(38), "s1", "tea", 0),
        (week(39), "s0", "tea", 2),
        (week(39), "s1", "tea", 4),
    ]


def test_a_product_in_very_many_stores_is_learnt_from_whole_chains_of_them(monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLE_PAIRS", 20)
    stores = pl.DataFrame({"unit": [f"s{s}" for s in range(100)], "chain": [f"c{s % 20}" for s in range(100)]})
    store, product = np.append(np.arange(100), np.arange(15)), np.repeat([3, 8], [100, 15])
    kept = sampling.thinned(Rows(0 * store, store, product, {}), stores)
    assert np.unique(kept.store[kept.product == 3] % 20, return_counts=True)[1].tolist() == [5] * 4
    assert kept.store[kept.product == 8].tolist() == list(range(15))
