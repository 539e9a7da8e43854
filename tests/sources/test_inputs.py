"""The files that go with a forecast."""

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
        ("weights", ["unit,store,weight"], "no rows below its header"),
    ],
)
def test_any_mistake_refuses_the_file(given, kind, lines, message):
    with pytest.raises(InputError, match=message):
        given(kind, *lines)
