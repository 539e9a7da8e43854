"""The policy against exact answers: dynamic programming for costs, and convolution for service."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from casp.model.uncertainty.joint import JointDemand
from tests.ordering.exact import Problem
from tests.ordering.support import order_of, outlook_of, tables_of, week

COSTS = {"shortage_cost": 1, "holding_cost": 0.2}


@pytest.mark.parametrize(
    "problem",
    [
        (5, 0, 0, 4),
        (5, 0, 2, 4),
        (0.3, 1, 2, 5),
        (1, 0.5, 1, 19),
        (1, 0.5, 3, 5),
        (3, 0.3, 2, 19, 6),
        (2, 0.3, 2, 19, 24),
        (0.5, 0.3, 2, 5, 24),
        (2, 0.3, 1, 19, 1, 2),
        (2, 0.3, 1, 19, 6, 4),
    ],
    ids=str,
)
def test_the_long_run_cost_is_within_two_percent_of_the_optimum(problem):
    problem = Problem(*problem)
    assert problem.weekly_cost(problem.policy()) < 1.02 * problem.weekly_cost()


def test_the_dynamic_programme_solves_the_newsvendor():
    sales = np.arange(60)
    costs = [(np.maximum(q - sales, 0) + 4 * np.maximum(sales - q, 0)) @ stats.poisson.pmf(sales, 5) for q in range(20)]
    assert Problem(5, 0, 0, 4).weekly_cost() == pytest.approx(min(costs), rel=1e-3)


def shortfalls(mean, on_hand, deliveries):
    """The chance of each shortfall in the last week, for Poisson demand and a delivery at the start of each week."""
    sales, chances = np.arange(80), {on_hand: 1.0}
    for delivery in deliveries:
        before, chances, short = chances, {}, np.zeros(80)
        for stock, chance in before.items():
            for sold, likelihood in zip(sales, chance * stats.poisson.pmf(sales, mean), strict=True):
                left = stock + delivery - sold
                chances[max(left, 0)] = chances.get(max(left, 0), 0) + likelihood
                short[max(-left, 0)] += likelihood
    return short


@pytest.mark.parametrize(("on_hand", "due_1", "due_2"), [(0, 0, 0), (3, 0, 12), (3, 12, 0), (16, 0, 0), (2, 5, 5)])
def test_a_service_level_or_fill_rate_gets_the_least_order_that_meets_it(on_hand, due_1, due_2):
    stock = {"on_hand": on_hand, "due_1": due_1, "due_2": due_2}

    def short(order):
        return shortfalls(6, on_hand, [due_1, due_2, int(order)])

    order = order_of(6, stock, lead_time=3, service_level=0.9)["order_units"]
    assert short(order - 1)[0] < 0.91
    assert short(order)[0] > 0.89
    order = order_of(6, stock, lead_time=3, fill_rate=0.95)["order_units"]
    assert short(order - 1) @ np.arange(80) > 0.046 * 6
    assert short(order) @ np.arange(80) < 0.054 * 6


def test_sales_missed_before_the_arrival_are_ordered_for_only_if_customers_wait():
    lost, waiting = (order_of(20, {"on_hand": -5}, lead_time=3, back_orders=waits) for waits in (False, True))
    assert lost["order_up_to"] == waiting["order_up_to"] == pytest.approx(stats.poisson.ppf(0.95, 60), abs=1)
    assert lost["order_units"] == stats.poisson.ppf(0.95, 20)
    assert waiting["order_units"] == waiting["order_up_to"] + 5
    by_cost = order_of(20, {"on_hand": -5}, lead_time=3, back_orders=True, **COSTS)
    assert by_cost["order_units"] == pytest.approx(stats.poisson.ppf(1 / 1.2, 60) + 5, abs=1)


def test_an_order_that_comes_at_once_fills_up_to_the_level():
    order = order_of(400, {"on_hand": 100, "on_order": 30}, dispersion=0.1)
    assert order["order_units"] == order["order_up_to"] - 130


def test_a_delivery_after_the_next_does_not_stand_in_for_this_order():
    late = {"open_orders": [{"store": "s1", "product": "tea", "week": week(9), "units": 500}]}
    assert order_of(20, {"on_hand": 0}, late, lead_time=2)["order_units"] == stats.poisson.ppf(0.95, 20)


@pytest.mark.parametrize(
    ("mean", "on_hand", "aim", "units"),
    [(0.1, 0, {}, 0), (0.4, 1, {}, 0), (1, 0, {}, 24), (30, 14, {}, 48), (0.5, 0, COSTS, 0), (8, 0, COSTS, 24)],
)
def test_a_case_is_not_bought_for_a_thin_chance(mean, on_hand, aim, units):
    order = order_of(mean, {"on_hand": on_hand, "case_size": 24}, **aim)
    assert order["wanted_units"] > 0
    assert (order["order_units"], order["cases"], order["limited_by"]) == (units, units / 24, "case size")


def test_an_order_is_nothing_or_at_least_the_minimum():
    stock = {"case_size": 4, "min_order": 30}
    assert order_of(15, stock | {"on_hand": 0}, **COSTS)["order_units"] == 32
    nearly_enough = order_of(15, stock | {"on_hand": 17}, **COSTS)
    assert (nearly_enough["order_units"], nearly_enough["limited_by"]) == (0, "minimum order")


def test_what_keeps_for_one_week_is_the_newsvendors_order_with_its_waste():
    terms = {"terms": [{"shelf_life": 1, "cost": 3}]}
    order = order_of(50, {"on_hand": 0}, terms, lead_time=2, shortage_cost=1, holding_cost=0.01)
    assert order["order_units"] == pytest.approx(stats.poisson.ppf(1 / 4.01, 50), abs=1)


def test_stock_that_expires_before_the_arrival_is_not_counted_on():
    fresh, old = (order_of(10, {"on_hand": 200, "shelf_life": life}, lead_time=3) for life in (30, 2))
    assert (fresh["order_units"], old["order_units"]) == (0, pytest.approx(stats.poisson.ppf(0.95, 10), abs=1))


@pytest.mark.parametrize("aim", [{"service_level": 0.9}, {"shortage_cost": 1, "holding_cost": 0.02}])
def test_a_case_that_would_outlast_its_season_life_or_end_date_is_left_out(aim):
    stock, ends = {"on_hand": 3, "case_size": 48}, {"products": [{"product": "tea", "end_date": week(4)}]}
    assert order_of(4, stock, **aim)["order_units"] == 48
    assert order_of([4, 4, 0], stock, **aim)["order_units"] == 0
    for files, limit in (({"terms": [{"shelf_life": 3}]}, "shelf life"), (ends, "end of sales")):
        order = order_of(4, stock | {"on_hand": 4}, files, **aim)
        assert (order["order_units"], order["limited_by"]) == (0, limit)


def test_less_is_ordered_for_a_seasons_last_week():
    costs = {"shortage_cost": 1, "holding_cost": 0.05}
    going_on, ending = (order_of(mean, {"on_hand": 0}, dispersion=0.1, **costs) for mean in (100, [100, 0]))
    assert ending["order_units"] < 100 < 150 < going_on["order_units"]


def catalogue(seed=0):
    rng = np.random.default_rng(seed)
    pairs = [(f"p{product}", f"s{store}") for product in range(12) for store in range(5)]
    means = dict(zip(pairs, rng.lognormal(1, 1.5, len(pairs)), strict=True))
    stock = pl.DataFrame(pairs, schema=["product", "store"], orient="row").with_columns(
        on_hand=rng.poisson(2 * np.array(list(means.values()))).astype(float),
        case_size=rng.choice([1.0, 6.0], len(pairs)),
        lead_time=rng.integers(1, 5, len(pairs)),
        shelf_life=rng.choice([0, 3], len(pairs)),
    )
    return means, stock


def store_orders(outlook, stock, aim):
    return tables_of(outlook, {"stock": stock}, **aim).orders.filter(level="store")["order_units"].to_numpy()


@pytest.mark.parametrize("aim", [{}, {"fill_rate": 0.97}, COSTS], ids=str)
def test_orders_depend_neither_on_the_batch_nor_on_the_units(aim):
    means, stock = catalogue()
    outlook = outlook_of(means, dispersion=0.3, persistence=0.3)
    whole = store_orders(outlook, stock, aim)
    assert (whole > 0).sum() > 20

    part = outlook_of(dict(list(means.items())[10:25]), dispersion=0.3, persistence=0.3)
    np.testing.assert_array_equal(store_orders(part, stock, aim), whole[10:25])

    for factor in (1000, 0.001):
        old = outlook.demand
        demand = JointDemand(old.knots * factor, old.mean * factor, old.step * factor, old.persistence)
        scaled = replace(outlook, demand=demand, past=outlook.past * factor)
        scaled_stock = stock.with_columns(pl.col("on_hand", "case_size") * factor)
        np.testing.assert_allclose(store_orders(scaled, scaled_stock, aim), whole * factor, rtol=1e-9)


def test_goods_that_are_weighed_are_ordered_in_fractions():
    counts = outlook_of({("tea", "s1"): 3000}, dispersion=0.05)
    old = counts.demand
    demand = JointDemand(old.knots / 1e4, old.mean / 1e4, 0 * old.step, old.persistence)
    weighed, stock = replace(counts, demand=demand, past=counts.past / 1e4), {"store": "s1", "product": "tea"}
    aim = COSTS | {"lead_time": 2}
    expected = store_orders(counts, [stock | {"on_hand": 3500}], aim) / 1e4
    assert store_orders(weighed, [stock | {"on_hand": 0.35}], aim) == pytest.approx(expected, rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("back_orders", [False, True])
@pytest.mark.parametrize(
    "aim",
    [{"service_level": 0.9999}, {"fill_rate": 0.9}, {"linex": -0.5}, COSTS, COSTS | {"holding_cost": 50}],
    ids=str,
)
def test_any_terms_are_kept_and_more_stock_never_brings_a_larger_order(aim, back_orders):
    rng, count = np.random.default_rng(2), 150
    means = rng.choice([0, 1e-4, 0.2, 3, 80, 1e7], (count, 1)) * rng.choice([0, 1, 1, 1, 4], (count, 8))
    outlook = outlook_of({(f"p{n}", "s1"): mean for n, mean in enumerate(means)}, dispersion=0.5, persistence=0.4)
    every, lead_time = np.array([(1, 1), (1, 3), (2, 2), (4, 6)])[rng.integers(0, 4, count)].T
    stock = pl.DataFrame({"product": [f"p{n}" for n in range(count)], "store": "s1"}).with_columns(
        on_hand=rng.choice([-4, 0, 2.5, 100], count),
        due_3=rng.choice([0, 30], count),
        lead_time=lead_time,
        order_every=every,
        case_size=rng.choice([0.5, 1, 12], count),
        min_order=rng.choice([0, 20], count),
        shelf_life=rng.choice([0, 0.5, 3], count),
    )
    aim = aim | {"back_orders": back_orders}
    units = store_orders(outlook, stock, aim)
    assert (units % stock["case_size"].to_numpy() == 0).all()
    assert ((units == 0) | (units >= stock["min_order"].to_numpy())).all()
    assert (units[(means.sum(axis=1) == 0) & (stock["on_hand"].to_numpy() >= 0)] == 0).all()
    assert (store_orders(outlook, stock.with_columns(pl.col("on_hand") + 50), aim) <= 1.01 * units).all()
