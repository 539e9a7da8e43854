"""A copy of the weekly sales in Parquet files, which a forecast reads without holding the warehouse."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from casp.model.demand.driver_kinds import DriverKind
from tasks.loading import queries
from tasks.loading.quality import weekly_counts
from tasks.sources.layout import Layout
from tasks.warehouse import connect
from tasks.workspace import Workspace

BATCH_ROWS = 2_000_000
# Enough batches to keep every core busy, once there is enough work to share.
MIN_BATCHES, MIN_BATCH_ROWS = 4, 125_000
BUFFER_BYTES = 100_000_000
IN_MEMORY_BYTES = 900_000_000
WRITERS = 2
_REASONS_TO_COMPUTE = ("any_pieces", "joined_columns")


@dataclass(frozen=True)
class Snapshot:
    """Each batch holds all rows of some products. `version` changes when the data do.

    `stores` has a column for each level, null where it does not place a store, and those of the life cycle that the
    stores file has. It includes the stores that are yet to start. `products` is the product master, if there is one.
    """

    batches: list[Path]
    stores: pl.DataFrame
    products: pl.DataFrame | None
    drivers: list[str]
    driver_kinds: dict[str, DriverKind]
    levels: list[str]
    rows: int
    last_week: date
    weeks_dated_by: Literal["start", "end"]
    version: str
    batch_products: list[pl.Series]


def read_batch(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_parquet(file)


def take_snapshot(
    workspace: Workspace,
    folder: Path,
    *,
    as_of: date | None = None,
    since: date | None = None,
    weeks: int | None = None,
    products: Sequence[str] | None = None,
    batch_rows: int = BATCH_ROWS,
) -> Snapshot:
    """Write the weeks dated from `since` to `as_of` into `folder`: all, or the latest `weeks`, of all or some products.

    The same data always give the same batches.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        span = _span(connection, layout, workspace, since, as_of, weeks)
        _select_facts(connection, layout, span, products)
        sizes = queries.frame(connection, "snapshot/product_sizes")
        sizes = sizes.with_columns(batch=_batch_numbers(sizes["row_count"], batch_rows))
        units = queries.frame(connection, "snapshot/store_units", **span)
        details, master = (connection.table(view).pl() for view in ("store_details", "products"))
        loads = queries.rows(connection, "snapshot/version")
        quarantined = queries.frame(connection, "snapshot/quarantined_keys", **span)
        levels = [level for level in layout.levels if (level,) in queries.rows(connection, "state/levels")]
        pieces = _split(connection, sizes, folder)

    stores = units.unique("store", maintain_order=True).select("store_key", "store")
    selling, batches = stores.drop_nulls(), sizes.partition_by("batch")

    def write(number: int) -> Path:
        facts = pl.concat(part if isinstance(part, pl.DataFrame) else _take_back(part) for part in pieces[number])
        pieces[number].clear()
        own, path = batches[number], folder / f"sales-{number:05}.parquet"
        if layout.grain == "weekly" and quarantined.height:
            facts = _with_unknown(facts, quarantined.join(own, "product_key", how="semi", maintain_order="left"))
        ids = [_named(facts, selling, "store"), _named(facts, own, "product")]
        # After these come the drivers, in the layout's order.
        values = facts.drop("week", "store_key", "product_key", "units", "out_of_stock")
        drivers = [column.alias(driver) for column, driver in zip(values, layout.drivers, strict=True)]
        flags = ["out_of_stock"] if facts["out_of_stock"].any() else []
        with path.open("wb") as file:
            named = facts.select("week", *ids, "units", *drivers, *flags)
            named.write_parquet(file, compression="lz4", statistics=False)
        return path

    with ThreadPoolExecutor(WRITERS) as pool:
        paths = list(pool.map(write, range(len(batches))))
    version = hashlib.sha256(repr((loads, layout, span, products)).encode())
    return Snapshot(
        batches=paths,
        stores=_stores_table(stores, units, levels).join(details, "store", how="left", maintain_order="left"),
        products=master.sort("product") if master.height else None,
        drivers=list(layout.drivers),
        driver_kinds={name: kind for name, kind in layout.driver_kinds.items() if name in layout.drivers},
        levels=levels,
        rows=int(sizes["row_count"].sum()),
        last_week=span["last_week"],
        weeks_dated_by="end" if layout.dated_by_end else "start",
        version=version.hexdigest()[:16],
        batch_products=[own["product"] for own in batches],
    )


def _span(
    connection: DuckDBPyConnection,
    layout: Layout,
    workspace: Workspace,
    since: date | None,
    as_of: date | None,
    weeks: int | None,
) -> dict[str, date]:
    if layout.grain is None:
        raise InputError(f"No sales have been loaded in {workspace.root}. Start with casp load, or try casp demo.")
    whole = weekly_counts(connection, layout).filter(pl.col("stores") > 0, pl.col("week") <= (as_of or date.max))[
        "week"
    ]
    if whole.is_empty():
        raise InputError("There is no whole week of sales" + (f" dated {as_of} or earlier." if as_of else " yet."))
    first, last = max(whole[0], since or date.min), whole[-1]
    return {"first_week": max(first, last - timedelta(weeks=weeks - 1)) if weeks else first, "last_week": last}


def _select_facts(
    connection: DuckDBPyConnection, layout: Layout, span: dict[str, date], products: Sequence[str] | None
) -> None:
    """Define `snapshot`, which is read twice. Where weeks have to be added up first, that is done once."""
    keys = queries.rows(connection, "snapshot/product_keys", products=list(products)) if products else []
    chosen = "" if products is None else f"product_key in (-1{queries.listed(str(key) for (key,) in keys)}) and"
    queries.rows(connection, "snapshot/select_facts", {"products": chosen}, **span)
    if layout.grain == "daily" or any(queries.rows(connection, f"views/{name}") for name in _REASONS_TO_COMPUTE):
        queries.rows(connection, "snapshot/keep_facts")


def _batch_numbers(sizes: pl.Series, batch_rows: int) -> pl.Series:
    """Batches of about equal size. A product belongs to the one in which its first row falls."""
    rows = int(sizes.sum())
    batches = max(-(-rows // batch_rows), min(MIN_BATCHES, rows // MIN_BATCH_ROWS), 1)
    return ((sizes.cum_sum() - sizes) * batches // max(rows, 1)).rle_id()


def _split(connection: DuckDBPyConnection, sizes: pl.DataFrame, folder: Path) -> list[list[pl.DataFrame | Path]]:
    """Deal the facts out to their batches in one scan. If they do not all fit in memory, they wait in files."""
    pieces: list[list[pl.DataFrame | Path]] = [[] for _ in range(sizes["batch"].n_unique())]
    if not pieces:
        return pieces
    batch_of, rows = _by_key(sizes["product_key"], sizes["batch"]), int(sizes["row_count"].sum())
    blocks = connection.table("snapshot").to_arrow_reader()
    for number, facts in enumerate(_buffers(map(pl.DataFrame, blocks))):
        all_fit = facts.estimated_size() / facts.height * rows <= IN_MEMORY_BYTES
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
