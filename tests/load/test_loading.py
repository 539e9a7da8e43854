"""What a load does to the warehouse: nothing lost, nothing counted twice, and everything open to undoing."""

import pytest

from casp.errors import InputError
from tasks.loading import keys, stage
from tasks.loading.prepare import prepare
from tasks.loading.quality import list_loads, list_quarantine
from tasks.loading.request import LoadRequest
from tasks.loading.undo import undo_load
from tasks.workspace.settings import read_settings
from tests.load.helpers import counts, frame, grid, load, query, stored, week, write

ROWS = grid(range(10))


def test_the_same_rows_under_any_name_order_or_format_change_nothing(shop):
    load(shop, write(shop, "a.csv", ROWS))
    frame(ROWS[::-1]).write_parquet(shop.root / "b.parquet")
    again = load(shop, "a.csv", "b.parquet", write(shop, "part.csv", ROWS[:7]))
    assert [(loaded.load_id, loaded.unchanged_rows) for loaded in again] == [(None, 50), (None, 50), (None, 7)]
    assert stored(shop) == ROWS
    assert list_loads(shop).height == 1


def test_a_correction_replaces_stays_traceable_outlasts_the_old_file_and_can_be_undone(shop):
    load(shop, write(shop, "a.csv", ROWS))
    [fix] = load(shop, write(shop, "fix.csv", [(week(0), "a", "cola", 77), ROWS[1]]))
    assert counts(fix) == (0, 1, 1, 0)
    load(shop, "a.csv")
    assert stored(shop) == [(week(0), "a", "cola", 77), *ROWS[1:]]
    history = "select source, units, replaced_by from sales_history where date = '2024-01-01' and store = 'a'"
    assert sorted(query(shop, history)) == [("a.csv", 0, 2), ("fix.csv", 77, None)]

    assert "Undid load 2 (fix.csv)" in undo_load(shop)
    assert stored(shop) == ROWS
    with pytest.raises(InputError, match="already been undone"):
        undo_load(shop, 2)
    with pytest.raises(InputError, match="no load 9"):
        undo_load(shop, 9)


def test_undoing_the_only_sales_frees_the_calendar_and_the_products(shop):
    stores = write(shop, "stores.csv", [("a", "north")], "store,chain")
    wrong = [(when, store, units) for when, store, _, units in grid(range(3), first=week(0).replace(day=6))]
    load(shop, write(shop, "wrong.csv", wrong, "week,store,units"), stores=str(stores))
    undo_load(shop, 1)
    load(shop, write(shop, "right.csv", ROWS))
    assert stored(shop) == ROWS


def test_rows_that_conflict_are_neither_summed_nor_picked_and_copies_count_once(shop):
    [loaded] = load(shop, write(shop, "a.csv", [*ROWS, ROWS[1], (week(0), "a", "cola", 77)]))
    assert counts(loaded) == (49, 0, 0, 2)
    assert stored(shop) == ROWS[1:]
    assert list_quarantine(shop).select("row", "value").rows() == [(2, "0"), (53, "77")]


def test_a_few_bad_rows_are_quarantined_once(shop, capsys):
    path = write(shop, "a.csv", [*ROWS, (week(9), "f", "cola", "lots"), ("soon", "f", "cola", 1)])
    load(shop, path)
    assert "a.csv, row 52, column units: 'lots' must be a number" in capsys.readouterr().out
    load(shop, path)
    assert stored(shop) == ROWS
    assert list_quarantine(shop).select("source", "row", "column", "value").rows() == [
        ("a.csv", 52, "units", "lots"),
        ("a.csv", 53, "week", "soon"),
    ]


def test_past_the_share_of_bad_rows_no_file_of_the_command_is_loaded(shop):
    bad = [*grid([10, 11]), (week(11), "f", "cola", "lots")]
    paths = write(shop, "good.csv", ROWS), write(shop, "bad.csv", bad)
    with pytest.raises(InputError, match=r"(?s)1 of its 11 rows are bad.*5%.*bad\.csv, row 12, column units: 'lots'"):
        load(shop, *paths)
    assert query(shop, "select count(*) from sales_facts union all select count(*) from loads") == [(0,), (0,)]
    shop.settings_file.write_text("[source]\nmax_bad_share = 0.1\n")
    load(shop, *paths)
    assert stored(shop) == grid(range(12))


def test_too_many_rows_in_conflict_fail_the_validation_and_not_the_write(shop):
    write(shop, "a.csv", [*ROWS, *((*row[:3], 77) for row in ROWS[:2])])
    with pytest.raises(InputError, match="4 of its 52 rows are bad"):
        prepare(shop, LoadRequest(sales=["a.csv"]), read_settings(shop), shop.root)


