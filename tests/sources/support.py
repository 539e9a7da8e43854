from datetime import date, timedelta

import openpyxl

from tasks.loading.request import LoadRequest
from tasks.sources.files import open_file
from tasks.sources.layout import Layout
from tasks.sources.sales import sales_reader, sales_wanted

MONDAY = date(2024, 1, 1)


def week(number):
    return MONDAY + timedelta(weeks=number)


def open_sales(path, layout=None, **options):
    stated = LoadRequest.checked(options).stated
    layout = (layout or Layout()).told(stated)
    [table] = open_file(path, path.name, sales_wanted(layout), layout.encoding, stated.sheet)
    return sales_reader(table, layout, stated), layout


def rows_of(reader):
    """Its week, store, product and units, then whatever else it has, in the order of the file."""

    def in_order(frame):
        first = [name for name in ("row", "week", "store", "product", "units") if name in frame]
        return frame.select(*first, *frame.drop(*first, "second", strict=False).columns).rows()

    rows = reader.read_all(lambda frames: [row for frame in frames for row in in_order(frame)])
    return [row[1:] for row in sorted(rows, key=lambda row: row[0])]


def read(path, layout=None, **options):
    """The good rows of a sales file and its problems, without a warehouse."""
    reader, _ = open_sales(path, layout, **options)
    return rows_of(reader), reader.problems.select("row", "column", "value").rows()


def learnt(path, layout=None, **options):
    reader, layout = open_sales(path, layout, **options)
    rows_of(reader)
    return reader.learnt(layout)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
