import pickle
import shutil

import polars as pl
import pytest

from casp.errors import InputError
from tasks.loading.undo import undo_load
from tasks.warehouse import dealing, snapshot
from tasks.warehouse.snapshot import take_snapshot
from tests.load.helpers import grid, load, week, write

ROWS = grid(range(6), products=("cola", "milk", "tea"))


def rows_of(batch):
    return sorted(batch.read().cast({"store": pl.String, "product": pl.String}).rows())


@pytest.mark.parametrize("memory", [1, 10**6])
def test_batches_hold_whole_products_up_to_a_date(shop, monkeypatch, memory):
    monkeypatch.setattr(snapshot, "BLOCK_ROWS", 20)
    monkeypatch.setattr(dealing, "IN_MEMORY_BYTES", memory)
    load(shop, write(shop, "a.csv", ROWS), stores=str(write(shop, "stores.csv", [("a", "NA")], "store,chain")))
    taken = take_snapshot(shop, shop.root / "copy", as_of=week(4), batch_rows=1)
    expected = [[row for row in ROWS if row[2] == name and row[0] <= week(4)] for name in ("cola", "milk", "tea")]
    assert list(map(rows_of, taken.batches)) == expected
    assert (taken.rows, taken.last_week) == (75, week(4))
    assert taken.stores.rows() == [("a", "NA"), *((store, None) for store in "bcde")]
    assert any((shop.root / "copy").iterdir()) == (memory == 1)
    sent = pickle.dumps(taken.batches)
    shutil.rmtree(shop.root / "copy")
    assert list(map(rows_of, pickle.loads(sent))) == expected


def test_a_quarantined_row_is_unknown_not_zero_until_it_is_corrected(shop):
    *good, last = ROWS
    load(shop, write(shop, "a.csv", [*good, (*last[:3], "lots")]))
    first = take_snapshot(shop, shop.root / "first")
    assert rows_of(first.batches[0]) == [*((*row, None) for row in good), (*last[:3], 0, True)]

    load(shop, write(shop, "b.csv", [last]))
    second = take_snapshot(shop, shop.root / "second")
    assert rows_of(second.batches[0]) == ROWS
    undo_load(shop)
    assert first.version == take_snapshot(shop, shop.root / "third").version != second.version


def test_with_no_sales_the_message_says_what_to_do(shop):
    with pytest.raises(InputError, match="Start with casp load"):
        take_snapshot(shop, shop.root / "copy")


def test_the_latest_weeks_of_some_products_can_be_had_alone(shop):
    load(shop, write(shop, "a.csv", ROWS))
    taken = take_snapshot(shop, shop.root / "some", as_of=week(4), weeks=2, products=["tea", "milk", "other"])
    assert rows_of(taken.batches[0]) == [row for row in ROWS if row[2] != "cola" and week(3) <= row[0] <= week(4)]
    assert [batch.products.to_list() for batch in taken.batches] == [["milk", "tea"]]
    assert take_snapshot(shop, shop.root / "late", since=week(5)).rows == 15
    assert take_snapshot(shop, shop.root / "none", products=[]).batches == []
