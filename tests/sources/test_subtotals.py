"""Rows that are the sums of others, and real stores and products that are only named so."""

import numpy as np
import pytest

from casp.errors import InputError
from tasks.sources import delimited
from tests.sources.support import learnt, open_sales, read, rows_of, week


def random_sales(stores="abcde", products=("Tea", "Cola", "Colgate Total"), weeks=4, mean=50, seed=0):
    chance = np.random.default_rng(seed)
    return [(week(w), s, p, int(chance.poisson(mean))) for w in range(weeks) for s in stores for p in products]


def sums(rows, column, name, of=None):
    found = {}
    for row in rows:
        if of is None or row[column] in of:
            key = (*row[:column], name, *row[column + 1 : 3])
            found[key] = found.get(key, 0) + row[3]
    return [(*key, units) for key, units in found.items()]


def text(rows):
    return "week,store,product,units\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("column", "name"), [(1, "Total"), (1, "TotalUS"), (1, "USA"), (1, "All stores"), (2, "Grand total"), (2, "ALL")]
)
def test_the_sum_of_all_others_is_left_out(read_text, monkeypatch, column, name):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 700)
    rows = random_sales()
    assert read_text(text(rows[:7] + sums(rows, column, name) + rows[7:])) == (rows, [])


@pytest.mark.parametrize("names", [("North Total", "South Total", "Total"), ("North", "South", "Germany")])
def test_subtotals_of_chains_and_their_total(read_text, names):
    north, south = random_sales("abc"), random_sales("de", seed=1)
    lines = north + sums(north, 1, names[0]) + south + sums(south, 1, names[1]) + sums(north + south, 1, names[2])
    assert read_text(text(lines)) == (north + south, [])


def test_regions_are_found_among_their_stores_in_any_order(read_text, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 700)
    rows = random_sales("abdegh")
    lines = rows + sums(rows, 1, "c", of="aeh") + sums(rows, 1, "f", of="bdg") + sums(rows, 1, "TotalUS")
    assert read_text(text(sorted(lines))) == (sorted(rows), [])


def test_a_store_that_equals_all_others_in_a_few_rows_is_asked_about(read_text):
    rows = random_sales(weeks=1)
    with pytest.raises(InputError, match="'Company' always equals the sum of other stores"):
        read_text(text(rows + sums(rows, 1, "Company")))


def test_totals_both_ways_and_rounded(read_text):
    rows = [(*row[:3], row[3] + 0.3) for row in random_sales(mean=500)]
    totals = [(*row[:3], round(row[3])) for row in sums(rows, 1, "Total") + sums(rows, 2, "Total")]
    assert read_text(text(rows + totals)) == (rows, [])


def test_a_subtotal_is_named_and_remembered_for_a_file_too_small_to_show_it(saved):
    rows = random_sales()
    reader, layout = open_sales(saved(text(rows + sums(rows, 1, "USA"))))
    rows_of(reader)
    assert reader.notes == ["Left out as the sums of other stores: USA."]
    small = [(week(9), "a", "USA", 3), (week(9), "USA", "Tea", 3)]
    assert read(saved(text(small)), reader.learnt(layout)) == (small[:1], [])


def test_a_total_that_does_not_add_up_is_asked_about_once(saved):
    rows = random_sales()
    path = saved(text([*rows, (week(3), "Total", "Tea", 800)]))
    with pytest.raises(InputError, match=r"'Total' is named like a total.*--subtotal store=Total.*--not-subtotal"):
        read(path)
    assert read(path, learnt(path, subtotals=["store=Total"]))[0] == rows
    assert len(read(path, learnt(path, not_subtotals=["store=Total"]))[0]) == len(rows) + 1


def test_a_product_that_equals_others_may_be_real_as_a_bottle_deposit_is(read_text):
    rows = random_sales(products=("Cola", "Soda"))
    with pytest.raises(InputError, match="'Deposit' always equals the sum of other products"):
        read_text(text(rows + sums(rows, 2, "Deposit")))


@pytest.mark.parametrize(
    "rows",
    [
        random_sales(stores=["Total Wine 1", "Total Wine 2", "Total Wine 3", "b"]),
        random_sales(products=["Total"]),
        [(week(w), s, "Tea", (w + 5) * size) for w in range(20) for size, s in enumerate("abcdef", 1)],
        [row for row in random_sales("abc", [f"p{n}" for n in range(3000)], weeks=3, mean=0.3) if row[3]],
    ],
    ids=["a brand of stores", "the only product", "sizes 1, 2 and 3", "a long tail"],
)
def test_real_sales_are_all_kept(read_text, rows):
    assert read_text(text(rows)) == (rows, [])


def test_bad_rows_of_a_product_named_total_are_reported_but_labelled_subtotals_are_not(read_text):
    bad = ["soon,a,Colgate Total,5", ",a,Colgate Total,5", "2024-01-01,,Colgate Total,5", ",a,Fage Total,5"]
    labelled = ["2024-01-01,,Tea Total,90", "2024-01-01,North Total,,90", "2024-01-01 Total,,,90", ",,Dairy Total,9"]
    rows = random_sales()
    found, problems = read_text(text([[line] for line in bad + labelled] + rows))
    assert (found, [row for row, *_ in problems]) == (rows, [2, 3, 4, 5])
