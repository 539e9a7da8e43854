import csv
import re
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest

from casp.errors import InputError
from tasks.warehouse import export
from tasks.warehouse.export import export_run, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@home", " =1", "\tx", "'=1"]
PLAIN = ["007", "-5", "+44", "NA", "a=b", "O'Neil", "{=1+1}", "http://x.example", 'a,"b"\nc', "1" * 20]


@pytest.fixture
def exported(workspace, add_run):
    def write(name, products=(*FORMULAS, *PLAIN), table="forecasts"):
        export_run(workspace, add_run(products=products).run_id, table, name)
        return workspace.root / name

    return write


def test_parquet_keeps_every_name_and_leads_with_the_public_columns(exported):
    table = pl.read_parquet(exported("new folder/OUT.Parquet"), glob=False)
    assert table.columns[:8] == ["method", "product", "level", "unit", "week", "horizon", "quantile", "forecast"]
    assert table["product"].to_list() == FORMULAS + PLAIN


def test_excel_holds_names_as_text_and_numbers_as_numbers(exported):
    header, *rows = openpyxl.load_workbook(exported("out.xlsx"))["forecasts"].iter_rows()
    assert [cell.value for cell in header[1:5]] == ["product", "level", "unit", "week"]
    assert [(row[1].value, row[1].data_type, row[1].hyperlink) for row in rows] == [
        (name, "s", None) for name in FORMULAS + PLAIN
    ]
    assert [cell.value for cell in rows[0][3:8]] == ["007", datetime(2025, 1, 11), 1, 0.95, 10]


def test_csv_marks_only_what_a_spreadsheet_would_run_and_says_so(exported, capsys):
    with exported("out.csv").open(newline="") as file:
        products = [row["product"] for row in csv.DictReader(file)]
    assert products == [f"'{name}" for name in FORMULAS] + PLAIN
    assert [re.sub(r"^'(?='*\s*[=+\-@\t\r])", "", name) for name in products] == FORMULAS + PLAIN
    assert "apostrophe" in capsys.readouterr().err


def test_a_table_past_excels_limit_is_refused_and_nothing_is_written(workspace, exported, monkeypatch):
    monkeypatch.setattr(export, "EXCEL_ROWS", 2)
    with pytest.raises(InputError, match=r"3 rows.*\.parquet"):
        exported("out.xlsx", ["a", "b", "c"])
    assert not list(workspace.root.glob("*out*"))


def test_an_unknown_table_is_answered_with_the_known_ones(exported):
    with pytest.raises(InputError, match=r"Its tables are forecasts, .*orders"):
        exported("out.csv", table="runs; drop table runs")


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
def test_lists_become_one_cell(tmp_path, ending):
    path = tmp_path / f"models{ending}"
    write_table(pl.LazyFrame({"spikes": [[9.5, 2.0]], "origin": [date(2025, 1, 4)], "ok": [True]}), path, "models")
    table = pl.read_csv(path, try_parse_dates=True) if ending == ".csv" else pl.read_excel(path)
    assert table.row(0) == ("9.5 2.0", date(2025, 1, 4), True)
