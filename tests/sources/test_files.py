"""Parquet, Excel, globs and the drop folder."""

import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import fastexcel
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from casp.errors import InputError
from tasks.sources.sheet_xml import prepared
from tests.load.helpers import MONDAY, frame, grid, load, stored, write
from tests.sources.support import read, workbook

HEADER = ["week", "store", "product", "units"]


def test_parquet_of_other_types_reads_as_text_does(tmp_path):
    late = pl.Series([datetime(2024, 1, 2, 3, tzinfo=UTC)] * 2).dt.convert_time_zone("America/Chicago")
    columns = {"week": late, "store": [7.0, 8.0], "product": [2**62, 2**62 + 1], "out_of_stock": [True, None]}
    pl.DataFrame(columns | {"units": pl.Series([1.17, 2], dtype=pl.Float32)}).write_parquet(tmp_path / "a.parquet")
    rows = [(MONDAY, "7", str(2**62), 1.17, True), (MONDAY, "8", str(2**62 + 1), 2, None)]
    assert read(tmp_path / "a.parquet") == (rows, [])


@pytest.mark.parametrize("name", ["sales.parquet", "sales.xlsx"])
def test_a_file_that_is_not_what_its_ending_says_is_refused(shop, name):
    with pytest.raises(InputError, match="not what its ending says"):
        read(write(shop, name, grid([0])))


def test_a_sheet_keeps_its_row_numbers_and_tells_numbers_from_text(tmp_path):
    code = "12345678901234567891"
    body = [[MONDAY, 7, code, 1.234], [MONDAY, "007", 4006381333931, "1.250"], ["2024-01-01", 8, "tea", "0,5"]]
    bad = [[MONDAY, 9, "tea", "many"], [MONDAY, 9, float(code), 1], ["Total", None, None, 5]]
    rows, problems = read(workbook(tmp_path / "a.xlsx", Sales=[[], ["Report"], HEADER, *body, *bad]))
    assert rows == [(MONDAY, "7", code, 1.234), (MONDAY, "007", "4006381333931", 1250), (MONDAY, "8", "tea", 0.5)]
    assert problems == [(7, "units", "many"), (8, "product", "1.234568E+19")]


def test_every_sheet_of_sales_is_loaded_unless_one_is_named(shop):
    sheets = {"Notes": [["Read me"]], "Old": [HEADER, *grid([0, 1])], "New": [HEADER, *grid([2])]}
    path = workbook(shop.root / "a.xlsx", **sheets)
    load(shop, path, sheet="New")
    assert stored(shop) == grid([2])
    load(shop, path)
    assert stored(shop) == grid([0, 1, 2])


def test_a_glob_loads_its_files_and_a_name_with_brackets_is_only_a_name(shop):
    write(shop, "in/a[1].csv", grid([0, 1]))
    write(shop, "in/a1.csv", grid([2]))
    frame(grid([3])).write_parquet(shop.root / "in/b.parquet")
    load(shop, "in/a[1].csv")
    assert stored(shop) == grid([0, 1])
    load(shop, "in/*")
    assert stored(shop) == grid(range(4))
    with pytest.raises(InputError, match=r"No file found at out/\*"):
        load(shop, "out/*")


def test_with_no_source_at_all_the_message_says_what_to_do(shop):
    with pytest.raises(InputError, match=r"nothing to load.*incoming/"):
        load(shop)


def test_parquet_ids_and_numbers_of_every_type(tmp_path):
    code = UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
    columns = {
        "week": [MONDAY],
        "store": pa.array([Decimal("70.00")], pa.decimal64(10, 2)),
        "product": pa.array([code.bytes], pa.uuid()),
        "units": pa.array([Decimal("1.000")], pa.decimal256(50, 3)),
        "price": pa.array([Decimal("1.17")], pa.decimal32(5, 2)),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", drivers=["price"], decimal="comma") == (
        [(MONDAY, "70", str(code), 1, 1.17)],
        [],
    )


@pytest.mark.parametrize("named", ["incoming/sales", "incoming", "incoming/sales/*/*/*.parquet"])
def test_the_folders_of_a_partitioned_data_set_are_columns(shop, named):
    rows = grid(range(3), stores=("007", "7 b"), products=("a", "b/c"))
    pq.write_to_dataset(frame(rows).to_arrow(), shop.root / "incoming/sales", partition_cols=["product", "store"])
    (shop.root / "incoming/sales/_SUCCESS").touch()
    loads = load(shop, named)
    assert (stored(shop), len(loads)) == (rows, 4 if "*" in named else 1)


def test_folders_above_the_workspace_are_no_columns(tmp_path):
    (tmp_path / "product=a").mkdir()
    frame(grid([0], "a")).drop("product").write_parquet(tmp_path / "product=a/sales.parquet")
    assert read(tmp_path / "product=a/sales.parquet") == ([(MONDAY, "a", 0)], [])


def test_a_failed_formula_is_a_bad_value(tmp_path):
    body = [[MONDAY, "a", "tea", 1, price] for price in ("#DIV/0!", "#N/A", 2)] + [[MONDAY, "#REF!", "tea", 1, 2]]
    rows, problems = read(workbook(tmp_path / "a.xlsx", Sales=[[*HEADER, "price"], *body]), drivers=["price"])
    assert ([row[4] for row in rows], problems) == ([None, 2], [(2, "price", "#DIV/0!"), (5, "store", "#REF!")])


def test_a_cell_that_shows_a_percentage_is_read_as_one(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", Sales=[[*HEADER, "off"], [MONDAY, "a", "tea", 0.5, 0], [MONDAY, "b", "tea", 1, 0.125]]
    )
    book = openpyxl.load_workbook(path)
    book.active["D2"].number_format, book.active["E3"].number_format = "0%", "0.0%"
    book.save(path)
    assert read(path, drivers=["off"]) == ([(MONDAY, "b", "tea", 1, 0.125)], [(2, "units", "50%")])


@pytest.mark.parametrize("stray", ["Z1048576", "XFD1048576", "XFD2"])
def test_a_stray_cell_far_from_the_table_costs_nothing(tmp_path, stray):
    rows = grid(range(30))
    path = workbook(tmp_path / "a.xlsx", Sales=[[], HEADER, *rows, [], [MONDAY, "a", "tea", "lots"]])
    book = openpyxl.load_workbook(path)
    book.active[stray] = "x"
    book.save(path)
    assert read(path) == (rows, [(len(rows) + 4, "units", "lots")])
    sheet = fastexcel.read_excel(prepared(path.read_bytes(), path.name)[0]).load_sheet(0)
    assert sheet.width * sheet.height < 1000


def test_percentages_and_a_stray_cell_in_an_opendocument_sheet(tmp_path):
    def cell(kind, shown, value=""):
        return f'<table:table-cell office:value-type="{kind}"{value}><text:p>{shown}</text:p></table:table-cell>'

    rows = [
        "".join(cell("string", text) for text in ("week", "store", "units", "off")),
        "".join(cell("string", text) for text in (MONDAY, "a", 3)) + cell("percentage", "13%", ' office:value="0.125"'),
        "".join(cell("string", text) for text in (MONDAY, "b")) + cell("percentage", "50%", ' office:value="0.5"'),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    table += '<table:table-row table:number-rows-repeated="1048572"><table:table-cell/></table:table-row>'
    table += f'<table:table-row><table:table-cell table:number-columns-repeated="999"/>{cell("string", "x")}'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Sales">{table}</table:table-row></table:table>')
    assert read(tmp_path / "a.ods", drivers=["off"]) == ([(MONDAY, "a", 3, 0.125)], [(3, "units", "50%")])
