"""Figures for dates, stores and products that the warehouse already has: parts add up, and corrections replace."""

import os
import random
from collections import Counter

import polars as pl
import pytest
import xlsxwriter

from casp.errors import InputError
from tasks.loading.quality import list_quarantine
from tasks.loading.undo import undo_load
from tests.load.helpers import counts, day, frame, grid, load, query, stored, week, write

ROWS = grid(range(1, 5))
DAILY = "date,store,product,units"
QUESTION = "--overlap add if they are parts .* --overlap replace if"


def scaled(rows, factor):
    return [(*key, factor * units) for *key, units in rows]


def till(seed, days=range(7), sales=12):
    """Simulated sales of one shop's till, each with its time."""
    chance = random.Random(seed)
    return [
        (f"{day(number)} {minute // 60:02}:{minute % 60:02}", "a", chance.choice(["cola", "tea"]), chance.randint(1, 3))
        for number in days
        for minute in sorted(chance.sample(range(600, 700), sales))
    ]


def without_times(rows):
    return [(when[:10], *rest) for when, *rest in rows]


def by_day(rows):
    totals = Counter()
    for when, store, product, units in rows:
        totals[str(when)[:10], store, product] += units
    return sorted((*key, units) for key, units in totals.items())


def stored_days(shop):
    return by_day(
        query(shop, "select date, store, product, units from sales_history where replaced_by is null and units")
    )


def test_two_tills_add_up_also_where_they_sold_in_the_same_minute_and_each_can_be_corrected(shop):
    one, two = till(1), till(2)
    assert {row[:3] for row in one} & {row[:3] for row in two}
    write(shop, "incoming/till1.csv", one, DAILY)
    write(shop, "incoming/till2.csv", two, DAILY)
    load(shop)
    assert stored_days(shop) == by_day(one + two)
    assert sum(row[3] for row in stored(shop)) == sum(row[3] for row in one + two)

    write(shop, "incoming/till2.csv", scaled(two, 2), DAILY)
    load(shop)
    voided = one[1:20] + one[21:-1]
    load(shop, write(shop, "export.csv", voided, DAILY))
    assert stored_days(shop) == by_day(voided + scaled(two, 2))
    undo_load(shop, 3)
    assert stored_days(shop) == by_day(voided + two)


@pytest.mark.parametrize("name", ["tuesday.csv", "monday.csv"])
def test_a_late_sale_in_the_next_days_file_adds_to_its_day(shop, name):
    monday, tuesday = till(1, [0]), [(f"{day(0)} 23:50", "a", "cola", 1), *till(1, [1])]
    load(shop, write(shop, "monday.csv", monday, DAILY))
    load(shop, write(shop, name, tuesday, DAILY))
    assert stored_days(shop) == by_day(monday + tuesday)


def test_exports_whose_hours_overlap_count_each_sale_once_and_one_sale_can_be_corrected(shop):
    sales = till(1)
    load(shop, write(shop, "a.csv", sales[:48], DAILY), write(shop, "b.csv", sales[27:], DAILY))
    assert stored_days(shop) == by_day(sales)
    sales[5] = (*sales[5][:3], 40)
    load(shop, write(shop, "fix.csv", sales[5:6], DAILY))
    assert stored_days(shop) == by_day(sales)


def test_the_same_days_at_other_hours_are_not_added_unasked(shop):
    sales = till(1, range(14))
    load(shop, write(shop, "a.csv", sales, DAILY))
    path = write(shop, "b.csv", [(when.replace(" 1", " 0"), *rest) for when, *rest in sales], DAILY)
    with pytest.raises(InputError, match=QUESTION):
        load(shop, path)
    load(shop, path, overlap="replace")
    assert stored_days(shop) == by_day(sales)


@pytest.mark.parametrize("shape", [list, without_times])
def test_a_mended_till_row_adds_to_its_day_once(shop, shape):
    first, *others = sales = shape(till(1))
    load(shop, write(shop, "a.csv", [(*first[:3], "two"), *others], DAILY))
    for name in ("mended.csv", "again.csv"):
        load(shop, write(shop, name, [first], DAILY), overlap="replace" if name == "again.csv" else None)
        assert stored_days(shop) == by_day(sales)
    assert list_quarantine(shop).is_empty()
    load(shop, write(shop, "a.csv", sales, DAILY))
    assert stored_days(shop) == by_day(sales)


