"""Terms, aims, stock and its date, the gate and the order file."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

from casp.errors import InputError
from casp.options import Options
from casp.ordering.calendar import Calendar
from casp.ordering.order_file import order_file
from tests.ordering.support import ORIGIN, order_of, outlook_of, tables_of, week

PAIRS = {(product, store): 10 for product in ("tea", "jam", "oil") for store in ("s1", "s2")}
PRODUCTS = [
    {"product": "tea", "name": "Green tea", "category": "drinks", "supplier": "Leaf", "cost": 2.5},
    {"product": "jam", "supplier": "Leaf"},
    {"product": "oil"},
]
EMPTY = [{"product": product, "store": store, "on_hand": 0} for product, store in PAIRS]


def by_pair(tables, column):
    return {f"{row[0]} {row[1]}": row[2] for row in tables.orders.select("product", "unit", column).iter_rows()}


def test_the_most_specific_terms_win():
    terms = [
        {"lead_time": 2},
        {"store": "s2", "lead_time": 3},
        {"supplier": "Leaf", "lead_time": 4},
        {"product": "tea", "lead_time": 5},
        {"supplier": "Leaf", "store": "s2", "lead_time": 6},
        {"product": "tea", "store": "s2", "lead_time": 7},
        {"product": "oil", "store": "s1", "case_size": 6},
        {"depot": "north", "product": "oil", "lead_time": 9},
    ]
    stock = [{"product": "jam", "store": "s1", "on_hand": 0, "lead_time": 8}]
    tables = tables_of(outlook_of(PAIRS), {"terms": terms, "products": PRODUCTS, "stock": stock})
    stores = {"oil s1": 2, "oil s2": 3, "tea s1": 5, "jam s2": 6, "tea s2": 7, "jam s1": 8}
    expected = stores | {"jam north": 4, "tea north": 5, "oil north": 9}
    assert by_pair(tables, "lead_time") == expected
    assert {pair: by_pair(tables, "mean")[pair] for pair in stores} == {pair: 10 * n for pair, n in stores.items()}


def test_a_rule_beats_the_costs_of_the_terms_which_beat_the_runs_aim():
    files = {"products": PRODUCTS, "terms": [{"supplier": "Leaf", "shortage_cost": 3, "holding_cost": 1}]}
    rules = [{"category": "drinks", "service_level": 0.6}]
    levels = by_pair(tables_of(outlook_of(PAIRS), files, overrides=rules, service_level=0.9), "service_level")
    assert (levels["tea s1"], levels["jam s1"], levels["oil s1"]) == (0.6, 0.75, 0.9)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"terms": [{"order_every": 4}]}, "lead_time of 1 and an order_every of 4"),
        ({"terms": [{"product": "tea", "holding_cost": 1}]}, "product tea, store s1 need both"),
        ({"terms": [{"lead_time": 1.5}]}, "1.5 in row 0, and must be a whole number from 1 to 13"),
        ({"terms": [{"product": "tea", "leadtime": 2}]}, "product tea gives none of lead_time"),
        ({"stock": [{"product": "tea", "on_hand": 1}]}, "needs a store or a depot"),
        ({"stock": [{"product": "tea", "depot": "south", "on_hand": 1}]}, "names no depot that has sales"),
    ],
)
def test_terms_and_stock_that_cannot_be_used_are_refused(files, message):
    with pytest.raises(InputError, match=message):
        tables_of(outlook_of(PAIRS), files)


def test_unused_columns_are_named():
    stock = [row | {"Colour": "red", "holding_cost": 9} for row in EMPTY]
    notes = tables_of(outlook_of(PAIRS), {"stock": stock}).notes["note"].to_list()
    assert notes == ["Columns of the stock that are not used: Colour, holding_cost."]


def test_stock_with_no_forecast_and_a_forecast_with_no_stock_are_noted():
    outlook = outlook_of({pair: 10 for pair in PAIRS if pair != ("oil", "s2")})
    without, unsold = tables_of(outlook, {"stock": EMPTY[1:]}).notes["note"]
    assert "no current row in the stock file" in without
    assert "not on sale in that store" in unsold


def test_deliveries_count_once_however_they_are_given():
    dated = {"open_orders": [{"store": "s1", "product": "tea", "week": week(n), "units": 6} for n in (0, 1, 2, 2)]}
    ways = [
        ({"on_order": 24}, {}),
        ({"due_1": 12, "due_2": 12}, {}),
        ({}, dated),
        ({"on_order": 24, "due_1": 12, "due_2": 12}, dated),
    ]
    first, *others = (order_of(10, {"on_hand": 2} | stock, files, lead_time=3) for stock, files in ways)
    assert (first["position"], first["on_order"]) == (26, 24)
    assert others == [first] * 3


def test_an_item_is_ordered_only_in_its_order_weeks():
    due, resting = (
        order_of(10, {"on_hand": 0, "lead_time": 2, "order_every": 2, "order_day": week(n) + timedelta(days=3)})
        for n in (-3, -2)
    )
    assert due["order_units"] == pytest.approx(stats.poisson.ppf(0.95, 20), abs=1)
    assert (resting["order_units"], resting["limited_by"]) == (0, "not an order week")


@pytest.mark.parametrize(("days", "is_current"), [(-90, False), (0, False), (1, False), (5, True), (7, True)])
def test_stock_from_before_the_latest_week_ended_gives_no_quantities(days, is_current):
    tables = tables_of(outlook_of(PAIRS), {"stock": [row | {"date": ORIGIN + timedelta(days)} for row in EMPTY]})
    assert tables.orders["order_up_to"].count() == 9
    assert tables.orders["order_units"].count() == len(tables.order_lines) == 6 * is_current
    assert tables.notes["note"].str.starts_with("No order quantities: the stock is from").sum() == (not is_current)


def test_a_week_is_dated_by_its_last_day_if_it_would_otherwise_not_be_over():
    recent = next(day for back in (1, 2) if (day := date.today() - timedelta(back)).weekday())
    assert Calendar.of(recent, Options()).last_day == recent
    assert Calendar.of(date(2020, 1, 5), Options()).last_day == date(2020, 1, 11)
    assert Calendar.of(date(2020, 1, 5), Options(weeks_dated_by="last-day")).last_day == date(2020, 1, 5)


def test_projected_stock_and_the_chance_of_running_out_are_the_poissons():
    stock = [{"store": "s1", "product": "tea", "on_hand": 22}]
    tables = tables_of(outlook_of({("tea", "s1"): 10}), {"stock": stock}, lead_time=3)
    order, sales = tables.orders.row(0, named=True), np.arange(100)
    assert order["run_out_chance"] == pytest.approx(stats.poisson.sf(22, 20), abs=0.02)
    assert order["units_short"] == pytest.approx(np.maximum(sales - 22, 0) @ stats.poisson.pmf(sales, 20), abs=0.05)
    assert order["stock_at_arrival"] == pytest.approx(2 + order["units_short"], abs=0.05)
    weeks = tables.projected_stock
    assert weeks["week"].to_list() == [week(1), week(2), order["arrival_week"]]
    assert weeks["delivered"].to_list() == [0, 0, order["order_units"]]
    assert (weeks["low"][0], weeks["high"][0]) == pytest.approx(22 - stats.poisson.ppf([0.95, 0.05], 10), abs=1)
    assert 0.02 < weeks["run_out_chance"][2] <= 0.05


def held(mean, past, lift=1, more=None, **options):
    outlook = outlook_of({("tea", "s1"): mean}, past=np.array([past], dtype=float))
    outlook = replace(outlook, lift=outlook.lift * lift, **{name: np.array([v]) for name, v in (more or {}).items()})
    return tables_of(outlook, {"stock": EMPTY[:1]}, **options).orders["held"][0]


def test_the_gate_holds_what_neither_sales_nor_last_year_nor_the_plan_explain():
    steady = [20] * 60
    assert held(20, steady) is None
    assert "explain 20" in held(100, steady)
    assert held(100, steady, lift=4) is None
    assert held(100, steady, gate=0) is None
    assert held(100, [20] * 8 + [90] + [20] * 51) is None
    assert held(100, [20] * 30 + [90] + [20] * 29) is not None
    assert held(100, [np.nan] * 60) is None


def test_the_gate_allows_for_lumpy_sellers_and_the_stores_season_but_not_for_a_line_that_has_stopped():
    assert held(30, [0] * 30 + [40] + [0] * 25 + [2, 0, 0, 0]) is None
    assert held(30, [np.nan] * 15 + [40] * 15 + [0] * 30) is not None
    assert held(100, [np.nan] * 30 + [20] * 30, more={"past_trade": [1e3] * 8 + [3e3] + [1e3] * 51}) is None


def test_the_gate_holds_the_orders_after_a_mistyped_week_but_not_after_a_promotion():
    mistyped = [20.0] * 59 + [240]
    assert "look mistyped: 12 times" in held(20, mistyped)
    assert held(20, mistyped, more={"past_lift": [1.0] * 59 + [5]}) is None
    assert held(20, [*mistyped[:7], 200, *mistyped[8:]]) is None
    assert held(20, [np.nan] * 57 + mistyped[-3:]) is None
    slow = [0, 0, 1] * 19 + [0, 0, 0]
    assert held(0.3, slow, more={"past_trade": [1e3] * 59 + [12e3]}).startswith("The store's sales")


def test_the_gate_sees_in_all_stores_together_what_is_too_thin_to_see_in_one():
    past = np.random.default_rng(0).poisson(0.5, (40, 60)) * np.append(np.ones(59), 12)
    outlook = outlook_of({("tea", f"s{n}"): 0.5 for n in range(40)}, past=past)
    outlook = replace(outlook, series=outlook.series.with_columns(pl.col("level").replace("chain", "total")))
    lines = tables_of(
        outlook, {"stock": [{"store": f"s{n}", "product": "tea", "on_hand": 0} for n in range(40)]}
    ).order_lines
    assert lines["held"].count() == 40


def test_the_order_file_has_what_is_to_be_sent_and_what_is_released():
    outlook = outlook_of(PAIRS | {("jam", "s2"): 500}, past=np.full((6, 60), 10.0))
    stock = [*EMPTY[:4], EMPTY[4] | {"on_hand": 99}, {"depot": "north", "product": "tea", "on_hand": 0}]
    terms = [{"product": "tea", "case_size": 6, "lead_time": 3}]
    lines = tables_of(outlook, {"stock": stock, "products": PRODUCTS, "terms": terms}).order_lines
    sent = order_file(lines)
    assert sent.select("store", "depot", "product").rows() == [
        ("s1", None, "jam"),
        ("s1", None, "tea"),
        ("s2", None, "tea"),
        (None, "north", "tea"),
    ]
    assert sent.row(1)[3:] == ("Green tea", "Leaf", week(1), week(3), 3, 18, 45)
    assert len(order_file(lines, pl.DataFrame({"product": ["jam"]}))) == 5
    with pytest.raises(InputError, match="no order for store s1, product jam is held"):
        order_file(lines, pl.DataFrame({"product": ["jam"], "store": "s1"}))
