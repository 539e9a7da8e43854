from datetime import date, timedelta

import polars as pl

from tasks.files import scratch
from tasks.load.commit import commit
from tasks.load.outcome import report
from tasks.load.prepare import prepare
from tasks.settings import read_settings
from tasks.sources.request import Request
from tasks.warehouse import connect

MONDAY = date(2024, 1, 1)


def load(workspace, *sales, **options):
    """The load flow's steps, without Prefect."""
    request = Request.checked({"sales": [str(path) for path in sales], **options})
    with scratch(workspace) as folder:
        prepared = prepare(workspace, request, read_settings(workspace).source, folder)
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
