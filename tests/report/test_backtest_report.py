from itertools import pairwise

import polars as pl
import pytest

import casp
from casp import scoring
from tasks.report import backtest as backtest_report
from tasks.report import write_backtest_report
from tasks.simulation.retailer import DRIVERS, Retailer
from tests.report.support import AWKWARD, RETAILER, RUN, awkwardly_named, is_tidy, repeated, rows, scored, traces, value

METHODS = ["casp", "unshrunk", "last-week", "seasonal-naive"]


@pytest.fixture(scope="module")
def backtest():
    options = {"methods": METHODS, "quantiles": [0.5, 0.9], "horizon": 2, "lead_time": 2}
    return awkwardly_named(casp.backtest(RETAILER.sales(), RETAILER.store_table(), weeks=8, drivers=DRIVERS, **options))


@pytest.fixture
def write(tmp_path):
    def written(tables):
        write_backtest_report(tmp_path / "report.html", RUN, scored(tables))
        return tmp_path / "report.html"

    return written


def pinball(forecasts):
    short = pl.col("actual") - pl.col("scored_forecast")
    return forecasts.drop_nulls("actual").with_columns(loss=short * (pl.col("quantile") - (short < 0)))


def test_each_section_follows_the_menus(backtest, write, open_report):
    path = write(backtest)
    page, plain = open_report(path, width=390), open_report(path, javascript=False)
    assert is_tidy(page)
    boxes = [menu.bounding_box() for menu in page.locator(".bar select").all()]
    assert all(a["x"] + a["width"] <= b["x"] or a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))
    for table in ("gain-table", "ratio-table", "accuracy-table", "miss-table", "ratios-by-product"):
        assert rows(plain, table) == rows(page, table)
    assert {row["Product"] for row in rows(page, "gains-by-product")} == set(AWKWARD[:2])
    losses = pinball(backtest.forecasts.filter(level="chain", horizon=1, quantile=0.9))
    ours, last_year = (losses.filter(method=method)["loss"].sum() for method in ("casp", "seasonal-naive"))
    assert f"Against last year's sales\n{1 - ours / last_year:.1%} less loss" in page.inner_text("#headline")
    assert {row["Where"].removeprefix("Chain ") for row in rows(page, "miss-table")} <= set(AWKWARD[2:])
    assert len(rows(page, "order-table")) == 3 * len(METHODS)
    assert set(page.locator("#methods dt").all_inner_texts()) == {*METHODS, "K"}

    for menu, label in {"product": AWKWARD[1], "level": "Store", "horizon": "2", "quantile": "0.5"}.items():
        page.select_option(f"#{menu}", label=label)
    cell = {"product": AWKWARD[1], "level": "store", "horizon": 2}
    losses = pinball(backtest.forecasts.filter(**cell, quantile=0.5))
    totals = dict(losses.group_by("method").agg(pl.sum("loss")).iter_rows())
    shown = {row["Method"]: row for row in rows(page, "ratio-table")}
    for method in METHODS:
        assert value(shown[method]["Loss ratio"]) == pytest.approx(totals[method] / totals["casp"], abs=1e-3)
    assert shown["casp"]["Verdict"] == "the reference"
    assert shown["last-week"]["Verdict"] == "worse"
    assert value(shown["last-week"]["From"]) < value(shown["last-week"]["Loss ratio"]) < value(shown["last-week"]["To"])
    assert traces(page, "ratio-chart")[None]["x"] == pytest.approx(
        [value(row["Loss ratio"]) for row in shown.values()], abs=1e-3
    )

    ours = losses.filter(method="casp")
    weekly = ours.group_by("week").agg(pl.sum("loss")).sort("week")["loss"].to_list()
    assert traces(page, "weekly-chart")["casp"]["y"] == pytest.approx(weekly, rel=1e-3)
    misses = [
        (row["Where"].removeprefix("Store "), value(row["Sold"]), value(row["Loss"]))
        for row in rows(page, "miss-table")
    ]
    assert {miss[:2] for miss in misses} <= set(ours["unit", "actual"].rows())
    assert [miss[2] for miss in misses] == pytest.approx(ours["loss"].sort(descending=True)[:10].to_list(), abs=0.5)
    curve, pit = traces(page, "calibration-chart")["casp"], backtest.scores.filter(**cell, method="casp")["pit"]
    assert curve["y"] == pytest.approx([(pit <= chance).mean() for chance in curve["x"]], abs=1e-3)


def test_an_own_file_for_one_product_is_compared_on_that_product(backtest, write, open_report):
    cell = {"level": "chain", "horizon": 1, "quantile": 0.9}
    covered = backtest.forecasts.filter(method="last-week", product=AWKWARD[0], **cell)
    own = covered.select("week", "product", *cell, "unit", pl.col("forecast") * 1.5)
    tables = scoring.with_own_forecasts(backtest, own)
    page = open_report(write(tables))
    losses = pinball(tables.forecasts.filter(product=AWKWARD[0], **cell))
    shown, weekly = {row["Method"]: row for row in rows(page, "accuracy-table")}, traces(page, "weekly-chart")
    for method in ("casp", "own"):
        loss = losses.filter(method=method)["loss"].sum()
        assert [value(shown[method]["Total loss"]), sum(weekly[method]["y"])] == pytest.approx([loss] * 2, rel=1e-3)
    assert "Against your own forecasts" in page.inner_text("#headline")


def test_products_left_out_still_count_in_the_whole(backtest, write, open_report, monkeypatch):
    monkeypatch.setattr(backtest_report, "MAX_CHART_POINTS", 0)
    page = open_report(write(backtest))
    losses = pinball(backtest.forecasts.filter(method="casp", level="chain", horizon=1, quantile=0.9))
    assert sum(traces(page, "weekly-chart")["casp"]["y"]) == pytest.approx(losses["loss"].sum(), rel=1e-3)
    assert page.is_visible("#left-out")
    page.click("#ratios-by-product tbody tr")
    assert "left out" in page.inner_text("#weekly-chart")
    assert len(rows(page, "ratio-table")) == len(METHODS)


def test_a_thousand_products_stay_under_ten_megabytes(write):
    retailer = Retailer(stores=2, chains=1, products=1, weeks=60)
    tables = casp.backtest(retailer.sales(), retailer.store_table(), weeks=26, methods=METHODS, quantiles=[0.5, 0.9])
    assert write(repeated(tables, "product", 1000, ["actual", "scored_forecast"])).stat().st_size < 10_000_000


def test_one_method_one_week_and_one_store_that_never_sold(write, open_report):
    sales = Retailer(stores=1, chains=1, products=1, weeks=20).sales().with_columns(units=0.0)
    page = open_report(write(casp.backtest(sales, weeks=1)))
    assert "Only casp was run" in page.inner_text("#ratios")
    assert is_tidy(page)


def test_a_backtest_with_nothing_scored(write, open_report):
    assert "No forecast could be scored" in open_report(write(casp.Tables())).inner_text("header")
