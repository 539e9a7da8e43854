"""Figures that are not a whole week's sales never pass as one."""

import os
from datetime import date, datetime, time, timedelta

import pytest

from casp.errors import InputError
from tasks.loading import feed_problems
from tests.load.helpers import day, load, stored, week, write

DAILY = "date,store,product,units"


def steady(dates, units, stores="ab"):
    return [(when, store, "cola", units) for when in dates for store in stores]


def written_on(when, path):
    os.utime(path, (seconds := datetime.combine(when, time(9)).timestamp(), seconds))
    return path


def weeks_to(last, count=4):
    return [last - timedelta(weeks=back) for back in reversed(range(count))]


@pytest.mark.parametrize(("days_ago", "header"), [(0, "week"), (6, "week"), (0, "week_end"), (-3, "week_end")])
def test_a_week_that_is_not_over_is_left_out(shop, capsys, days_ago, header):
    *whole, unfinished = weeks_to(date.today() - timedelta(days_ago))
    rows = steady(whole, 70) + steady([unfinished], 9)
    write(shop, "incoming/a.csv", rows, f"{header},store,product,units")
    load(shop, columns=[f"week={header}"])
    assert stored(shop) == steady(whole, 70)
    assert f"2 rows from {unfinished} on were left out" in capsys.readouterr().out
    with pytest.raises(InputError, match="not a whole week's sales"):
        load(shop, write(shop, "b.csv", steady([unfinished], 9)))


def test_a_week_that_was_not_over_when_the_file_was_written_is_left_out(shop):
    path = write(shop, "a.csv", steady(weeks_to(week(3)), 70)[:-2] + steady([week(3)], 9))
    load(shop, written_on(day(22), path))
    assert stored(shop) == steady(weeks_to(week(2), 3), 70)


@pytest.mark.parametrize(("days_later", "is_plain"), [(2, True), (5, False)])
def test_a_full_week_so_soon_after_its_date_shows_or_asks_that_dates_end_their_weeks(shop, days_later, is_plain):
    saturday = day(26)
    *history, latest = rows = steady(weeks_to(saturday), 70, "a")
    load(shop, write(shop, "a.csv", history))
    path = written_on(saturday + timedelta(days_later), write(shop, "b.csv", [latest]))
    if not is_plain:
        with pytest.raises(InputError, match="--week-end saturday if its dates end"):
            load(shop, path)
        load(shop, week_end="saturday")
    load(shop, path)
    assert stored(shop) == rows


def test_a_week_of_days_whose_last_is_today_is_partial(shop):
    today = date.today()
    load(
        shop, write(shop, "a.csv", steady([today - timedelta(n) for n in range(14)], 1), DAILY), week_end=f"{today:%A}"
    )
    assert stored(shop) == steady([today - timedelta(7)], 7)


@pytest.mark.parametrize(
    ("grain", "history", "wrong", "right"),
    [("weekly", steady(map(week, range(4)), 70), 11, 25), ("daily", steady(map(day, range(28)), 10), 70, 30)],
)
def test_one_date_of_the_other_grain_is_known_by_its_volume(shop, grain, history, wrong, right):
    load(shop, write(shop, "a.csv", history, DAILY))
    with pytest.raises(InputError, match=f"cannot be mixed: it has {2 * wrong} units .* --grain {grain}"):
        load(shop, write(shop, "b.csv", steady([week(4)], wrong), DAILY))
    assert load(shop, "b.csv", grain=grain)[0].new_rows == 2
    assert load(shop, write(shop, "c.csv", steady([week(5)], right, "a"), DAILY))[0].new_rows == 1


def test_days_that_every_store_lacks_make_a_partial_week_unless_they_could_be_a_holiday(shop, capsys):
    first, lost, holiday = -14, range(43, 48), 16
    christmas = [(date(2023, 12, number) - day(0)).days for number in (24, 25, 26)]
    days = [day(number) for number in range(first, 49) if number not in (*lost, holiday, *christmas)]
    load(shop, write(shop, "a.csv", steady(days, 1, "a"), DAILY))
    assert [row[3] for row in stored(shop)] == [6, 5, 7, 7, 6, 7, 7, 7]
    assert f"No store has sales on {day(holiday)}. That counts as a closure" in capsys.readouterr().out
    assert "stale" in feed_problems(shop, day(49))[0]
    load(shop, write(shop, "b.csv", steady(map(day, lost), 0, "a"), DAILY))
    assert stored(shop)[-1] == (week(6), "a", "cola", 2)
