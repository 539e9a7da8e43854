from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

import casp
from casp.tables import FAN, SCHEMAS
from tasks.report import write_forecast_report
from tasks.report.attention import flagged_stores
from tasks.simulation.retailer import DRIVERS, Retailer
from tests.report.support import (
    AWKWARD,
    RETAILER,
    RUN,
    awkwardly_named,
    edited,
    lazy,
    repeated,
    rows,
    traces,
    value,
)

STORES = RETAILER.store_table().select("store", "chain")
QUANTITIES = ["order_up_to", "mean", "units", "base", "season", "promotion", "shrinkage", *FAN]


@pytest.fixture(scope="module")
def forecast():
    return casp.forecast(RETAILER.sales(), STORES, drivers=DRIVERS, horizon=4)


@pytest.fixture
def write(tmp_path):
    def written(tables, previous=None, stores=STORES):
        write_forecast_report(tmp_path / "report.html", RUN, lazy(tables), previous, stores)
        return tmp_path / "report.html"

    return written


def week_before(orders):
    return orders.with_columns(pl.col("origin", "week") - timedelta(weeks=1)).lazy()


def test_orders_changes_and_charts_show_the_runs_numbers(forecast, write, open_report):
    place = {"product": "Ice cream", "unit": "Chain 03"}
    chosen = (pl.col("product") == "Ice cream") & (pl.col("unit") == "Chain 03")
    previous = forecast.orders.with_columns(pl.col("order_up_to") / pl.when(chosen).then(2).otherwise(1))
    order = forecast.orders.filter(**place).row(0, named=True)
    page = open_report(write(forecast, week_before(previous)))

    assert page.title() == "Orders for the week of 3 Jan 2026"
    assert forecast.notes["note"][0] in page.inner_text("#notes")
    assert "plan = plan.csv" in page.text_content("footer")
    assert len(rows(page, "orders-table")) == 8
    page.fill("#orders-search", "ice 03")
    [shown] = rows(page, "orders-table")
    assert value(shown["Order up to"]) == round(order["order_up_to"])
    assert value(shown["Safety stock"]) == round(order["order_up_to"]) - round(order["mean"])
    assert shown["Change"] == "+100.0%"
    assert [(row["Product"], row["Chain"]) for row in rows(page, "rises")] == [("Ice cream", "Chain 03")]

    page.click("#rises tbody tr")
    sales, wide, _, median = traces(page, "fan-chart")
    history, fan = (table.filter(**place).sort("week") for table in (forecast.history, forecast.fans))
    assert sales["x"] == [str(week) for week in history["week"]]
    assert sales["y"] == history["units"].to_list()
    assert median["y"] == pytest.approx(fan["q50"].to_list(), abs=0.5)
    assert wide["y"][1:5] == pytest.approx(fan["q95"].to_list(), abs=0.5)
    parts = forecast.explanations.filter(**place).select("base", "season", "promotion", "shrinkage").row(0)
    expected = [*parts, order["mean"], order["order_up_to"] - order["mean"], order["order_up_to"]]
    steps = traces(page, "why-chart")[0]["x"]
    assert steps == pytest.approx(expected, abs=1)
    assert steps == [round(step) for step in steps]

    page.select_option("#product", label="Coffee")
    assert page.inner_text("#outlook-text").startswith("Coffee, Chain 03.")
    model = forecast.models.filter(product="Coffee").row(0, named=True)
    spikes, noise, threshold = traces(page, "spectrum-chart")
    assert len(spikes["y"]) == model["k"]
    assert (spikes["y"] + noise["y"])[:5] == pytest.approx(model["eigenvalues"][:5], rel=1e-3)
    assert threshold["y"][:5] == pytest.approx(model["thresholds"][:5], rel=1e-3)
    assert f"K = {model['k']}" in page.text_content("#spectrum-chart")

    page.fill("#orders-search", "")
    page.click("#orders-table th[data-key=mean] button")
    means = [value(row["Expected sales"]) for row in rows(page, "orders-table")]
    assert means == sorted(means, reverse=True)
    assert page.pdf().startswith(b"%PDF")


