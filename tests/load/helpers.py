from datetime import date, timedelta

import polars as pl

from tasks.load import staging_area
from tasks.loading.commit import commit
from tasks.loading.outcome import report
from tasks.loading.prepare import prepare
from tasks.loading.request import LoadRequest
from tasks.warehouse import connect
from tasks.workspace.settings import read_settings

MONDAY = date(2024, 1, 1)


def load(workspace, *sales, **options):
    """The load flow's steps, without Prefect."""
    request = LoadRequest.checked({"sales": [str(path) for path in sales], **options})
    with staging_area(workspace) as folder:
        prepared = prepare(workspace, request, read_settings(workspace), folder)
        loads = commit(workspace, prepared)
    report(workspace, prepared, loads)
    return loads


def query(workspace, text):
    with connect(workspace) as connection:
        return connection.execute(text).fetchall()


def stored(workspace, columns="units"):
    return query(workspace, f"select week, store, product, {columns} from sales order by all")


def week(number, first=MONDAY):
    return first + timedelta(weeks=number)


def write(workspace, name, rows, header="week,store,product,units"):
    lines = [row if isinstance(row, str) else ",".join(map(str, row)) for row in rows]
    path = workspace.root / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([header, *lines]) + "\n", encoding="utf-8")
    return path


def grid(weeks, stores="abcde", products=("cola",), first=MONDAY):
    """Rows whose units are all different."""
    return [
        (week(number, first), store, product, 1000 * number + 10 * at + place)
        for number in weeks
        for at, store in enumerate(stores)
        for place, product in enumerate(products)
    ]


def frame(rows):
    return pl.DataFrame(rows, schema=["week", "store", "product", "units"], orient="row")


def day(number):
    return MONDAY + timedelta(days=number)


def counts(loaded):
    return loaded.new_rows, loaded.corrected_rows, loaded.unchanged_rows, loaded.quarantined_rows
