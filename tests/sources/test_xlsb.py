"""Binary workbooks, written here record by record."""

import struct
import zipfile

import pytest

from casp.errors import InputError
from tests.sources.support import read, week


def record(kind, contents=b""):
    return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(contents)]) + contents


def text(value):
    return struct.pack("<I", len(value)) + value.encode("utf-16-le")


def cell(column, value):
    start = struct.pack("<II", column, 0)
    return record(6, start + text(value)) if isinstance(value, str) else record(5, start + struct.pack("<d", value))


def write_xlsb(path, rows, cut=None):
    """`rows` has the cells by row and column, which count from 0."""
    corner = struct.pack("<4I", 0, max(rows), 0, max(max(cells) for cells in rows.values()))
    data = b"".join(
        record(0, struct.pack("<I13x", row)) + b"".join(cell(*one) for one in cells.items())
        for row, cells in rows.items()
    )
    sheet = record(129) + record(148, corner) + record(145) + data + record(146) + record(130)
    sheets = record(143) + record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Sales")) + record(144)
    link = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/workbook.bin", record(131) + sheets + record(157) + record(132))
        book.writestr("xl/_rels/workbook.bin.rels", link)
        book.writestr("xl/worksheets/sheet1.bin", sheet[:cut])
    return path


LINES = {0: ["week", "store", "product", "units"], 1: [str(week(0)), "a", "Tea", 4], 5: [str(week(1)), "a", "Tea", "x"]}
ROWS = {row: dict(enumerate(cells)) for row, cells in LINES.items()}
STRAY = {2**20 - 1: {2**14 - 1: "checked"}}


@pytest.mark.parametrize("stray", [{}, STRAY], ids=["plain", "XFD1048576"])
def test_a_far_cell_changes_neither_the_rows_nor_their_numbers(tmp_path, stray):
    rows, problems = read(write_xlsb(tmp_path / "a.xlsb", ROWS | stray))
    assert (rows, [row for row, *_ in problems]) == ([(week(0), "a", "Tea", 4)], [6])


def test_a_sheet_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(InputError, match="is damaged, cut short"):
        read(write_xlsb(tmp_path / "a.xlsb", ROWS | STRAY, cut=-1))
