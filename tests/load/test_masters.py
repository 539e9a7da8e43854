"""The product master, the stores' life cycles, the kinds of drivers, and flags and drivers in files of their own."""

from datetime import date

import pytest

from casp.errors import InputError
from tasks.loading.undo import undo_load
from tasks.warehouse.snapshot import take_snapshot
from tests.load.helpers import counts, day, grid, load, query, stored, week, write

ROWS = grid(range(1, 4), "ab", ("cola", "tea"))
OPENING = date(2024, 3, 4)


def snapshot(shop):
    return take_snapshot(shop, shop.root / "copy")


def test_a_later_master_changes_only_its_own_rows_and_columns_and_can_be_undone(shop):
    load(shop, write(shop, "a.csv", ROWS))
    bare = snapshot(shop)
    master = [("cola", "Pat's = cola", "drinks", 0.1, ""), ("new", "", "drinks", "", OPENING)]
    load(shop, products=str(write(shop, "products.csv", master, "product,name,category,cost,start_date")))
    first = [("cola", "Pat's = cola", "drinks", None, 0.1), ("new", None, "drinks", OPENING, None)]
    taken = snapshot(shop)
    assert bare.products is None
    assert taken.products.select("product", "name", "category", "start_date", "cost").rows() == first
    assert taken.version != bare.version

    [loaded] = load(
        shop, products=str(write(shop, "costs.csv", [("cola", 2), ("new", ""), ("tea", 1)], "product,cost"))
    )
    assert counts(loaded) == (1, 1, 1, 0)
    columns = "select product, name, category, start_date, cost from products order by all"
    assert query(shop, columns) == [(*first[0][:4], 2), first[1], ("tea", None, None, None, 1)]
    undo_load(shop)
    assert query(shop, columns) == first


def test_a_store_that_is_yet_to_open_is_passed_on_with_its_life_cycle(shop):
    stores = [("a", "north", "", ""), ("c", "north", OPENING, "a"), ("unused", "north", "", "")]
    load(
        shop, write(shop, "a.csv", ROWS), stores=str(write(shop, "s.csv", stores, "store,chain,start_date,look_alike"))
    )
    taken = snapshot(shop)
    assert taken.levels == ["chain"]
    assert taken.stores.rows() == [("a", "north", None, None), ("b", None, None, None), ("c", "north", OPENING, "a")]


@pytest.mark.parametrize("has_chains", [True, False])
def test_a_stores_file_may_hold_life_cycles_alone(shop, has_chains, capsys):
    chains = str(write(shop, "chains.csv", ["a,north", "b,south"], "store,chain")) if has_chains else None
    load(shop, write(shop, "a.csv", ROWS), stores=chains)
    load(shop, stores=str(write(shop, "s.csv", [("b", OPENING)], "store,end_date")))
    assert "lacks a chain" not in capsys.readouterr().out
    taken = snapshot(shop).stores
    assert taken.select("store", "end_date").rows() == [("a", None), ("b", OPENING)]
    assert taken.drop("store", "end_date").rows() == ([("north",), ("south",)] if has_chains else [(), ()])
    with pytest.raises(InputError, match="no column for: chain"):
        load(shop, stores=str(write(shop, "t.csv", [("b", OPENING, "east")], "store,end_date,Banner")))


@pytest.mark.parametrize(
    "dates", ["1900-01-01,9999-12-31", "01.01.1900,31.12.9999", "19000101,99991231", "1/1/1900,12/31/9999"]
)
def test_a_master_may_write_always_and_never_as_dates(shop, dates):
    load(shop, products=str(write(shop, "p.csv", [f"tea,{dates}"], "product,start_date,end_date")))
    assert query(shop, "select start_date, end_date from products") == [(date(1900, 1, 1), date.max)]


def test_one_file_serves_as_both_masters_and_a_bare_undo_takes_back_the_whole_command(shop):
    load(shop, write(shop, "a.csv", ROWS))
    pairs = [(store, product, f"format {store}", f"group {product}") for _, store, product, _ in ROWS[:4]]
    master = str(write(shop, "master.csv", pairs, "store,product,Format,Group"))
    load(
        shop,
        write(shop, "b.csv", grid([4])),
        stores=master,
        products=master,
        columns=["chain=Format", "category=Group"],
    )
    taken = snapshot(shop)
    assert taken.stores.rows() == [("a", "format a"), ("b", "format b"), *((store, None) for store in "cde")]
    assert taken.products.rows() == [("cola", "group cola"), ("tea", "group tea")]

    assert "load 2 (b.csv), load 3 (master.csv), load 4 (master.csv)" in undo_load(shop)
    taken = snapshot(shop)
    assert (stored(shop), taken.products, taken.levels) == (ROWS, None, [])


