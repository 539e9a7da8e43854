"""The inventory backtest, against a plain simulation that places the live orders week by week."""

import numpy as np
import polars as pl
import pytest

from casp.options import Options
from casp.ordering.desk import OrderDesk
from casp.ordering.savings import headline, summarise
from schemas.outputs import check_table
from tests.ordering.support import inputs_of, order_of, outlook_of, week

COSTS = {"shortage_cost": 1, "holding_cost": 0.2}


def replay(means, sales, files, **options):
    first = outlook_of(means)
    desk = OrderDesk(first.series, Options(**options), inputs_of(first, **files))
    outlooks = (outlook_of(means, actual=came, origin=week(n)) for n, came in enumerate(sales))
    return check_table("inventory", desk.inventory(outlooks))


def test_the_replay_is_the_live_orders_lived_through():
    sales, terms = np.random.default_rng(0).poisson(8, 16), {"terms": [{"case_size": 12, "shelf_life": 2, "cost": 3}]}
    units, coming, totals = [], [8], np.zeros(3)  # each unit on the shelf is the week in which it came
    for now, demand in enumerate(sales):
        stock = {"on_hand": len(units), "due_1": coming[0]}
        coming.append(int(order_of(8, stock, terms, lead_time=2, **COSTS)["order_units"]))
        units += [now] * coming.pop(0)
        lost, units = max(demand - len(units), 0), units[demand:]
        waste = sum(came < now for came in units)
        units = units[waste:]
        totals += np.array([lost, waste, len(units)]) * (now > 0)
    row = replay({("tea", "s1"): 8}, sales[:, None], terms, lead_time=2, service_levels=(), **COSTS).row(0, named=True)
    assert totals.all()
    assert (row["weeks"], row["demand"]) == (15, sales[1:].sum())
    assert [row["lost_sales"], row["waste"], 15 * row["mean_stock"]] == pytest.approx(totals)
    assert row["cost"] == pytest.approx(totals @ [1, 3, 0.2])


@pytest.fixture(scope="module")
def inventory():
    rng = np.random.default_rng(1)
    means = {(f"p{n}", store): mean for n, mean in enumerate(np.geomspace(20, 400, 20)) for store in ("s1", "s2")}
    products = [{"product": f"p{n}", "cost": 2.0} for n in range(20)]
    sales = rng.poisson(list(means.values()), (30, len(means)))
    return replay(means, sales, {"products": products}, lead_time=2, service_levels=(0.7, 0.9))


def test_service_levels_are_met_and_a_forecast_with_a_spread_saves_stock(inventory):
    summary = summarise(inventory)
    levels = summary.filter(aim="service level")
    assert (levels["cycle_service"] - levels["setting"]).is_between(-0.02, 0.06).all()  # whole units overshoot
    row = summary.filter(aim="as set").row(0, named=True)
    mine = inventory.filter(aim="as set")
    assert row["fill_rate"] == pytest.approx(1 - mine["lost_sales"].sum() / mine["demand"].sum())
    assert row["fill_rate_low"] < row["fill_rate"] < row["fill_rate_high"]
    assert 0 < row["stock_saved_low"] < row["stock_saved"] < row["stock_saved_high"]
    assert row["stock_value_saved"] == pytest.approx(2 * row["mean_stock"] * (1 / (1 - row["stock_saved"]) - 1))
    assert row["lost_value"] is None
    assert "less at cost" in headline(summary)[1]


def test_a_policy_saves_nothing_on_itself(inventory):
    rival = inventory.filter(aim="weeks of cover")
    copy = rival.filter(setting=0.1).with_columns(policy=pl.lit("casp"), aim=pl.lit("as set"))
    assert summarise(pl.concat([rival, copy]))["stock_saved"][0] == pytest.approx(0, abs=1e-6)


def test_a_few_series_get_no_intervals_and_none_get_no_figures(inventory):
    assert summarise(inventory.filter(product="p0"))["cost_low"].count() == 0
    assert headline(summarise(inventory.clear())) == ["No week with sales could be replayed."]
