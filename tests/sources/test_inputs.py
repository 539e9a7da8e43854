"""The files that go with a forecast."""

import os
from datetime import UTC, date, datetime

import pytest

from casp.errors import InputError
from tasks.sources import read_input
from tasks.workspace import Workspace
from tests.load.helpers import day, grid, load, week, write


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    shop = Workspace(tmp_path_factory.mktemp("inputs"))
    rows = [(*row, 2, 0) for row in grid(range(3), products=("cola", "tea"))]
    path = write(shop, "a.csv", rows, "week,Shop,product,units,price,deal")
    load(shop, path, columns=["store=Shop"], drivers=["price", "deal"])

    def given(kind, header, *rows):
        return read_input(write(shop, f"{kind}.csv", rows, header), kind, shop).to_dicts()

    return given


@pytest.fixture(scope="module")
def daily(tmp_path_factory):
    """One shop in Berlin, with one product."""
    shop = Workspace(tmp_path_factory.mktemp("daily"))
    rows = [(day(number), "a", 5, number % 2, "multibuy") for number in range(21)]
    path = write(shop, "a.csv", rows, "date,store,units,deal,offer")
    load(shop, path, drivers=["deal", "offer"], timezone="Europe/Berlin")
    return shop


def test_a_plan_uses_the_names_of_the_sales_and_an_empty_id_means_all(given):
    assert given("plan", "Week;SHOP;Price;Closed", "22.01.2024;007;1,99 €;", "22.01.2024;;;yes") == [
        {"week": week(3), "store": "007", "product": None, "price": 1.99, "closed": None},
        {"week": week(3), "store": None, "product": None, "price": None, "closed": True},
    ]


def test_a_plan_by_day_rolls_up_over_its_open_days(given):
    days = [(day(21 + number), "a", int(number < 3), number == 6) for number in range(7)]
    assert given("plan", "date,store,deal,closed", *days) == [
        {"week": week(3), "store": "a", "product": None, "deal": 0.5, "closed": None}
    ]


def test_stock_may_have_a_footer(given):
    lines = [
        "store,product,On hand,Case size,Date",
        "a,cola,-2,,2024-01-21",
        "a,tea,5,12,2024-01-22",
        "Counted on Friday",
    ]
    assert given("stock", *lines) == [
        {"store": "a", "product": "cola", "on_hand": -2, "date": day(20), "case_size": None},
        {"store": "a", "product": "tea", "on_hand": 5, "date": day(21), "case_size": 12},
    ]


def test_weights_and_forecasts_are_read_and_an_empty_forecast_is_none(given):
    assert given("weights", "unit,store,weight", "NA,007,50%") == [{"unit": "NA", "store": "007", "weight": 0.5}]
    assert given("eta", "week,store,product,forecast", "2024-W04,a,tea,3", "2024-W04,b,tea,") == [
        {"week": week(3), "store": "a", "product": "tea", "forecast": 3}
    ]
    assert given("own_forecasts", "week,product,level,unit,horizon,forecast", "2024-01-08,tea,chain,NA,2,3") == [
        {"week": week(1), "product": "tea", "level": "chain", "unit": "NA", "horizon": 2, "forecast": 3}
    ]


@pytest.mark.parametrize(
    ("kind", "lines", "message"),
    [
        ("plan", ["week,price", "2024-01-23,1"], "row 2, column week: '2024-01-23' is a Tuesday"),
        ("plan", ["week,discount", "2024-01-22,1"], "plans nothing"),
        ("plan", ["week,price", "2024-01-22,1", "2024-01-22,2"], r"rows that disagree \(rows 2, 3\)"),
        ("stock", ["store,on_hand", "a,1"], "no product column"),
        ("stock", ["store,product,on_hand,case_size", "a,tea,few,0"], r"(?s)case_size: '0'.*on_hand: 'few'"),
        ("own_forecasts", ["week,product,forecast", "2024-01-08,tea,1"], "needs a store column"),
        ("own_forecasts", ["week,store,product,horizon,forecast", "2024-01-08,a,tea,1.5,1"], "horizon: '1.5'"),
        ("own_forecasts", ["week,store,product,quantile,forecast", "2024-01-08,a,tea,95,1"], "quantile: '95'"),
        ("stock", ["store,product,on_hand,date", "a,tea,1,Friday"], "date: 'Friday' must be a real date"),
        ("stock", ["product,on_hand", "tea,1"], "needs a store column"),
        ("plan", ["week,Branch no,closed", "2024-01-22,a,yes"], "--column store=NAME, or take that column out"),
        ("terms", ["SKU,lead_time", "tea,2"], "no column for: product"),
        ("terms", ["lead_time", "2", "3"], "rows that disagree"),
        ("adjustments", ["week,percent,who,why", "2024-01-22,0.1,a,b"], "write 10 for 10%"),
        ("weights", ["unit,store,weight"], "no rows below its header"),
    ],
)
def test_any_mistake_refuses_the_file(given, kind, lines, message):
    with pytest.raises(InputError, match=message):
        given(kind, *lines)