def test_undoing_the_stores_file_blocks_no_later_load(shop):
    load(shop, stores=str(write(shop, "stores.csv", [("a", "north")], "store,chain")))
    load(shop, write(shop, "a.csv", ROWS))
    undo_load(shop, 1)
    load(shop, write(shop, "b.csv", grid([4], "ab", ("cola", "tea"))))
    assert snapshot(shop).stores.columns == ["store"]


def test_kinds_are_inferred_shown_and_can_be_set(shop, capsys):
    rows = [(day(n), "a", 9 if n == 3 else 1, 2, -0.5, "multibuy" if n == 3 else "leaflet", n % 2) for n in range(7)]
    drivers = ["price", "price_change", "offer", "code"]
    load(shop, write(shop, "a.csv", rows, "date,store,units," + ",".join(drivers)), drivers=drivers)
    assert "price (price), price_change (amount), offer (words), code (flag)" in capsys.readouterr().out
    load(shop, driver_kinds=["code=words"])
    taken = snapshot(shop)
    assert taken.driver_kinds == {"price": "price", "price_change": "amount", "offer": "words", "code": "words"}
    assert taken.batches[0].read().select(drivers).rows() == [(2, -0.5, "multibuy", "1")]


def test_drivers_in_files_of_their_own_reach_earlier_and_later_sales(shop):
    weather = [(day(number), "a", number) for number in range(7, 35)]
    prices = [(week(1), "", "cola", 2), (week(1), "b", "cola", 3), (week(4), "", "tea", 5)]
    files = (
        write(shop, "weather.csv", weather, "date,store,heat"),
        write(shop, "p.csv", prices, "week,store,product,price"),
    )
    load(shop, write(shop, "a.csv", ROWS), join=list(map(str, files)), drivers=["heat", "price"])
    load(shop, write(shop, "b.csv", grid([4], "ab", ("cola", "tea"))))
    found = {row[:3]: row[3:] for row in stored(shop, "heat, price")}
    assert [found[week(1), store, "cola"] for store in "ab"] == [(10, 2), (None, 3)]
    assert [found[week(4), "a", product] for product in ("cola", "tea")] == [(31, None), (31, 5)]

    corrected = write(shop, "p.csv", [(week(1), "b", "cola", 4)], "week,store,product,price")
    assert counts(load(shop, join=[str(corrected)])[0]) == (0, 1, 0, 0)
    assert stored(shop, "price")[2][3] == 4
    undo_load(shop)
    assert {row[:3]: row[3:] for row in stored(shop, "heat, price")} == found


def test_an_empty_shelf_with_no_row_of_sales_is_flagged_and_not_taken_for_no_demand(shop):
    empty = (week(2), "a", "tea")
    load(shop, write(shop, "a.csv", [row for row in ROWS if row[:3] != empty]))
    flags = [(*empty, "no"), (*ROWS[0][:3], "no"), (*ROWS[1][:3], "yes"), (week(9), "a", "tea", "no")]
    load(shop, join=[str(write(shop, "shelf.csv", flags, "week,store,product,in_stock"))])
    assert [row for row in stored(shop, "units, out_of_stock") if row[4]] == [(*ROWS[0], True), (*empty, 0, True)]
    assert len(stored(shop)) == len(ROWS)
    with pytest.raises(InputError, match="rows that disagree for week 2024-01-15, store a, product tea"):
        load(shop, join=[str(write(shop, "b.csv", [(*empty, "no"), (*empty, "yes")], "week,store,product,in_stock"))])


def test_flags_that_are_the_wrong_way_round_are_refused(shop):
    rows = grid(range(1, 6))
    flags = write(shop, "shelf.csv", [(*row[:3], "yes") for row in rows], "week,store,product,out_of_stock")
    with pytest.raises(InputError, match="empty for 25 of the 25 weekly figures"):
        load(shop, write(shop, "a.csv", rows), join=[str(flags)])
    assert stored(shop) == []
