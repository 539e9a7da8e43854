import shlex
from dataclasses import replace

import polars as pl
import pytest

import casp
from casp.errors import InputError
from tasks.report import Background, draft_forecast_report, orders, series, write_pair_page
from tasks.report.catalogue import catalogue
from tasks.report.categories import category_rows
from tasks.report.run import Outline
from tasks.simulation.retailer import DRIVERS, Retailer
from tests.report.monday import eventful, monday, week
from tests.report.support import AWKWARD, RUN, edited, is_tidy, lazy, rows, traces, value

QUIET = monday()
EVENTFUL = eventful(QUIET)


@pytest.fixture
def write(tmp_path):
    def written(week, run=RUN):
        draft_forecast_report(run, lazy(week.tables), week.background)(tmp_path / "report.html", run)
        return tmp_path / "report.html"

    return written


def pick(page, table, text=""):
    page.locator(f"#{table} tbody tr", has_text=text).first.click()
    page.wait_for_selector("dialog[open]")


def why(page):
    """The steps as (name, amount, is a total), after checking that each total is the sum of what is printed above."""
    steps = page.locator("#why-table tr").evaluate_all(
        "rows => rows.map(r => [r.querySelector('span').textContent, r.cells[1].textContent, r.className])"
    )
    reached = 0
    for place, (name, amount, is_total) in enumerate(steps):
        assert not (is_total and place) or value(amount) == pytest.approx(reached, abs=1e-9), (name, steps)
        reached = value(amount) + (0 if is_total else reached)
    return {name: value(amount) for name, amount, _ in steps}


def test_the_worklists_rank_by_money_and_follow_the_filters(write, open_report):
    path = write(EVENTFUL)
    page, plain = open_report(path), open_report(path, javascript=False)

    def listed(kind):
        return [(row.get("Product"), row["Where"], row["At stake"]) for row in rows(page, f"{kind}-table")]

    assert page.title() == "Orders for the week of 3 Jan 2026"
    assert "plan = plan.csv" in page.text_content("footer")
    kinds = page.locator(".worklist").evaluate_all("lists => lists.map(list => list.id)")
    assert kinds[:3] + kinds[-2:] == ["held", "surplus", "odd", "misses", "changes"]
    assert listed("held") == [("Tea no. 0 P0", "Store 101", "600")]
    assert listed("short") == [("Soup no. 4 P4", "Store 102", "200"), ("Soup no. 1 P1", "Store 103", "120")]
    assert listed("misses") == [("Jam no. 5 P5", "Store 101", "120"), ("Tea no. 0 P0", "Store 101", "60")]
    assert listed("adjusted") == [("Jam no. 5 P5", "Store 102", "240")]
    assert "From 100 to 120 units" in page.inner_text("#adjusted")
    assert listed("changes") == [("Gone", f"Chain {n}", "5,000 units") for n in (0, 1)]
    assert [line[:2] for kind in ("surplus", "launches", "endings", "odd") for line in listed(kind)] == [
        ("Jam no. 2 P2", "Store 102"),
        ("Soup no. 1 P1", "2 stores"),
        ("Jam no. 2 P2", "Store 103"),
        ("Tea no. 3 P3", "Store 101"),
    ]
    assert [(row["Where"], row["What"].split()[0]) for row in rows(page, "stores-table")] == [
        ("Store 104", "New:"),
        ("Store 199", "Closed"),
    ]
    sent = EVENTFUL.tables.orders.filter(pl.col("held").is_null(), level="store")
    cost = sum(units * (int(product[1:]) + 1) for product, units in sent["product", "order_units"].iter_rows())
    assert value(page.inner_text("#headline dd")) == cost
    for table in ("short-table", "changes-table", "categories-table"):
        assert rows(plain, table) == rows(page, table)
    assert rows(plain, "orders-table")[:15] == rows(page, "orders-table")
    assert "hrinkage" not in page.inner_text("body")

    page.select_option("#category", label="Tins")
    page.select_option("#supplier", label="Supplier 1")
    assert {row["Product"] for table in ("orders-table", "short-table") for row in rows(page, table)} == {
        "Soup no. 1 P1"
    }
    assert page.is_hidden("#held")
    [tins] = rows(page, "categories-table")
    of_tins = pl.col("product").is_in(["P1", "P4"])
    sold = EVENTFUL.background.sales[0].filter(of_tins, week=week(0)).collect()["units"].sum()
    assert value(tins["Sold last week"]) == sold
    page.select_option("#place", label="Store 104")
    assert [row["Where"] for row in rows(page, "orders-table")] == ["Store 104"]
    assert page.is_hidden("#launches")

    page.select_option("#place", label="Everywhere")
    page.select_option("#orders-level", label="Product, all stores")
    assert value(rows(page, "orders-table")[0]["Order"]) == sent.filter(product="P1")["order_units"].sum()
    page.fill("#search", "soup 103")
    assert [row["Where"] for row in rows(page, "orders-table")] == ["Store 103"]