def days_of(first, last, cells):
    return [(day(number), "a", cells) for number in range(first, last + 1)]


@pytest.mark.parametrize(
    ("lines", "closed"),
    [
        (days_of(21, 21, "yes"), {}),
        (days_of(21, 21, "yes") + days_of(28, 28, "yes"), {}),
        (days_of(21, 21, "yes") + days_of(22, 27, "no"), {}),
        (days_of(21, 26, "yes"), {3: True, 4: False}),
        (days_of(18, 36, "yes"), {3: True, 4: True, 5: False}),
        (days_of(7, 7, "yes") + days_of(21, 21, "no"), {1: True, 2: True, 3: False}),
    ],
    ids=["a Monday", "two Mondays", "and open days", "Monday to Saturday", "day by day", "until it reopens"],
)
def test_closed_days_close_only_whole_weeks(daily, lines, closed):
    plan = read_input(write(daily, "plan.csv", lines, "date,store,closed"), "plan", daily).drop_nulls("closed")
    assert dict(plan.select("week", "closed").rows()) == {week(number): shut for number, shut in closed.items()}


def test_a_plan_by_week_for_daily_sales_keeps_its_weeks_past_ones_too(daily):
    plan = read_input(write(daily, "plan.csv", days_of(0, 0, "yes"), "week,store,closed"), "plan", daily)
    assert plan.select("week", "closed").rows() == [(week(0), True)]


def test_a_promotion_is_off_on_the_days_that_a_plan_does_not_list(daily):
    lines = [(day(25), 1, "leaflet"), (day(26), 1, "leaflet")]
    plan = read_input(write(daily, "plan.csv", lines, "date,deal,offer"), "plan", daily)
    assert plan.select("week", "deal", "offer").rows() == [(week(3), 2 / 7, "leaflet")]


@pytest.mark.parametrize(
    ("kind", "header"),
    [("plan", "week,store,price,closed"), ("open_orders", "week,store,product,units"), ("adjustments", "week,who,why")],
)
def test_a_file_with_only_a_header_is_an_ordinary_week(given, kind, header):
    assert given(kind, header) == []


def test_stock_is_dated_by_when_it_was_written_and_one_shop_need_not_be_named(daily):
    path = write(daily, "stock.csv", ["5,", "5,"], "on_hand,date")
    written = datetime(2024, 1, 21, 23, 30, tzinfo=UTC).timestamp()
    os.utime(path, (written, written))
    assert read_input(path, "stock", daily).to_dicts() == [
        {"on_hand": 5, "date": date(2024, 1, 22), "product": "all", "store": "a"}
    ]


def test_stock_under_other_names_and_every_unused_column_is_named(daily, capsys):
    others = [f"Other {number}" for number in range(12)]
    path = write(daily, "stock.csv", ["a,3,4" + ",0" * 12], ",".join(["Store,End Inventory,In Transit W+2", *others]))
    stock = read_input(path, "stock", daily, ["on_hand=End Inventory", "due_2=In Transit W+2"])
    assert stock.select("on_hand", "due_2").rows() == [(3, 4)]
    assert f"not used: {', '.join(others)}." in capsys.readouterr().out


def test_empty_lines_are_no_terms(given):
    assert given("terms", "product,lead_time", "", ",3", ",", " ") == [{"product": None, "lead_time": 3}]


def test_open_orders_may_repeat_and_be_due_on_any_day(given):
    due = {"store": "a", "product": "tea", "week": week(3), "units": 6}
    assert given("open_orders", "date,store,product,units", *[(day(23), "a", "tea", 6)] * 2) == [due, due]
    assert given("open_orders", f"store,product,{week(3)},{week(4)}", "a,tea,6,") == [due]


def test_an_adjustment_keeps_its_words_and_a_percent_sign_changes_nothing(given):
    rows = given(
        "adjustments", "week,store,percent,who,why", "2024-01-22,a,10%,Planning,1.5E+3 fans", "2024-01-22,b,10,x,y"
    )
    assert [(row["percent"], row["why"]) for row in rows] == [(10, "1.5E+3 fans"), (10, "y")]


@pytest.mark.parametrize("line", ["2024-01-22;a;tea;1,250", "01/02/2029;a;tea;1"])
def test_no_message_about_a_file_of_a_run_advises_an_option_of_loads(daily, line):
    with pytest.raises(InputError, match="Write") as refusal:
        read_input(write(daily, "eta.csv", [line], "week;store;product;forecast"), "eta", daily)
    assert "--" not in str(refusal.value)
