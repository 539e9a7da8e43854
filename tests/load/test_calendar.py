"""Weeks, their anchor, days rolled up to weeks, and mistyped years."""

from collections import Counter
from datetime import date

import pytest

from casp.errors import InputError
from tasks.loading.calendar import Dates, refused_dates, with_calendar
from tasks.sources.layout import Layout, Stated
from tests.load.helpers import counts, day, grid, load, query, stored, week, write

SATURDAY = date(2024, 1, 6)
DAILY = "date,store,product,units"


def days(numbers, store="a", units=1):
    return [(day(number), store, "cola", units) for number in numbers]


def test_the_turn_of_a_53_week_year_stays_three_weeks(shop):
    rows = grid(range(3), "a", first=date(2020, 12, 21))
    load(shop, write(shop, "a.csv", rows))
    assert stored(shop) == rows


def test_the_anchor_is_kept_and_another_refused(shop):
    rows = grid(range(3), first=SATURDAY)
    load(shop, write(shop, "a.csv", rows))
    with pytest.raises(InputError, match=r"b\.csv dates its weeks on Mondays.*Saturdays.*counted twice"):
        load(shop, write(shop, "b.csv", grid([4])))
    with pytest.raises(InputError, match="daily rows, but the other sales are weekly"):
        load(shop, write(shop, "c.csv", days(range(28, 35))))
    assert stored(shop) == rows


@pytest.mark.parametrize(
    ("header", "by_end"), [("WEEK_END_DATE", True), ("W/E", True), ("week", False), ("Calendar week", False)]
)
def test_the_header_tells_whether_a_date_ends_its_week(header, by_end):
    dates = Dates("a.csv", header, Counter([week(0), week(1)]), has_times=False)
    assert with_calendar(Layout(), Stated(), [dates]).dated_by_end == by_end


def test_a_single_date_could_be_a_day_or_a_week(shop):
    with pytest.raises(InputError, match="--grain daily or --grain weekly"):
        load(shop, write(shop, "a.csv", days([0]), DAILY))


def test_a_week_in_two_files_adds_up_and_a_day_sent_again_replaces_itself(shop):
    load(shop, write(shop, "a.csv", days(range(10)), DAILY))
    assert stored(shop) == [(week(0), "a", "cola", 7)]
    load(shop, write(shop, "b.csv", days(range(10, 14)), DAILY))
    [again] = load(shop, write(shop, "fix.csv", days([9], units=5), DAILY))
    assert counts(again) == (0, 1, 0, 0)
    assert stored(shop) == [(week(0), "a", "cola", 7), (week(1), "a", "cola", 11)]


def test_identical_till_rows_are_separate_sales_but_the_same_file_is_not(shop):
    rows = [(f"{day(number)} 09:{minute}", "a", "cola", 2) for number in range(7) for minute in (10, 10, 45)]
    load(shop, write(shop, "a.csv", rows, DAILY), write(shop, "copy.csv", rows[::-1], DAILY))
    assert stored(shop) == [(week(0), "a", "cola", 42)]


def test_each_driver_has_its_rule(shop):
    rows = [
        (day(0), "a", 1, 4, 1, 10, 1, "no"),
        (day(0), "a", 3, 2, 1, 10, 3, "no"),
        (day(1), "a", 4, 1, 0, 5, 2, "yes"),
    ]
    rows += [(day(number), "a", 0, 0, "", 0, 0, "no") for number in range(2, 7)]
    path = write(shop, "a.csv", rows, "date,store,units,price,deal,footfall,shelf,out_of_stock")
    load(shop, path, drivers=["price", "deal", "footfall", "shelf"], roll_up=["footfall=sum", "shelf=max"])
    price = (1 * 4 + 3 * 2 + 4 * 1) / 8
    assert stored(shop, "units, price, deal, footfall, shelf, out_of_stock") == [
        (week(0), "a", "all", 8, price, 0.5, 25, 3, True)
    ]


def test_days_can_be_regrouped_into_weeks_that_end_on_saturday(shop):
    path = write(shop, "a.csv", [(day(number), "a", "cola", number) for number in range(21)], DAILY)
    load(shop, path)
    load(shop, path, week_end="sat")
    assert stored(shop) == [(day(12), "a", "cola", sum(range(6, 13))), (day(19), "a", "cola", sum(range(13, 20)))]


def test_partial_weeks_are_left_out_but_sundays_and_holidays_are_not_gaps(shop):
    open_days = [number for number in range(2, 87) if number % 7 != 6]
    rows = days(open_days, "steady") + days([number for number in open_days if number != 28], "holiday")
    rows += days([number for number in open_days if not 24 <= number < 52], "refit")
    load(shop, write(shop, "a.csv", rows, DAILY))
    expected = {(week(number), store): 6 for number in range(1, 12) for store in ("steady", "holiday", "refit")}
    expected[week(4), "holiday"] = 5
    for number in range(3, 8):
        del expected[week(number), "refit"]
    assert {(when, store): units for when, store, _, units in stored(shop)} == expected


def test_mistyped_years_are_quarantined_and_stretch_nothing(shop):
    typos = ["2204-01-02", "0024-01-01", "2094-01-04", "2014-01-06", "2026-01-05", "2024-01-03"]
    rows = grid(range(30))
    load(shop, write(shop, "a.csv", [*((typo, "a", "cola", 1) for typo in typos), *rows]))
    assert stored(shop) == rows
    assert query(shop, "select value from quarantine order by row_number") == [(typo,) for typo in typos]
    assert query(shop, "select min(date), max(date) from calendar") == [(week(0), week(29))]


def test_a_file_that_is_all_in_the_future_is_refused(shop):
    with pytest.raises(InputError, match="is in the future"):
        load(shop, write(shop, "a.csv", grid(range(3), first=date(2094, 1, 4))))


@pytest.mark.parametrize(
    ("odd_weeks", "rows_each", "refused"),
    [
        ([28], 1, True),
        ([-200, -199, -198], 1, True),
        ([-200, -199, -198], 50, False),
        ([20, 21, 22, 23], 50, False),
    ],
    ids=["a leap into the future", "a few rows far back", "an earlier history", "running on past today"],
)
def test_which_distant_dates_are_mistakes(odd_weeks, rows_each, refused):
    odd = dict.fromkeys(map(week, odd_weeks), rows_each)
    dates = Dates("a.csv", "week", Counter(dict.fromkeys(map(week, range(20)), 50) | odd), has_times=False)
    assert set(refused_dates(dates, Layout(grain="weekly"), [], today=week(20))) == (set(odd) if refused else set())