def test_a_line_opens_its_own_sales_forecast_stock_and_reasons(write, open_report):
    sales = EVENTFUL.background.sales[0].with_columns(
        pl.col("store").cast(pl.Enum(["101", "102", "103", "104"])), out_of_stock=pl.col("week") == week(-1)
    )
    parts = [sales.filter(product="P4"), sales.filter(pl.col("product") != "P4")]
    page = open_report(write(EVENTFUL.with_background(sales=parts)))
    pair, tables = {"product": "P4", "unit": "102"}, EVENTFUL.tables
    pick(page, "short-table")

    assert page.inner_text("#detail-subject") == "Store 102 · P4 · Tins · Supplier 0"
    drawn = traces(page, "sales-chart")
    sold = sales.filter(product="P4", store="102").sort("week").tail(52).collect()
    assert (drawn["Sales"]["x"], drawn["Sales"]["y"]) == ([str(day) for day in sold["week"]], sold["units"].to_list())
    assert drawn["Out of stock"]["x"] == [str(week(-1))]
    assert drawn["Middle forecast"]["y"] == pytest.approx(tables.fans.filter(**pair)["q50"].to_list(), abs=0.5)
    order = tables.orders.filter(**pair).row(0, named=True)
    stock = [order["on_hand"], *tables.projected_stock.filter(**pair)["stock"]]
    assert traces(page, "stock-chart")["Expected stock"]["y"] == pytest.approx(stock, abs=0.5)
    steps, explained = why(page), tables.explanations.filter(**pair).row(0, named=True)
    assert steps["Prices and promotions"] == pytest.approx(explained["promotion"], abs=1)
    assert (steps["On hand"], steps["Order"]) == (-order["on_hand"], order["order_units"])

    page.select_option("#detail-place", label="Chain 1")
    assert why(page)["Expected sales"] == round(tables.orders.filter(product="P4", unit="Chain 1")["mean"].item())
    page.keyboard.press("Escape")
    pick(page, "changes-table", "Gone")
    assert page.inner_text("#detail-title") == "Gone"
    assert "no forecast and no order" in page.inner_text("#detail-alerts")
    assert page.is_hidden("#detail-why")
    page.keyboard.press("Escape")

    pick(page, "categories-table", "Tins")
    expected = tables.category_forecasts.filter(category="Tins", level="total")["mean"].to_list()
    assert [value(row["Expected sales"]) for row in rows(page, "weeks-table")] == pytest.approx(expected, abs=0.5)
    page.keyboard.press("Escape")
    page.click("#analysts summary")
    assert traces(page, "spectrum-chart")["Noise"]["y"] == [2, 1]
    assert [bars["x"] for bars in traces(page, "shrinkage-chart").values()] == [[0.25, 0.25]]


