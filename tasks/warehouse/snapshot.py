"""A copy of the weekly sales in Parquet files, which a forecast reads without holding the warehouse."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries
from tasks.sources.layout import Layout
from tasks.warehouse import connect, sql
from tasks.workspace import Workspace

BATCH_ROWS = 2_000_000
# Enough batches to keep every core busy, once there is enough work to share.
MIN_BATCHES, MIN_BATCH_ROWS = 4, 125_000
PRODUCT_ROWS = 20_000  # the work that any product takes, however few its rows
BUFFER_BYTES = 150_000_000
IN_MEMORY_BYTES = 900_000_000


@dataclass(frozen=True)
class Snapshot:
    """Each batch holds all rows of some products. A store that a level does not place has a null there.

    `version` changes when the data do.
    """

    batches: list[Path]
    stores: pl.DataFrame
    drivers: list[str]
    levels: list[str]
    rows: int
    last_week: date
    version: str


def read_batch(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_parquet(file)


def take_snapshot(
    workspace: Workspace, folder: Path, *, as_of: date | None = None, batch_rows: int = BATCH_ROWS
) -> Snapshot:
    """Write the weeks dated up to `as_of` into `folder`. The same data always give the same batches."""
    folder.mkdir(parents=True, exist_ok=True)
    until = {"as_of": as_of or date.max}
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        if layout.grain is None:
            raise InputError(f"No sales have been loaded in {workspace.root}. Start with casp load, or try casp demo.")
        products = queries.frame(connection, "product_sizes", **until)
        if products.is_empty():
            raise InputError("There is no whole week of sales" + (f" dated {as_of} or earlier." if as_of else " yet."))
        units = queries.frame(connection, "store_units", **until)
        loads = queries.rows(connection, "version")
        products = products.with_columns(batch=_batch_numbers(products["row_count"] + PRODUCT_ROWS, batch_rows))
        columns = dict(queries.rows(connection, "driver_columns"))
        quarantined = queries.frame(connection, "quarantined_keys", **until)
        pieces = _split(connection, until, products, folder)

    stores = units.unique("store_key", maintain_order=True).select("store_key", "store")
    drivers = [pl.col(columns[driver]).alias(driver) for driver in layout.drivers]
    batches = []
    for batch, parts in enumerate(pieces):
        facts = pl.concat(part if isinstance(part, pl.DataFrame) else _take_back(part) for part in parts)
        parts.clear()
        own = products.filter(batch=batch)
        if layout.grain == "weekly" and quarantined.height:
            facts = _with_unknown(facts, quarantined.join(own, "product_key", how="semi", maintain_order="left"))
        ids = [_named(facts, stores, "store"), _named(facts, own, "product")]
        flags = ["out_of_stock"] if facts["out_of_stock"].any() else []
        batches.append(folder / f"sales-{batch:05}.parquet")
        with batches[-1].open("wb") as file:
            facts.select("week", *ids, "units", *drivers, *flags).write_parquet(
                file, compression="lz4", statistics=False
            )

    last_week = max(products["last_week"])
    version = hashlib.sha256(repr((loads, layout.drivers, layout.levels, layout.anchor, last_week)).encode())
    return Snapshot(
        batches,
        _stores_table(stores, units, layout.levels),
        list(layout.drivers),
        layout.levels,
        int(products["row_count"].sum()),
        last_week,
        version.hexdigest()[:16],
    )


def _batch_numbers(sizes: pl.Series, batch_rows: int) -> pl.Series:
    most = min(batch_rows, max(MIN_BATCH_ROWS, -(-sum(sizes) // MIN_BATCHES)))
    numbers, batch, rows = [], 0, 0
    for size in sizes:
        if rows and rows + size > most:
            batch, rows = batch + 1, 0
        numbers.append(batch)
        rows += size
    return pl.Series(numbers, dtype=pl.UInt32)


def _split(
    connection: DuckDBPyConnection, until: dict[str, date], products: pl.DataFrame, folder: Path
) -> list[list[pl.DataFrame | Path]]:
    """Deal the facts out to their batches in one scan. If they do not all fit in memory, they wait in files."""
    pieces: list[list[pl.DataFrame | Path]] = [[] for _ in range(products["batch"][-1] + 1)]
    batch_of = _by_key(products["product_key"], products["batch"])
    blocks = connection.sql(sql("load/snapshot"), params=until).to_arrow_reader()
    for number, facts in enumerate(_buffers(map(pl.DataFrame, blocks))):
        all_fit = facts.estimated_size() / facts.height * int(products["row_count"].sum()) <= IN_MEMORY_BYTES
        parts = facts.with_columns(batch=batch_of.gather(facts["product_key"]))
        for (batch,), part in parts.partition_by("batch", as_dict=True, include_key=False).items():
            pieces[batch].append(part if all_fit else _put_aside(part, folder / f"{batch}-{number}.arrow"))
    return pieces


def _buffers(blocks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """DuckDB's blocks are so small that dealing out each one would make a vast number of tiny files."""
    waiting = []
    for block in blocks:
        waiting.append(block)
        if sum(part.estimated_size() for part in waiting) >= BUFFER_BYTES:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def _put_aside(part: pl.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        part.write_ipc(file)
    return path


def _take_back(path: Path) -> pl.DataFrame:
    part = pl.read_ipc(path.read_bytes())
    path.unlink()
    return part


def _with_unknown(facts: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """An absent row would be read as no sales. Flagged like an empty shelf, a quarantined one says nothing."""
    absent = keys.join(facts.join(keys, keys.columns, how="semi"), keys.columns, how="anti", maintain_order="left")
    return pl.concat([facts, absent.with_columns(units=0.0, out_of_stock=True)], how="diagonal")


def _by_key(keys: pl.Series, values: pl.Series) -> pl.Series:
    """`values` placed at their keys, for a look-up by `gather`."""
    places = pl.zeros(max(keys) + 1, pl.UInt32, eager=True).scatter(keys, pl.int_range(len(keys), eager=True))
    return values.gather(places)


def _named(facts: pl.DataFrame, ids: pl.DataFrame, kind: str) -> pl.Series:
    return _by_key(ids[f"{kind}_key"], ids[kind].cast(pl.Enum(ids[kind]))).gather(facts[f"{kind}_key"])


def _stores_table(stores: pl.DataFrame, units: pl.DataFrame, levels: list[str]) -> pl.DataFrame:
    placed = {level: units.filter(level=level) for level in levels}
    return stores.select(
        "store",
        *(
            pl.col("store")
            .replace_strict(rows["store"], rows["unit"], default=None, return_dtype=pl.String)
            .alias(level)
            for level, rows in placed.items()
        ),
    )
