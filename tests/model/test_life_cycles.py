"""Successors, launches and new stores as product masters and stores files really describe them. All simulated."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from casp.engine import Job, learn, run_batch, survey
from casp.options import Options
from tests.model.support import backtest, chains, forecast, noisy, rows, week

WEEKS = 60
JAM = rows(noisy(WEEKS, 4, 30, seed=1), "jam")


def until(last_week, stores=4):
    return np.where(np.arange(WEEKS)[:, None] <= last_week, noisy(WEEKS, stores), np.nan)


def master(*products):
    return pl.DataFrame([{"product": "jam"}, *products])


def means(tables, product, unit="total"):
    return tables.forecasts.filter(product=product, unit=unit, quantile=0.5).sort("horizon")["mean"].to_list()


def notes(tables):
    return " ".join(tables.notes["note"])


@pytest.mark.parametrize(
    ("end", "start", "weeks_of_old"),
    [(None, None, 0), (week(61), None, 2), (None, week(61), 1), (week(70), week(61), 1)],
)
def test_a_successor_with_no_sales_follows_its_predecessor_with_no_gap_and_no_overlap(end, start, weeks_of_old):
    products = master(
        {"product": "tea", "end_date": end}, {"product": "new", "predecessor": "tea", "start_date": start}
    )
    tables = forecast(pl.concat([JAM, rows(until(59))]), products=products, horizon=3)
    is_old = np.arange(3) < weeks_of_old
    assert means(tables, "tea") == pytest.approx(400 * is_old, rel=0.08)
    assert means(tables, "new") == pytest.approx(400 * ~is_old, rel=0.08)
    assert ("replace their predecessors now: new" in notes(tables)) == (weeks_of_old == 0)


@pytest.mark.parametrize("link", ["predecessor", "look_alike"])
@pytest.mark.parametrize("last_week", [56, 40])
@pytest.mark.parametrize("absent", [np.nan, 0])
def test_a_launch_is_forecast_from_a_product_that_has_stopped_selling(link, last_week, absent):
    units = until(last_week)
    units[20:, 3] = np.nan
    products = master({"product": "tea"}, {"product": "new", link: "tea", "start_date": week(60)})
    tables = forecast(pl.concat([JAM, rows(np.nan_to_num(units, nan=absent))]), products=products, horizon=2)
    assert means(tables, "new") == pytest.approx([300, 300], rel=0.15)
    assert sum(means(tables, "new", "s3")) == 0
    assert set(tables.flags.filter(pl.col("store") != "s3", product="new")["flag"]) == {"launch"}


def test_a_store_is_forecast_from_the_closed_one_that_it_replaces():
    units = noisy(WEEKS, 4) * [3, 1, 1, 1]
    units[45:, 0] = np.nan
    new = pl.DataFrame({"store": ["new"], "chain": "c0", "start_date": week(60), "look_alike": "s0"})
    tables = forecast(rows(units), pl.concat([chains(4), new], how="diagonal"))
    assert means(tables, "tea", "new") == pytest.approx([300], rel=0.15)
    assert means(tables, "tea", "s0") == []
    assert tables.flags.filter(store="new")["flag"].to_list() == ["new"]


def test_the_successor_of_a_seasonal_line_waits_for_the_season():
    in_season = (np.arange(150) % 52 < 10)[:, None]
    sales = pl.concat([rows(noisy(150, 4) * in_season), rows(noisy(150, 4, seed=1), "jam")])
    products = master({"product": "tea"}, {"product": "new", "predecessor": "tea", "start_date": week(150)})
    found = means(forecast(sales, products=products, horizon=9), "new")
    assert found[:5] == [0] * 5
    assert found[7:] == pytest.approx([400, 400], rel=0.2)


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ({"start_date": week(-300)}, "after their start_date, these products are not forecast: new"),
        ({"start_date": week(54), "look_alike": "jam"}, "after their start_date, these products are not forecast: new"),
        ({"look_alike": "jam"}, "need a start_date to be forecast: new"),
        ({"predecessor": "gin"}, "need a start_date to be forecast: new"),
        ({"predecessor": "tea"}, ""),
    ],
)
@pytest.mark.parametrize("zeros", [0, WEEKS])
def test_a_product_that_has_never_sold_and_is_not_about_to_gets_no_order(row, note, zeros):
    sales = pl.concat([JAM, rows(until(30)), rows(np.zeros((WEEKS, 4)), "new").head(4 * zeros)])
    tables = forecast(sales, products=master({"product": "tea"}, {"product": "new"} | row))
    assert tables.orders.filter(product="new")["order_up_to"].sum() == 0
    assert note in notes(tables)


def test_a_store_that_never_opened_gets_no_order():
    stores = chains(5).with_columns(start_date=week(0))
    tables = forecast(JAM, stores)
    assert means(tables, "jam") == pytest.approx([120], rel=0.08)
    assert "these stores are not forecast: s4" in notes(tables)


def test_a_mistyped_predecessor_is_named():
    tables = forecast(JAM, products=master({"product": "new", "predecessor": "jma", "start_date": week(60)}))
    assert "inherit nothing, as their predecessors have no sales: new" in notes(tables)


def test_a_successor_with_no_sales_and_no_date_tells_a_backtest_nothing():
    sales = pl.concat([JAM, rows(until(56))])
    told, plain = (
        backtest(sales, weeks=5, products=master({"product": "tea"}, {"product": "new", "predecessor": old}))
        for old in ("tea", None)
    )
    assert told.forecasts.equals(plain.forecasts)


def test_a_launch_is_ordered_if_the_stock_lists_it_and_is_named_if_not():
    products = master(*({"product": name, "start_date": week(60)} for name in ("listed", "unlisted")))
    stock = pl.DataFrame({"store": "s0", "product": ["jam", "listed"], "on_hand": 0})
    tables = forecast(JAM, products=products, stock=stock)
    assert set(tables.order_file()["product"]) == {"jam", "listed"}
    assert "until the stock lists them, if only with 0: unlisted." in notes(tables)


def test_a_store_that_has_run_out_of_the_look_alike_will_have_the_launch():
    units = noisy(WEEKS, 4)
    units[-2:, 0] = 0
    products = master({"product": "tea"}, {"product": "new", "look_alike": "tea", "start_date": week(60)})
    tables = forecast(pl.concat([JAM, rows(units)]), products=products)
    assert means(tables, "new", "s0") == pytest.approx([100], rel=0.15)
    assert set(tables.flags.filter(product="new")["flag"]) == {"launch"}


@pytest.mark.parametrize(("sold", "expected"), [([3, 0, 0, 0], [0, 400]), ([50, 50, 50, 50], [200, 200])])
def test_a_test_sale_before_the_start_date_is_no_start_but_brisk_sales_are(sold, expected):
    early = rows(np.vstack([np.full((WEEKS - 2, 4), np.nan), sold, sold]), "new").filter(pl.col("units") > 0)
    products = master({"product": "tea"}, {"product": "new", "look_alike": "tea", "start_date": week(61)})
    tables = forecast(pl.concat([JAM, rows(until(59)), early]), products=products, horizon=2)
    assert means(tables, "new") == pytest.approx(expected, rel=0.15)


def test_a_test_sale_does_not_open_a_store():
    units = noisy(WEEKS, 4)
    units[:, 3], units[-1, 3] = np.nan, 1
    stores = chains(4).with_columns(start_date=pl.when(store="s3").then(week(60)))
    assert means(forecast(rows(units), stores), "tea", "s3") == pytest.approx([100], rel=0.15)


def test_a_later_start_date_brings_back_a_product_and_a_store_and_leaves_their_past_to_a_backtest():
    jam = noisy(WEEKS, 4, 30)
    jam[50:, 0] = np.nan
    sales = pl.concat([rows(jam, "jam"), rows(until(49))])
    stores = chains(4).with_columns(start_date=pl.when(store="s0").then(week(61)))
    products = master({"product": "tea", "start_date": week(61)})
    tables = forecast(sales, stores, products=products, horizon=2)
    assert means(tables, "tea", "s1") == pytest.approx([0, 100], rel=0.15)
    assert means(tables, "jam", "s0") == pytest.approx([0, 30], rel=0.15)
    told, plain = backtest(sales, stores, products=products, weeks=15), backtest(sales, chains(4), weeks=15)
    assert told.forecasts.equals(plain.forecasts)


@pytest.mark.parametrize(("dated_by", "expected"), [("first-day", [400, 400, 0, 0]), ("last-day", [0, 400, 400, 0])])
def test_a_date_belongs_to_the_week_that_holds_it(dated_by, expected):
    start, end = (week(number) + timedelta(days=2) for number in (60, 61))
    products = master({"product": "new", "look_alike": "tea", "start_date": start, "end_date": end})
    tables = forecast(pl.concat([JAM, rows(until(59))]), products=products, horizon=4, weeks_dated_by=dated_by)
    assert means(tables, "new") == pytest.approx(expected, rel=0.15)


def test_dates_that_stand_for_always_and_never_change_nothing():
    tables = forecast(
        JAM,
        products=pl.DataFrame({"product": ["jam"], "start_date": date(1900, 1, 1), "end_date": date.max}),
        stock=JAM.head(1).select("store", "product", on_hand=0),
        shortage_cost=4,
        holding_cost=1,
    )
    assert means(tables, "jam") == pytest.approx([120], rel=0.08)
    assert tables.order_file()["units"].item() == pytest.approx(33, abs=3)


def test_a_launch_that_has_rows_of_zeros_is_forecast_in_one_batch_only():
    batches = [JAM, rows(np.zeros((WEEKS, 4)), "new")]
    sales, given = pl.concat(batches), {"products": master({"product": "new", "start_date": week(60)})}
    job = Job.create(Options(), survey(sales), given)
    learnt = learn(job, sales)
    found = pl.concat(run_batch(job, learnt, batch).tables.forecasts for batch in batches)
    assert found.filter(product="new", unit="total")["mean"].to_list() == pytest.approx([120], rel=0.15)
