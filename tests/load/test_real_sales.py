"""Real panels and exports, against totals worked out here with polars."""

from datetime import date

import polars as pl
import pytest

from tasks.loading import feed_problems
from tasks.warehouse import connect
from tests.load.helpers import load, query


def sales_of(shop):
    with connect(shop) as connection:
        return connection.table("sales").pl()


def assert_same(found, expected):
    assert found.select(expected.columns).sort(pl.all()).equals(expected.sort(pl.all()))


def forecast(shop):
    from flows.forecast import forecast_flow

    forecast_flow(str(shop.root))
    found = pl.read_parquet(shop.published / "forecasts.parquet")
    assert set(found["status"]) == {"ok"}
    return found


@pytest.mark.parametrize("name", ["orange_juice", "frat", "rossmann", "iowa"])
def test_a_panel_is_stored_as_it_is(shop, shared, name):
    folder = shared / "panels" / name
    panel = pl.read_parquet(folder / "sales.parquet")
    load(shop, folder / "sales.parquet", stores=str(folder / "stores.csv"), drivers=panel.columns[4:])
    assert_same(sales_of(shop), panel.select("week", "store", "product", pl.col("units").cast(pl.Float64)))
    assert feed_problems(shop, panel["week"].max()) == []


def test_the_weekly_export_loads_whole_and_is_forecast_on_its_wednesdays(shop, shared, prefect_server):
    path, stores = shared / "exports/frat_sales.csv.gz", str(shared / "exports/frat_stores.csv")
    columns = ["week=WEEK_END_DATE", "store=STORE_NUM", "product=UPC", "chain=STATE"]
    load(shop, path, stores=stores, columns=columns, drivers=["price", "base_price", "feature", "display"])
    expected = pl.read_csv(path, infer_schema=False).select(
        week=pl.col("WEEK_END_DATE").str.to_date("%d-%b-%y"),
        store="STORE_NUM",
        product="UPC",
        units=pl.col("UNITS").cast(pl.Float64),
        price=pl.col("PRICE").cast(pl.Float64),
    )
    assert_same(sales_of(shop), expected)
    assert set(forecast(shop)["week"]) == {date(2012, 1, 11)}


def test_the_daily_export_keeps_every_day_and_drops_only_partial_weeks(shop, shared, prefect_server):
    path, stores = shared / "exports/rossmann_daily.parquet", str(shared / "exports/rossmann_stores.csv")
    load(shop, path, stores=stores, columns=["units=Sales", "chain=State"], drivers=["Promo", "SchoolHoliday"])
    days, found = pl.read_parquet(path), sales_of(shop)
    assert query(shop, "select count(*), sum(units) from sales_facts") == [(days.height, days["Sales"].sum())]

    keys = {"week": pl.col("Date").dt.truncate("1w"), "store": pl.col("Store").cast(pl.String)}
    weeks = days.group_by(**keys).agg(units=pl.col("Sales").sum().cast(pl.Float64), days=pl.len())
    assert_same(found, weeks.join(found, list(keys), how="semi").drop("days"))
    dropped = weeks.join(found, list(keys), how="anti")
    edges = [date(2012, 12, 31), date(2015, 7, 27)]
    assert not found["week"].is_in(edges).any()
    assert dropped.filter(~pl.col("week").is_in(edges)).height < 0.005 * weeks.height
    # The 180 Bavarian stores stop after a Monday, and come back on a Friday.
    for week in (date(2014, 6, 30), date(2014, 12, 29)):
        assert dropped.filter(week=week).height >= 180
    assert set(forecast(shop)["week"]) == {date(2015, 7, 27)}


def test_the_wide_export_loads_with_its_flags_and_its_master(shop, shared):
    sales, shelves, master = (str(shared / f"exports/vn2_{name}.csv") for name in ("sales", "in_stock", "master"))
    columns = ["chain=StoreFormat", "category=ProductGroup"]
    load(shop, sales, join=[shelves], stores=master, products=master, columns=columns)
    units, flags = (
        pl.read_csv(path, infer_schema=False).unpivot(index=["Store", "Product"]) for path in (sales, shelves)
    )
    expected = units.join(flags, ["Store", "Product", "variable"]).select(
        week=pl.col("variable").str.to_date(),
        store="Store",
        product="Product",
        units=pl.col("value").cast(pl.Float64),
        out_of_stock=pl.col("value_right") == "False",
    )
    assert_same(sales_of(shop), expected)
    categories = pl.read_csv(master, infer_schema=False).select("Product", "ProductGroup")
    assert set(query(shop, "select product, category from products")) == set(categories.rows())