@pytest.mark.parametrize("scale", [0.003, 0.2, 700])
def test_the_printed_parts_add_up_at_any_scale(write, open_report, scale):
    week = monday(products=1, stores=12, chains=1)
    amounts = pl.col("^(mean|order_up_to|base|season|promotion|possible_promotions|shrinkage|adjustment)$")
    scaled = {name: getattr(week.tables, name).with_columns(amounts * scale) for name in ("orders", "explanations")}
    page = open_report(write(week.with_tables(**scaled, fans=week.tables.fans.clear()).with_background(sales=[])))
    page.evaluate("window.Plotly = { react() {}, purge() {} }; document.head.append = () => {}")
    pick(page, "orders-table")
    for store, mean, ordered in scaled["orders"].filter(level="store")["unit", "mean", "order_units"].iter_rows():
        page.select_option("#detail-place", label=f"Store {store}")
        steps = why(page)
        assert (steps["Expected sales"], steps["Order"]) == (pytest.approx(mean, rel=0.05, abs=1e-4), ordered)


def test_by_keyboard_and_on_paper(write, open_report):
    page = open_report(write(monday(products=40)))
    page.focus("#orders-table tbody button")
    page.keyboard.press("Tab")
    second = page.locator("#orders-table tbody button").nth(1)
    assert second.evaluate("button => button === document.activeElement")
    page.keyboard.press("Enter")
    page.wait_for_selector("dialog[open]")
    page.keyboard.press("Escape")
    assert second.evaluate("button => button === document.activeElement")
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => scrollY > 0")

    page.click("#orders-table th[data-key=mean] button")
    means = [value(row["Expected sales"]) for row in rows(page, "orders-table")]
    assert means == sorted(means, reverse=True)
    page.evaluate(
        "addEventListener('beforeprint', () => window.printed = document.querySelectorAll('#orders td.product').length)"
    )
    page.pdf()
    assert (page.evaluate("printed"), len(rows(page, "orders-table"))) == (160, 15)


def test_awkward_and_long_names_stay_text_and_fit_a_phone_and_paper(write, open_report):
    names = {f"P{n}": name for n, name in enumerate([*AWKWARD[:5], "9" * 150])}
    tables = edited(EVENTFUL.tables, lambda table: table.with_columns(pl.col("product").replace(names)))
    master = EVENTFUL.background.products.select(pl.col("product").replace(names), category=pl.lit(AWKWARD[5]))
    week = replace(EVENTFUL, tables=tables).with_background(products=master).with_tables(notes={"note": AWKWARD})
    page = open_report(write(week, replace(RUN, trial=True)), width=390)

    assert page.is_visible("#trial")
    assert page.locator("#notes li").all_text_contents() == AWKWARD
    page.click("#orders-table .more button")
    assert {row["Product"] for row in rows(page, "orders-table")} == set(names.values())
    assert [row["At stake"] for row in rows(page, "short-table")] == ["30 units", "20 units"]
    assert is_tidy(page)
    page.set_viewport_size({"width": 690, "height": 900})
    page.emulate_media(media="print")
    assert is_tidy(page)


def test_a_line_that_does_not_fit_names_the_command_that_draws_it(write, open_report, monkeypatch, tmp_path):
    monkeypatch.setattr(series, "MAX_NUMBERS", 0)
    monkeypatch.setattr(orders, "MAX_ROWS", 10)
    name = "-it's $(tea)"
    tables = edited(QUIET.tables, lambda table: table.with_columns(pl.col("product").replace({"P0": name})))
    page = open_report(write(replace(QUIET, tables=tables)))
    assert "32 smallest lines" in page.inner_text("#orders-left-out")
    page.fill("#search", "$(tea)")
    pick(page, "orders-table")
    words = shlex.split(page.inner_text("#detail-command code"))
    assert words == ["casp", "explain", "--run", RUN.run_id, "--", "total", name]

    path = tmp_path / "pair.html"
    write_pair_page(path, RUN, lazy(EVENTFUL.tables), EVENTFUL.background, "P0", "101")
    page = open_report(path, width=390)
    assert page.title() == "Tea no. 0"
    assert why(page)["Order, held"] == 600
    assert "12 times the usual sales" in page.inner_text("#detail-alerts")
    assert len(traces(page, "sales-chart")["Sales"]["y"]) == 26
    assert is_tidy(page)
    with pytest.raises(InputError, match="no forecast of product 'P0' for '999'"):
        write_pair_page(path, RUN, lazy(EVENTFUL.tables), EVENTFUL.background, "P0", "999")


