"""A load from each kind of source, on a small and a large retailer, as a command and as a flow."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import psycopg

from benchmarks.bench import Bench
from benchmarks.features import LARGE, SMALL
from benchmarks.inputs import Inputs
from benchmarks.table import Row, Table
from benchmarks.timing import quietly
from tasks.simulation.retailer import DRIVERS


def run(bench: Bench) -> Iterator[Table]:
    for retailer in bench.size((SMALL, LARGE), quick=(SMALL,)):
        inputs = Inputs(bench, retailer)
        yield Table(f"Seconds to load {inputs} (stores x products x weeks, simulated)", list(_loads(inputs)))


def _loads(inputs: Inputs) -> Iterator[Row]:
    wide = inputs.scan().collect().sort("week").pivot("week", index=["store", "product"], values="units")
    files = {
        "Parquet": inputs.sales(),
        "CSV": inputs.csv(),
        "Excel": inputs.file("sales.xlsx", lambda path: inputs.scan().collect().write_excel(path)),
    }
    for name, path in files.items():
        yield _load(inputs, name, [path], drivers=",".join(DRIVERS))
    yield _load(inputs, "CSV with a column for each week, no drivers", [inputs.file("wide.csv", wide.write_csv)])
    with ExitStack() as servers:
        databases = {"SQLite": f"sqlite:///{inputs.file('sales.db', partial(_write_sqlite, inputs))}"}
        if programs := _postgres_programs():
            databases["PostgreSQL"] = servers.enter_context(_postgres(programs, inputs))
        for name, uri in databases.items():
            yield _load(inputs, name, [], database=uri, query="select * from sales", drivers=",".join(DRIVERS))


def _load(inputs: Inputs, source: str, sales: list[Path], **options: str) -> Row:
    bench, options = inputs.bench, options | {"stores": str(inputs.stores()), "products": str(inputs.products())}
    with bench.folder() as folder:
        command = bench.casp(folder, "load", *sales, *(f"--{name}={value}" for name, value in options.items()))
    from flows.load import load_flow

    parameters: dict[str, Any] = options | {"drivers": list(DRIVERS) if "drivers" in options else None}
    with bench.folder() as folder:
        flow = quietly(partial(load_flow, str(folder), list(map(str, sales)), **parameters))
    return {"source": source, "command": command.seconds, "flow": flow}


def _write_sqlite(inputs: Inputs, path: Path) -> None:
    sales = inputs.scan().cast({"week": pl.String}).collect()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"create table sales ({', '.join(sales.columns)})")
        connection.executemany(f"insert into sales values ({', '.join('?' * sales.width)})", sales.iter_rows())


def _postgres_programs() -> Path | None:
    found = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    return Path(found).resolve().parent if found else None


@contextmanager
def _postgres(programs: Path, inputs: Inputs) -> Iterator[str]:
    """The URI of a temporary server with the table `sales`. It listens only on a socket in its own folder."""
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        if user:
            shutil.chown(folder, user)

        def call(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "till", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        call("pg_ctl", "start", "-l", "log", "-o", f"-h '' -k {folder} -F")
        running.callback(call, "pg_ctl", "stop", "-m", "immediate")
        uri = f"postgresql://till@/postgres?host={folder}"
        with psycopg.connect(uri) as connection:
            numbers = ", ".join(f"{name} numeric" for name in ("units", *DRIVERS))
            connection.execute(f"create table sales (week date, store text, product text, {numbers})")
            with connection.cursor().copy("copy sales from stdin (format csv, header)") as copy:
                copy.write(inputs.csv().read_bytes())
        yield uri