def test_awkward_names_stay_text_and_tables_read_the_same_without_javascript(forecast, write, open_report):
    tables = awkwardly_named(forecast)
    factors = tables.explanations.with_columns(shrinkage_factor=pl.lit(0.75))
    flag = {"product": AWKWARD[0], "store": AWKWARD[1], "flag": "suspect", "week": RETAILER.last_week, "units": 9e3}
    flags, notes = pl.DataFrame([flag], schema=SCHEMAS["flags"]), pl.DataFrame({"note": AWKWARD})
    previous = week_before(tables.orders.with_columns(pl.col("order_up_to") * 1.1))
    path = write(replace(tables, explanations=factors, flags=flags, notes=notes), previous)
    page, plain = open_report(path, width=390), open_report(path, javascript=False)

    assert {row[key] for row in rows(page, "orders-table") for key in ("Product", "Chain")} == set(AWKWARD)
    assert rows(page, "flags-table")[0]["Store"] == AWKWARD[1]
    for table in ("orders-table", "falls", "flags-table", "models-table"):
        assert rows(plain, table) == rows(page, table)
    assert plain.is_visible("#orders-table tbody tr >> nth=7")
    assert page.locator("#notes li").all_inner_texts() == AWKWARD
    assert page.locator("body img, main b, main script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    labels = page.locator("#shrinkage-chart .ytick text").all_text_contents()
    assert sorted(labels) == sorted(AWKWARD[2:])
    assert traces(page, "shrinkage-chart")[0]["x"] == [0.25] * 4
    for position, label in enumerate(labels):
        page.evaluate("at => Plotly.Fx.hover('shrinkage-chart', [{curveNumber: 0, pointNumber: at}])", position)
        page.locator("#shrinkage-chart .hovertext", has_text=f"{label}Factor 0.75").wait_for()


def test_levels_methods_lead_time_cases_and_fallbacks(write, open_report):
    stores = RETAILER.store_table().filter(pl.col("store") != "S0001")
    tables = casp.forecast(
        RETAILER.sales(),
        stores,
        levels=["region", "chain"],
        weights=pl.DataFrame({"unit": "Depot", "store": ["S0002", "S0003"], "weight": 0.5}),
        stock=RETAILER.stock(),
        methods=["last-week", "casp"],
        quantiles=[0.5, 0.9],
        horizon=13,
        lead_time=3,
    )
    status = pl.when(product="Coffee").then(pl.lit("fallback")).otherwise(pl.lit("ok"))
    tables = edited(tables, lambda table: table.with_columns(status=status) if "status" in table else table)
    page = open_report(write(replace(tables, models=tables.models.with_columns(message=pl.lit("why"))), stores=stores))

    assert "Each order covers 3 weeks" in page.inner_text("header")
    assert "1 product got a simple fallback" in page.inner_text("#degraded")
    assert rows(page, "fallback-table")[0] == {"Product": "Coffee", "Method": "casp", "Reason": "why"}
    assert set(page.locator("#orders-table .fallback .is-product").all_text_contents()) == {"Coffee"}
    assert "no earlier forecast" in page.inner_text("#changes")
    assert page.locator("#orders-level option").all_inner_texts() == ["Chain", "Region", "Store", "Weighted", "Total"]
    ordered = tables.orders.filter(method="casp", level="store", product="Coffee")
    page.select_option("#orders-product", label="Coffee")
    for level in ("Chain", "Region", "Total"):
        page.select_option("#orders-level", label=level)
        assert sum(value(row["Cases to order"]) for row in rows(page, "orders-table")) == ordered["cases"].sum()

    page.click("#orders-table tbody tr")
    rival = tables.orders.filter(method="last-week", level="total", product="Coffee")["order_up_to"].item()
    assert f"last-week {rival:,.0f}" in page.inner_text("#other-methods")
    *parts, expected, _, _ = traces(page, "why-chart")[0]["x"]
    assert sum(parts) == pytest.approx(expected, abs=3)
    assert len(traces(page, "fan-chart")[-1]["y"]) == 13


def test_a_store_is_flagged_once_for_all_products_but_each_suspect_week_is_listed():
    weeks = [RETAILER.last_week - timedelta(weeks=back) for back in (1, 0)]
    flags = [
        ("Coffee", "S0001", "new", weeks[1], 5.0),
        ("Soup", "S0001", "new", weeks[0], 7.0),
        ("Soup", "S0002", "suspect", weeks[0], 800.0),
        ("Soup", "S0002", "suspect", weeks[1], 900.0),
    ]
    tables = {"flags": pl.LazyFrame(flags, schema=SCHEMAS["flags"], orient="row")}
    shown, counts, _ = flagged_stores(tables, STORES, "chain")
    assert shown["flag", "product", "week", "units"].rows() == [
        ("new", "2 products", weeks[0], None),
        ("suspect", "Soup", weeks[1], 900),
        ("suspect", "Soup", weeks[0], 800),
    ]
    assert counts == {"new": 1, "closed": 0, "suspect": 1, "delisted": 0}


def test_one_store_that_never_sold(write, open_report):
    sales = Retailer(stores=1, chains=1, products=1, weeks=20).sales().with_columns(units=0.0)
    page = open_report(write(casp.forecast(sales), stores=sales.select("store").unique()))
    assert page.inner_text("#orders h2") == "Orders by store"
    assert [row["Order up to"] for row in rows(page, "orders-table")] == ["0"]
    assert set(traces(page, "fan-chart")[0]["y"]) == {0}
    assert not any(word in page.inner_text("body") for word in ("NaN", "undefined", "null", "None"))


def test_a_run_with_nothing_to_order(forecast, write, open_report):
    page = open_report(write(casp.Tables(models=forecast.models)))
    assert "nothing to order" in page.inner_text("header")


def test_a_thousand_products_stay_under_ten_megabytes_and_can_all_be_found(write, open_report):
    retailer = Retailer(stores=31, chains=31, products=1, weeks=60)
    tables = repeated(casp.forecast(retailer.sales(), retailer.store_table(), horizon=13), "product", 1000, QUANTITIES)
    path = write(tables, week_before(tables.orders), retailer.store_table())
    assert path.stat().st_size < 10_000_000

    page = open_report(path)
    assert "store rows for only the largest" in page.inner_text("#orders-left-out")
    assert "26 weeks" in page.inner_text("#fans-left-out")
    smallest = tables.orders.group_by("product").agg(pl.sum("mean")).sort("mean")["product"][0]
    page.select_option("#orders-product", label=smallest)
    assert len(rows(page, "orders-table")) == tables.orders.filter(product=smallest, level="chain").height
    page.click("#orders-table tbody tr")
    assert "left out" in page.inner_text("#outlook-text")
    assert len(traces(page, "fan-chart")[0]["y"]) == 26


def test_twenty_thousand_stores_in_two_thousand_chains(forecast, write, open_report):
    tables = repeated(edited(forecast, lambda table: table.filter(product="Coffee")), "unit", 500, QUANTITIES)
    path = write(replace(tables, explanations=tables.explanations.with_columns(shrinkage_factor=0.9)))
    assert path.stat().st_size < 10_000_000
    page = open_report(path)
    assert page.locator("#unit option").count() == 2001
    assert page.inner_text("#shrinkage-text") == "These are the 40 longest of 2,000."