@pytest.mark.parametrize("name", ["tuesday.csv", "monday.csv"])
def test_a_stray_till_row_without_a_time_is_asked_about(shop, name):
    monday, tuesday = without_times(till(1, [0])), [(day(0), "a", "cola", 1), *without_times(till(1, [1]))]
    load(shop, write(shop, "monday.csv", monday, DAILY), grain="daily")
    with pytest.raises(InputError, match=QUESTION):
        load(shop, write(shop, name, tuesday, DAILY))
    load(shop, name, overlap="add")
    assert stored_days(shop) == by_day(monday + tuesday)


def test_a_days_total_takes_the_place_of_its_till_rows_when_told(shop):
    sales = till(1)
    load(shop, write(shop, "a.csv", sales, DAILY))
    load(shop, write(shop, "b.csv", [(day(0), "a", "cola", 500)], DAILY), overlap="replace")
    load(shop, write(shop, "a.csv", sales, DAILY))
    assert stored_days(shop) == [(str(day(0)), "a", "cola", 500), *by_day(sales)[1:]]


@pytest.mark.parametrize("together", [True, False])
def test_rival_figures_are_asked_about_and_the_answer_holds_for_later_files_of_that_source(shop, together):
    paths = write(shop, "shop-1.csv", ROWS), write(shop, "web-1.csv", scaled(ROWS, 2))
    if not together:
        load(shop, paths[0])
    with pytest.raises(InputError, match=f"store a sold 2,000 of cola by the one and 1,000 by the other.*{QUESTION}"):
        load(shop, *paths[not together :])
    load(shop, *paths[not together :], overlap="add")
    load(shop, write(shop, "shop-2.csv", grid([5])), write(shop, "web-2.csv", scaled(grid([5]), 2)))
    assert stored(shop) == scaled(grid(range(1, 6)), 3)

    load(shop, write(shop, "shop-1.csv", scaled(ROWS, 5)))
    load(shop, write(shop, "copy.csv", scaled(ROWS, 2)))
    assert stored(shop) == scaled(ROWS, 7) + scaled(grid([5]), 3)
    undo_load(shop)
    undo_load(shop, 1)
    assert stored(shop) == scaled(ROWS, 2) + scaled(grid([5]), 3)


@pytest.mark.parametrize("rows", [ROWS, scaled(ROWS[:1], 2)], ids=["equal", "few"])
def test_files_that_name_two_channels_are_taken_for_no_copy_or_correction(shop, rows):
    header = "week,store,product,units,channel"
    load(shop, write(shop, "a.csv", [(*row, "shop") for row in ROWS], header))
    with pytest.raises(InputError, match=QUESTION):
        load(shop, write(shop, "b.csv", [(*row, "web") for row in rows], header))


def test_a_small_file_may_be_a_part_or_a_correction_and_is_asked_about(shop):
    load(shop, write(shop, "shop.csv", ROWS))
    for name in ("web_v2.csv", "web-1.csv"):
        with pytest.raises(InputError, match=QUESTION):
            load(shop, write(shop, name, [(*ROWS[0][:3], 3)]))
    load(shop, write(shop, "void.csv", [(*ROWS[2][:3], 0)]))
    load(shop, "web-1.csv", overlap="add")
    load(shop, write(shop, "web-2.csv", [(*ROWS[1][:3], 4)]))
    assert [row[3] for row in stored(shop)[:4]] == [1003, 1014, 0, 1030]


def test_the_sheets_of_a_corrected_workbook_do_not_correct_each_other(shop):
    with xlsxwriter.Workbook(shop.root / "corrected.xlsx") as book:
        frame(ROWS).write_excel(book, "Shop")
        frame(scaled(ROWS, 2)).write_excel(book, "Web")
    with pytest.raises(InputError, match=QUESTION):
        load(shop, "corrected.xlsx")


