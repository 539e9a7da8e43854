"""Sales with a column for each week, with no store or units, and with drivers of words."""

from datetime import timedelta

import polars as pl
import pytest

from casp.errors import InputError
from tasks.sources import delimited, wide
from tests.load.helpers import load, query, stored, write
from tests.sources.support import MONDAY, learnt, open_sales, read, week, workbook

WIDE = [["a", "tea", 1, None, 3.5, 4.5], ["b", "tea", 0, 20, 30, 50]]
LONG = [
    (week(0), "a", "tea", 1),
    (week(2), "a", "tea", 3.5),
    *((week(n), "b", "tea", [0, 20, 30][n]) for n in range(3)),
]


def wide_text(header, rows):
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in [header, *rows])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%d-%b-%y", "%G-W%V", "W/C %d %b %Y", "Week %G%V"])
def test_a_column_for_each_week(saved, monkeypatch, spelling):
    monkeypatch.setattr(wide, "BLOCK_ROWS", 3)
    header = ["Store", "Product", *(week(n).strftime(spelling) for n in range(3)), "Total"]
    footer = [["Total", None, 1, 20, 33.5, 54.5], [None, None, 1, 20, 33.5, 54.5], ["Printed on Monday"]]
    path = saved("Sales by week,2024-02-01\n" + wide_text(header, [WIDE[0], header, WIDE[1], *footer]))
    assert read(path) == (LONG, [])
    assert open_sales(path)[0].unused_columns == ["Total"]


def test_wide_sheets_and_parquet_read_as_text_does(tmp_path):
    header = ["Store", "Product", *map(week, range(3)), "Total"]
    assert read(workbook(tmp_path / "a.xlsx", Sales=[["Units"], header, *WIDE])) == (LONG, [])
    pl.DataFrame(WIDE, list(map(str, header)), orient="row").write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == (LONG, [])


def test_a_bad_cell_of_a_wide_file_is_named_by_its_week_and_spoils_no_other(read_text):
    rows, problems = read_text(wide_text(["store", week(0), week(1)], [["a", "lots", 2], ["b", 3, "-"]]))
    assert (rows, problems) == ([(week(1), "a", 2), (week(0), "b", 3)], [(2, "2024-01-01", "lots")])


def test_two_columns_for_one_week_are_refused(read_text):
    with pytest.raises(InputError, match="several columns for 2024-01-01"):
        read_text(",Units,Price\nstore,2024-01-01,2024-01-01\na,5,2\n")


def test_wide_sales_and_flags_and_one_master_for_stores_and_products(shop):
    header = f"Store,Product,{week(0)},{week(1)}"
    write(shop, "sales.csv", ["1,7,3.0,0.0", "2,7,5.0,6.0", "2,8,1.0,2.0"], header)
    write(shop, "shelf_in_stock.csv", ["1,7,True,False", "2,7,True,True", "2,8,True,True"], header)
    write(shop, "master.csv", ["1,7,Tea,Big", "2,7,Tea,Small", "2,8,Soda,Small"], "Store,Product,Group,Format")
    names = ["chain=Format", "category=Group"]
    load(shop, "sales.csv", join=["shelf_in_stock.csv"], stores="master.csv", products="master.csv", columns=names)
    assert stored(shop, "units")[3:] == [(week(1), "1", "7", 0), (week(1), "2", "7", 6), (week(1), "2", "8", 2)]
    assert query(shop, "select week, store from sales where out_of_stock") == [(week(1), "1")]
    assert query(shop, "select store, unit from stores order by all") == [("1", "Big"), ("2", "Small")]
    assert query(shop, "select product, category from products order by all") == [("7", "Tea"), ("8", "Soda")]


def test_a_level_may_be_named_like_a_pattern(shop):
    write(shop, "sales.csv", [(week(0), "a", "tea", 1), (week(1), "a", "tea", 1)])
    load(shop, "sales.csv", stores=str(write(shop, "stores.csv", ["a,x,y"], "store,^a.*$,area")), levels=["^a.*$"])
    assert query(shop, "select store, unit from stores") == [("a", "x")]


def test_one_shop_needs_no_store_column(read_text):
    assert read_text("week,product,units,Price\n2024-01-01,tea,3,2\n") == ([(MONDAY, "all", "tea", 3)], [])


def test_a_column_that_might_be_the_store_is_asked_about_once(saved):
    path = saved("week,Tienda,units\n2024-01-01,x,3\n")
    with pytest.raises(InputError, match=r"--column store=NAME.*--constant store=NAME"):
        read(path)
    told = learnt(path, constants=["store=Main"])
    assert read(path, told) == ([(MONDAY, "Main", 3)], [])
    with pytest.raises(InputError, match="no column for: store"):
        read(saved("week,Branch,units\n2024-01-01,x,3\n"), told)


def test_a_column_with_no_header_might_be_the_store_too(read_text):
    with pytest.raises(InputError, match="no column for: store"):
        read_text(",product,2024-01-01,2024-01-08\na,tea,1,2\nb,tea,3,4\n")


def test_till_rows_without_units_are_one_item_each(shop):
    times = [f"{MONDAY + timedelta(days)} 09:{minute}" for days in range(7) for minute in (10, 10, 45)]
    load(shop, write(shop, "till.csv", [(time, 17, "a", "tea") for time in times], "date,Receipt No,store,product"))
    assert stored(shop) == [(MONDAY, "a", "tea", 21)]


@pytest.mark.parametrize(
    "text",
    ["date,store,Menge\n2024-01-01,a,5\n2024-01-02,a,5\n", "week,store,price\n2024-01-01,a,5\n2024-01-08,a,5\n"],
    ids=["under another name", "weeks are no items"],
)
def test_units_that_may_only_be_missing_are_not_taken_for_one(read_text, text):
    with pytest.raises(InputError, match=r"--column units=NAME.*--constant units=1"):
        read_text(text)


def test_the_kinds_of_drivers_are_seen_from_the_whole_file(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    lines = ["2.5,0,no,11,0,"] * 30 + ["2,-0.5,yes,14,leaflet,", "2,0,no,9,multibuy,"]
    drivers = ["price", "price_change", "deal", "heat", "offer", "new"]
    path = saved(f"week,store,units,{','.join(drivers)}\n" + "".join(f"2024-01-01,a,1,{line}\n" for line in lines))
    layout = learnt(path, drivers=drivers)
    assert layout.driver_kinds == dict(zip(drivers, ["price", "amount", "flag", "amount", "words"], strict=False))
    assert (layout.drivers["price"], layout.drivers["price_change"]) == ("price", "mean")
    assert [row[7] for row in read(path, drivers=drivers)[0]] == ["0"] * 30 + ["leaflet", "multibuy"]


def test_a_word_among_numbers_is_a_bad_value_unless_the_kind_is_given(read_text):
    text = "week,store,units,display\n" + "".join(f"2024-01-01,a,1,{code}\n" for code in "012A")
    assert read_text(text, drivers=["display"])[1] == [(5, "display", "A")]
    assert [row[3] for row in read_text(text, drivers=["display"], driver_kinds=["display=words"])[0]] == list("012A")
