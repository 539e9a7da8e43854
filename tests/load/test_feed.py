from datetime import timedelta

import pytest

from tasks.loading import feed_problems, quality_summary
from tests.load.helpers import day, grid, load, week, write

PRODUCTS = ("cola", "tea", "milk")
HISTORY = grid(range(9), products=PRODUCTS)
LATEST = grid([9], products=PRODUCTS)


@pytest.mark.parametrize(
    ("latest", "problem"),
    [
        (LATEST[:6], "has 2 of the usual 5 stores"),
        (LATEST[::3], "has 1 of the usual 3 products"),
    ],
)
def test_a_latest_week_with_a_fraction_of_the_usual_looks_truncated(shop, latest, problem):
    load(shop, write(shop, "a.csv", HISTORY + latest))
    assert feed_problems(shop, week(10)) == [f"The feed looks truncated: the week of {week(9)} {problem}."]
    assert feed_problems(shop, week(8) + timedelta(6)) == []


def test_low_volume_is_no_sign_but_a_missed_week_is_stale(shop):
    load(shop, write(shop, "a.csv", HISTORY + [(*key, 1) for *key, _ in LATEST]))
    assert feed_problems(shop, week(10)) == []
    assert feed_problems(shop, week(11)) == [
        f"The feed looks stale: its latest whole week, {week(9)}, ended 8 days before {week(11)}."
    ]
    shop.settings_file.write_text("[source]\nstale_after_days = 14\n")
    assert feed_problems(shop, week(11)) == []


def test_daily_sales_are_judged_by_their_latest_whole_week(shop):
    load(shop, write(shop, "a.csv", [(day(number), store, "cola", 1) for number in range(30) for store in "ab"]))
    assert feed_problems(shop, day(30)) == []
    assert "stale" in feed_problems(shop, day(35))[0]
    facts = dict(quality_summary(shop).rows())
    assert facts["Weeks"] == f"4, from {week(0)} to {week(3)}"
    assert facts["Partial weeks left out"] == "2 store-weeks"


def test_no_sales_is_a_problem(shop):
    assert feed_problems(shop, week(0)) == [f"There is no whole week of sales up to {week(0)}."]


@pytest.mark.parametrize(("country", "is_expected"), [(None, False), ("US", False), ("DE", True)])
def test_a_day_that_every_store_lacks_in_the_latest_week_must_be_a_holiday(shop, country, is_expected):
    may_day = 121
    load(shop, write(shop, "a.csv", [(day(number), "a", "cola", 1) for number in range(91, 126) if number != may_day]))
    shop.settings_file.write_text(f'[forecast]\ncountry = "{country}"\n' if country else "")
    expected = [] if is_expected else ["The feed lacks a day: no store has sales on 2024-05-01"]
    assert [problem.partition(".")[0] for problem in feed_problems(shop, day(126))] == expected