def test_columns_and_drivers_are_remembered_and_a_driver_can_be_added(shop):
    header = "Wk,Shop,product,Qty,Shelf Price,order"
    columns = ["week=Wk", "store=Shop", "units=Qty", "price=Shelf Price"]
    load(shop, write(shop, "a.csv", [(week(0), "a", "cola", 1, 2, 3)], header), columns=columns, drivers=["price"])
    load(shop, write(shop, "b.csv", [(week(1), "a", "cola", 4, 5, 6)], header))
    load(shop, "b.csv", drivers=["price", "order"])
    assert [row[3:] for row in stored(shop, 'units, price, "order"')] == [(1, 2, None), (4, 5, 6)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["week"]}, "write it as in --column week=WEEK_END_DATE"),
        ({"columns": ["WK=week"]}, "Put casp's name first"),
        ({"columns": ["product=UPC"]}, "no column 'UPC'"),
        ({"drivers": ["price"]}, "no column for: price"),
        ({"drivers": ["units"]}, "reserved name"),
        ({"drivers": [f"d{number}" for number in range(51)]}, "the limit is 50"),
        ({"levels": ["region"]}, "with --stores"),
        ({"encoding": "klingon"}, "not a text encoding"),
        ({"week_start": "someday"}, "not a weekday"),
    ],
)
def test_mistaken_options_are_refused(shop, options, message):
    with pytest.raises(InputError, match=message):
        load(shop, write(shop, "a.csv", ROWS, "week,store,sku,units"), **options)


@pytest.mark.parametrize("order", [1, -1])
def test_sales_with_and_without_products_are_never_mixed(shop, order):
    totals = write(shop, "totals.csv", [(week(0), "a", 5), (week(1), "a", 6)], "week,store,units")
    first, second = [totals, write(shop, "products.csv", ROWS)][::order]
    with pytest.raises(InputError, match="only one has a product column"):
        load(shop, first, second)
    load(shop, first)
    with pytest.raises(InputError, match="product column, but the loaded sales have"):
        load(shop, second)


def test_a_store_that_the_stores_file_lacks_is_kept_and_named(shop, capsys):
    stores = write(shop, "stores.csv", [("a", "NA"), ("b", "NA"), ("c", "na"), ("d", "")], "Store,Chain")
    load(shop, write(shop, "a.csv", ROWS), stores=str(stores))
    printed = capsys.readouterr().out
    assert "for 2 stores with sales: d, e" in printed
    assert "chain ids look alike, and were kept apart: 'NA' and 'na'" in printed
    assert stored(shop) == ROWS


def test_flags_in_the_sales_that_call_nearly_all_shelves_empty_are_refused_unless_it_is_brief(shop):
    header = "week,store,product,units,out_of_stock"
    with pytest.raises(InputError, match="the wrong way round"):
        load(shop, write(shop, "a.csv", [(*row, "yes") for row in ROWS], header))
    load(shop, write(shop, "a.csv", [(*row, "yes") for row in grid([1, 2], "abcdefghijkl")], header))
    assert query(shop, "select count(*) from sales where out_of_stock") == [(24,)]


def test_text_files_take_the_columns_that_they_lack_from_their_folders(shop):
    rows = grid(range(2), products=("cola", "tea"))
    for (name,), part in frame(rows).group_by("product"):
        (folder := shop.root / f"incoming/year=2024/product={name}").mkdir(parents=True)
        part.drop("product").write_csv(folder / "part-0.csv")
    load(shop)
    assert stored(shop) == rows


def test_a_store_can_move_but_not_be_in_two_chains(shop):
    load(shop, stores=str(write(shop, "stores.csv", [("a", "NA"), ("b", "NA")], "store,chain")))
    with pytest.raises(InputError, match=r"rows that disagree \(rows 2, 3\)"):
        load(shop, stores=str(write(shop, "stores.csv", [("a", "x"), ("a", "y")], "store,chain")))
    load(shop, stores=str(write(shop, "stores.csv", [("a", "x")], "store,chain")))
    assert query(shop, "select store, unit from stores order by all") == [("a", "x"), ("b", "NA")]
    undo_load(shop)
    assert query(shop, "select store, unit from stores order by all") == [("a", "NA"), ("b", "NA")]


def test_past_a_limit_a_load_is_refused(shop, monkeypatch):
    path = write(shop, "a.csv", ROWS)
    monkeypatch.setattr(stage, "MAX_ROWS", 49)
    with pytest.raises(InputError, match="over 49 rows, the limit"):
        load(shop, path)
    monkeypatch.setitem(keys.MAX_IDS, "store", 4)
    with pytest.raises(InputError, match="over 4 stores, the limit"):
        load(shop, path)
