"""A copy of the weekly sales in batches of products, which a forecast reads without holding the warehouse."""

import hashlib
from collections.abc import Iterator, Sequence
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
from tasks.runs.sales_batch import SalesBatch
from tasks.sources.layout import Layout
from tasks.warehouse import connect
from tasks.warehouse.dealing import Dealer
from tasks.workspace import Workspace

BATCH_ROWS = 2_000_000
# Scanned at a time. Fewer would make a vast number of tiny files of sales that do not fit in memory.
BLOCK_ROWS = 2_000_000
_REASONS_TO_COMPUTE = ("any_pieces", "joined_columns")


@dataclass(frozen=True)
class Snapshot:
    """Each batch holds all rows of some products. `version` changes when the data do.

    `stores` has a column for each level, null where it does not place a store, and those of the life cycle that the
    stores file has. It includes the stores that are yet to start. `products` is the product master, if there is one.
    """

    batches: list[SalesBatch]
    stores: pl.DataFrame
    products: pl.DataFrame | None
    drivers: list[str]
    driver_kinds: dict[str, DriverKind]
    levels: list[str]
    rows: int
    last_week: date
    weeks_dated_by: Literal["start", "end"]
    version: str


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
    """Copy the weeks dated from `since` to `as_of`: all, or the latest `weeks`, of all or some products.

    If they do not fit in memory, they wait in `folder`. The same data always give the same batches.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        span = _span(connection, layout, workspace, since, as_of, weeks)
        _select_facts(connection, layout, span, products)
        sizes = queries.frame(connection, "snapshot/product_sizes")
        units = queries.frame(connection, "snapshot/store_units", **span)
        details, master = (connection.table(view).pl() for view in ("store_details", "products"))
        loads = queries.rows(connection, "snapshot/version")
        quarantined = queries.frame(connection, "snapshot/quarantined_keys", **span)
        levels = [level for level in layout.levels if (level,) in queries.rows(connection, "state/levels")]
        stores = units.unique("store", maintain_order=True).select("store_key", "store")
        dealer = Dealer(sizes, stores.drop_nulls(), list(layout.drivers), batch_rows, folder)
        blocks = map(pl.DataFrame, connection.table("snapshot").to_arrow_reader(BLOCK_ROWS))
        unknown = quarantined.join(sizes, "product_key", how="semi", maintain_order="left")
        for facts in _with_unknown(blocks, unknown) if layout.grain == "weekly" and unknown.height else blocks:
            dealer.deal(facts)

    version = hashlib.sha256(repr((loads, layout, span, products)).encode())
    return Snapshot(
        batches=dealer.batches(),
        stores=_stores_table(stores, units, levels).join(details, "store", how="left", maintain_order="left"),
        products=master.sort("product") if master.height else None,
        drivers=list(layout.drivers),
        driver_kinds={name: kind for name, kind in layout.driver_kinds.items() if name in layout.drivers},
        levels=levels,
        rows=int(sizes["row_count"].sum()),
        last_week=span["last_week"],
        weeks_dated_by="end" if layout.dated_by_end else "start",
        version=version.hexdigest()[:16],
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


def _with_unknown(blocks: Iterator[pl.DataFrame], keys: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """An absent row would be read as no sales. Flagged like an empty shelf, a quarantined one says nothing."""
    for facts in blocks:
        keys = keys.join(facts.join(keys, keys.columns, how="semi"), keys.columns, how="anti", maintain_order="left")
        yield facts
    if keys.height:
        yield pl.concat([facts.clear(), keys.with_columns(units=0.0, out_of_stock=True)], how="diagonal")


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
