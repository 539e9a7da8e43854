"""Excel and OpenDocument workbooks, whose cells are numbers or text, one by one."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from casp.errors import InputError
from tasks.sources.sheet_xml import prepared
from tasks.sources.table import HEADER_WITHIN_ROWS, Block, RawTable, Wanted

# As text, 1.250 may be over a thousand, and a long code has all of its digits.
_DEPENDS_ON_TYPE = r"\d[.,]\d{3}(\D|$)|\d{16}"
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}

Load = Callable[..., fastexcel.ExcelSheet]


def open_workbook(path: Path, name: str, wanted: Wanted, sheet: str | None) -> list[RawTable]:
    data, row_numbers = prepared(path.read_bytes(), name)
    workbook = fastexcel.read_excel(data)
    if sheet is not None and sheet not in workbook.sheet_names:
        raise InputError(f"{name} has no sheet {sheet!r}. Its sheets are: {', '.join(workbook.sheet_names)}.")
    tables = []
    for title in workbook.sheet_names if sheet is None else [sheet]:
        load = partial(workbook.load_sheet, title, header_row=None, skip_rows=0)
        loaded = load(dtypes="string")
        if loaded.height and loaded.width and (loaded.visible == "visible" or sheet):
            label = f"{name} [{title}]" if len(workbook.sheet_names) > 1 else name
            tables.append(_sheet_table(_text_of(loaded), load, label, wanted, row_numbers.get(title)))
    if not tables:
        raise InputError(f"{name} is empty.")
    # If no sheet has all of the columns, those that come nearest stand in, or explain what is missing.
    nearest = max(tables, key=lambda table: (-len(wanted.missing(table.header)), wanted.likeness(table.header)))
    return [table for table in tables if wanted.missing(table.header) == wanted.missing(nearest.header)]


def _text_of(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """A formula that failed is given as the sheet shows it."""
    batch, errors = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).fill_null("").get_columns()
    failed: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else []:
        if kind := re.search(r"Error\((\w+)\)", error.detail):
            row, column = error.offset_position
            failed.setdefault(column, {})[row] = _ERRORS.get(kind[1], "#VALUE!")
    for column, shown in failed.items():
        columns[column] = columns[column].scatter(list(shown), list(shown.values()))
    return pl.DataFrame(columns)


def _sheet_table(cells: pl.DataFrame, load: Load, name: str, wanted: Wanted, row_numbers: list[int] | None) -> RawTable:
    first = wanted.header_row(cells.head(HEADER_WITHIN_ROWS).rows()) + 1
    rows = np.array(row_numbers[: cells.height]) if row_numbers else np.arange(cells.height) + 1

    def blocks(columns: list[int]) -> Iterator[Block]:
        texts = [cells.to_series(at)[first:] for at in columns]
        numbers = [text.cast(pl.Float64, strict=False).fill_nan(None) for text in texts]
        if any(text.str.contains(_DEPENDS_ON_TYPE).any() for text in texts):
            # Read as Booleans, number cells have a value and text cells have none.
            is_text = load(dtypes="boolean").to_polars()[first:].select(pl.all().is_null())
            numbers = [column.set(is_text.to_series(at), None) for at, column in zip(columns, numbers, strict=True)]
            texts = list(map(_as_shown, texts, numbers))
        yield Block(rows[first:], [text.to_arrow() for text in texts], numbers=dict(enumerate(numbers)))

    return RawTable(name, list(cells.row(first - 1)), blocks, "workbook")


def _as_shown(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """A number cell keeps 15 digits, so a longer code is given as the sheet shows it, and refused as an id."""
    long = (numbers.abs() >= 1e15).arg_true()
    return text.scatter(long, pl.Series([f"{number:E}" for number in numbers.gather(long)], dtype=pl.String))
