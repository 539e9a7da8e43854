from dataclasses import replace

import polars as pl
import pytest

from casp.ordering.savings import summarise
from casp.tables import Tables
from tasks.report import write_inventory_report
from tests.report.support import RUN, is_tidy, lazy, replayed, rows, traces, value


def tiles(page):
    shown = page.locator(".outcome:visible .tiles div").all_inner_texts()
    return dict(text.split("\n")[:2] for text in shown)


def test_a_moving_average_that_never_meets_as_much_demand_bounds_the_saving(tmp_path, open_report):
    tables = replayed(unit_cost=2)
    shy = tables["inventory"].with_columns(lost_sales=pl.col("lost_sales") + 3 * (pl.col("policy") != "casp"))
    write_inventory_report(tmp_path / "report.html", RUN, tables | {"savings": summarise(shy).lazy()})
    assert tiles(open_report(tmp_path / "report.html", javascript=False))["Stock saved"] == "Over 300"


def test_picking_a_level_shows_its_saving_in_money(tmp_path, open_report):
    run = replace(RUN, settings={"shortage_cost": 10, "holding_cost": 0.125})
    write_inventory_report(tmp_path / "report.html", run, replayed(unit_cost=2, price=3))
    page = open_report(tmp_path / "report.html", width=390)
    assert tiles(page) == {"Demand met": "95.0%", "Mean stock": "600", "Stock saved": "300", "Cost saved": "150"}
    curves = traces(page, "frontier-chart")
    assert (curves["CASP"]["x"], curves["CASP"]["y"]) == ([200, 600], [0.9, 0.99])
    assert curves["Moving average"]["x"] == [150, 280, 450]
    assert [value(row["Cost"]) for row in rows(page, "rivals-table")] == [2150, 1280, 950]

    page.focus("#levels input")
    page.keyboard.press("ArrowRight")
    assert tiles(page) == {"Demand met": "90.0%", "Mean stock": "400", "Stock saved": "160", "Cost saved": "-250"}
    assert "holds 200 less in stock, and loses 150 more in sales" in page.inner_text(".outcome:visible")
    page.get_by_label("99.95%").check()
    assert tiles(page)["Stock saved"] == "\N{EN DASH}"
    assert is_tidy(page)


@pytest.mark.parametrize(
    ("tables", "text"),
    [
        (replayed(), "Cost saved\n15.8%"),
        (replayed(), "Stock saved\n150\nunits"),
        (lazy(Tables()) | {"savings": summarise(Tables().inventory).lazy()}, "No week"),
    ],
)
def test_without_prices_or_without_sales(tmp_path, open_report, tables, text):
    write_inventory_report(tmp_path / "report.html", RUN, tables)
    assert text in open_report(tmp_path / "report.html", javascript=False).inner_text("body")