@pytest.mark.parametrize("units", [[4] * 20, [1] * 18 + [2] * 2, [5, 9]], ids=["all alike", "mostly 1", "two"])
def test_figures_that_may_be_equal_by_chance_are_asked_about(shop, units):
    rows = [(*row[:3], sold) for row, sold in zip(sorted(ROWS, key=lambda row: row[1]), units, strict=False)]
    paths = write(shop, "till1.csv", rows), write(shop, "till2.csv", rows)
    with pytest.raises(InputError, match=QUESTION):
        load(shop, *paths)
    load(shop, *paths, overlap="add")
    assert stored(shop) == sorted(scaled(rows, 2))


def test_a_rolling_export_revises_its_last_week(shop):
    load(shop, write(shop, "week-3.csv", grid(range(1, 4))), write(shop, "week-4.csv", grid([4])))
    revised = [*grid([2, 3]), *scaled(grid([4]), 2), *grid([5])]
    load(shop, write(shop, "week-5.csv", revised))
    assert stored(shop) == grid([1]) + revised


def test_a_part_is_taken_in_only_if_nearly_all_figures_have_grown_by_it(shop):
    web = [(*row[:3], 1) for row in ROWS[:3]]
    grown = [(*key, units + 1) for *key, units in ROWS[:3]]
    load(shop, write(shop, "shop.csv", ROWS), write(shop, "web.csv", web), overlap="add")
    load(shop, write(shop, "shop.csv", grown[:1] + ROWS[1:]))
    assert [row[3] for row in stored(shop)[:3]] == [1002, 1011, 1021]
    undo_load(shop)
    load(shop, write(shop, "shop.csv", grown + ROWS[3:]))
    assert stored(shop) == grown + ROWS[3:]


def test_corrected_totals_replace_all_of_their_parts_when_told(shop):
    load(shop, write(shop, "shop.csv", ROWS), write(shop, "web.csv", ROWS), overlap="add")
    with pytest.raises(InputError, match=QUESTION):
        load(shop, write(shop, "fix.csv", [(*ROWS[0][:3], 555)]))
    load(shop, "fix.csv", overlap="replace")
    assert stored(shop) == [(*ROWS[0][:3], 555), *scaled(ROWS[1:], 2)]
    for name in ("shop.csv", "web.csv"):
        with pytest.raises(InputError, match=r"since replaced by a total.*casp undo 3"):
            load(shop, write(shop, name, [(*ROWS[0][:3], 7), *ROWS[1:]]))


@pytest.mark.parametrize("order", [1, -1])
def test_a_sheet_of_returns_adds_to_the_sheet_of_sales(shop, order):
    sheets = [("Sales", ROWS), ("Returns", [(*ROWS[0][:3], -3)])][::order]
    with xlsxwriter.Workbook(shop.root / "a.xlsx") as book:
        for title, rows in sheets:
            frame(rows).write_excel(book, title)
    load(shop, "a.xlsx")
    assert stored(shop) == [(*ROWS[0][:3], 997), *ROWS[1:]]


def test_weekly_rows_add_up_if_a_label_tells_them_apart(shop):
    key, header = (week(0), "a", "cola"), "week,store,product,units,channel,revenue,price"
    rows = [
        (*key, 4, "shop", 8, 2),
        (*key, 4, "web", 12, 3),
        (*key, 4, "web", 12, 3),
        (week(1), *key[1:], 1, "web", 3, 3),
    ]
    load(shop, write(shop, "a.csv", rows, header), drivers=["price"])
    assert [row[3:] for row in stored(shop, "units, price")] == [(8, 2.5), (1, 3)]

    path = write(shop, "b.csv", [(week(2), *key[1:], 4, channel, 8, 2) for channel in (1, 2)], header)
    with pytest.raises(InputError, match="If a week's rows add up, give --overlap add"):
        load(shop, path)
    load(shop, path, overlap="add")
    assert stored(shop)[-1][3] == 8