def test_a_real_forecast_without_stock_or_master(tmp_path, open_report):
    retailer = Retailer(stores=6, chains=2, products=2, weeks=60)
    sales, stores = retailer.sales(), retailer.store_table().select("store", "chain")
    options = {"methods": ["casp", "last-week"], "lead_time": 3, "service_level": 0.9995}
    tables = casp.forecast(sales, stores, drivers=DRIVERS, plan=retailer.plan(3), **options)
    failed = tables.models.with_columns(status=pl.lit("fallback"), message=pl.lit("why"))
    before = tables.orders.with_columns(pl.col("order_up_to") / 2).lazy()
    background = Background(stores, sales=[sales.lazy()], previous_orders=before)
    draft_forecast_report(RUN, lazy(replace(tables, models=failed)), background)(tmp_path / "report.html", RUN)
    page = open_report(tmp_path / "report.html")

    assert "for 99.95% service" in page.inner_text("#headline")
    assert "2 products got a simple fallback" in page.inner_text("#degraded")
    shown = rows(page, "orders-table")[0]
    orders = tables.orders.filter(product=shown["Product"], unit=shown["Where"])
    ours, rival = (orders.filter(method=method)["order_up_to"].item() for method in options["methods"])
    assert (value(shown["Order up to"]), shown["Change"]) == (round(ours), "+100.0%")
    pick(page, "orders-table")
    assert why(page)["Order up to"] == round(ours)
    assert f"{rival:,.0f} by last-week" in page.inner_text("#other-methods")
    assert is_tidy(page)


def test_a_shelf_price_puts_money_on_the_stakes_but_is_no_cost(write, open_report):
    priced = EVENTFUL.background.sales[0].with_columns(price=pl.when(product="P1").then(10.0).otherwise(2.0))
    page = open_report(write(EVENTFUL.with_background(products=None, sales=[priced])), javascript=False)
    assert [row["At stake"] for row in rows(page, "short-table")] == ["300", "40"]
    assert "at cost" not in page.inner_text("#headline")


def test_a_run_with_nothing_to_order(write, open_report):
    page = open_report(write(replace(QUIET, tables=casp.Tables(models=QUIET.tables.models))))
    assert "nothing to order" in page.inner_text("header")
    assert is_tidy(page)


def test_a_large_catalogue_stays_small_enough_to_forward(write):
    assert write(monday(products=2500, stores=8)).stat().st_size < 7_000_000


def test_a_categorys_sales_count_a_predecessor_once():
    master = pl.DataFrame(
        {"product": ["old", "new", "newer"], "category": ["x", "x", "y"], "predecessor": [None, "old", "new"]}
    )
    sold = [("old", 7.0), ("new", 20.0), ("newer", 300.0)]
    sales = pl.concat(
        pl.DataFrame({"week": [week(-back) for back in range(30)], "store": "a", "product": name, "units": units})
        for name, units in sold
    )
    tables = casp.forecast(sales, products=master)
    calendar = series.Calendar.of(lazy(tables), week(0))
    found = category_rows(lazy(tables), Outline(["casp"], ["total"]), catalogue(master["product"], master), calendar)
    assert dict(found.filter(level="total").select("category", "last_week").rows()) == {"x": 27, "y": 300}
