from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casp
from casp.errors import InputError
from tasks.simulation.demo import new_folder, write_retailer
from tasks.simulation.retailer import Retailer

RETAILER = Retailer(stores=300, chains=10, products=2, weeks=110)
SALES = RETAILER.sales()


def test_a_product_depends_on_the_seed_and_not_on_the_other_products():
    assert_frame_equal(replace(RETAILER, products=1).sales(), SALES.filter(product="Coffee"))
    assert not replace(RETAILER, seed=1).sales().equals(SALES)


def test_stores_open_close_and_miss_weeks():
    spans = SALES.filter(product="Coffee").group_by("store").agg(first=pl.min("week"), last=pl.max("week"), n=pl.len())
    assert not SALES.select("week", "store", "product").is_duplicated().any()
    assert spans["first"].max() > SALES["week"].min() + timedelta(weeks=20)
    assert spans["last"].min() < RETAILER.last_week - timedelta(weeks=20)
    assert ((spans["last"] - spans["first"]).dt.total_days() // 7 + 1 > spans["n"]).any()
    assert RETAILER.store_table()["chain"].n_unique() == 10


def test_promotions_lift_sales_and_stores_move_together():
    coffee = SALES.filter(product="Coffee").with_columns(lift=pl.col("units") / pl.mean("units").over("store"))
    assert coffee.filter(display=1)["lift"].mean() > 1.4
    regular = coffee.filter(pl.col("price") == pl.max("price").over("store"))
    side = regular.pivot("store", index="week", values="lift").drop("week").to_numpy()
    assert casp.fit_spikes(side - np.nanmean(side, axis=1, keepdims=True)).k > 0


def test_the_plan_and_the_stock_cover_the_stores_still_trading():
    plan, stock = RETAILER.plan(2), RETAILER.stock()
    assert set(plan["week"]) == {RETAILER.last_week + timedelta(weeks=ahead) for ahead in (1, 2)}
    assert set(plan["store"]) == set(stock["store"]) >= set(SALES.filter(week=RETAILER.last_week)["store"])


def test_a_long_tail_has_a_launch_a_seasonal_line_and_slow_sellers_in_a_third_of_the_stores():
    retailer = Retailer(stores=30, chains=3, products=60, long_tail=True)
    sales, products = retailer.sales(), retailer.product_table()
    assert set(sales["product"]) == set(products["product"])
    assert sales["units"].min() == 1
    launch = products.drop_nulls("start_date")
    assert sales.filter(product=launch["product"].item())["week"].min() == launch["start_date"].item()
    assert set(sales.filter(product="Mince pies")["week"].dt.month()) == {11, 12}
    tail = sales.filter(pl.col("product").str.starts_with("Product"))
    assert tail.group_by("product").agg(pl.n_unique("store"))["store"].max() == 10
    assert 0.3 < tail.height / (54 * 10 * 156) < 0.7


def test_the_demo_never_uses_a_folder_that_has_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = new_folder(None)
    write_retailer(first, stores=10, today=date(2026, 3, 7))
    assert pl.read_csv(first / "incoming/latest.csv")["week"].max() == "2026-02-28"
    assert new_folder(None).name == "casp-demo-2"
    with pytest.raises(InputError, match="already in use"):
        new_folder(first)