def test_a_file_that_goes_right_wrong_and_right_again_ends_right(shop):
    for factor in (1, 10, 1):
        write(shop, "incoming/a.csv", scaled(ROWS, factor))
        load(shop)
        assert stored(shop) == scaled(ROWS, factor)


def test_going_back_to_replaced_figures_under_another_name_is_asked_about(shop):
    load(shop, write(shop, "a.csv", ROWS))
    load(shop, write(shop, "a_v2.csv", scaled(ROWS, 10)))
    assert "correction by load 2 stands" in load(shop, "a*.csv")[0].notes[0]
    for path in ("a.csv", write(shop, "c.csv", ROWS)):
        with pytest.raises(InputError, match="--overlap replace to put them back, or --overlap keep"):
            load(shop, path)
    load(shop, "c.csv", overlap="keep")
    assert stored(shop) == scaled(ROWS, 10)
    load(shop, "c.csv", overlap="replace")
    assert stored(shop) == ROWS


@pytest.mark.parametrize("name", ["all.csv", "all-2.csv"])
def test_a_cumulative_file_leaves_a_correction_standing_until_it_changes_that_figure_itself(shop, name):
    first, *others = grid(range(1, 6))
    load(shop, write(shop, "all.csv", ROWS))
    load(shop, write(shop, "fix.csv", [(*first[:3], 555)]))
    assert counts(load(shop, write(shop, name, [first, *others]))[0]) == (5, 0, 20, 0)
    assert stored(shop) == [(*first[:3], 555), *others]
    load(shop, write(shop, name, [(*first[:3], 7), *others]))
    assert stored(shop)[0][3] == 7
    for load_id in (4, 2, 1):
        undo_load(shop, load_id)
    assert stored(shop) == [first, *others]


def test_a_correction_outlasts_the_old_file_read_with_a_new_driver(shop):
    path = shop.root / "a.csv"
    frame(ROWS).with_columns(price=pl.lit(2)).write_csv(path)
    load(shop, path)
    load(shop, write(shop, "fix.csv", [(*ROWS[0][:3], 555)]))
    os.utime(path)
    load(shop, path, drivers=["price"])
    assert stored(shop, "units, price") == [(*ROWS[0][:3], 555, None), *((*row, 2) for row in ROWS[1:])]


def test_ids_that_may_be_another_spelling_are_asked_about(shop):
    load(shop, write(shop, "a.csv", grid(range(3), ["001", "002"], ["0042"])))
    path = write(shop, "week-3.csv", grid([3], ["1", "2"], ["42"]))
    with pytest.raises(InputError, match=r"store '1' where other rows have '001', .* --look-alikes same"):
        load(shop, path)
    load(shop, path, look_alikes="same")
    load(shop, write(shop, "week-4.csv", grid([4], ["1", "2"], ["42"])))
    assert stored(shop) == grid(range(5), ["001", "002"], ["0042"])

    with pytest.raises(InputError, match=r"stores\.csv has store '1' where other rows have '001'"):
        load(shop, stores=str(write(shop, "stores.csv", [("1", "north")], "store,chain")))
    load(shop, stores="stores.csv", look_alikes="same")
    assert query(shop, "select store from stores") == [("001",)]


def test_first_sales_are_checked_against_the_spelling_of_the_master(shop):
    load(shop, products=str(write(shop, "products.csv", [("0042", "drinks")], "product,category")))
    with pytest.raises(InputError, match="product '42' where other rows have '0042'"):
        load(shop, write(shop, "a.csv", grid(range(2), products=["42"])))
    load(shop, "a.csv", look_alikes="same")
    assert stored(shop) == grid(range(2), products=["0042"])


def test_two_spellings_are_two_ids_only_if_they_sell_side_by_side(shop):
    with pytest.raises(InputError, match="product 'Cola' where other rows have 'cola'"):
        load(shop, write(shop, "a.csv", [*ROWS, (week(4), "f", "Cola", 1)]))
    rows = grid(range(2), ["007", "7"])
    load(shop, write(shop, "a.csv", rows))
    load(shop, write(shop, "b.csv", [(week(2), "7", "cola", 1000)]))
    assert stored(shop) == [*rows, (week(2), "7", "cola", 1000)]
