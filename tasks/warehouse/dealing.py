"""Deal the warehouse's facts out to batches of products as they are scanned, under the names that the model reads."""

from pathlib import Path

import numpy as np
import polars as pl

from tasks.runs.sales_batch import SalesBatch

IN_MEMORY_BYTES = 800_000_000
# Enough batches to keep every core busy, once there is enough work to share.
MIN_BATCHES, MIN_BATCH_ROWS = 4, 125_000


class Dealer:
    """`products` and `stores` have their keys and ids, and `products` each one's `row_count`.

    If the facts do not all fit in memory, they wait in `folder`.
    """

    def __init__(
        self, products: pl.DataFrame, stores: pl.DataFrame, drivers: list[str], batch_rows: int, folder: Path
    ) -> None:
        self._drivers, self._folder, self._rows = drivers, folder, int(products["row_count"].sum())
        self._store_ids, self._store_places = pl.Enum(stores["store"]), _places(stores["store_key"])
        self._product_places = _places(products["product_key"])
        numbered = products.with_columns(batch=_batch_numbers(products["row_count"], batch_rows))
        self._product_ids = [pl.Enum(own["product"]) for own in numbered.partition_by("batch")]
        self._parts: list[list[pl.DataFrame | Path | bytes]] = [[] for _ in self._product_ids]
        self._flagged: set[int] = set()

    def deal(self, facts: pl.DataFrame) -> None:
        # After these come the drivers, in the layout's order.
        values = facts.drop("week", "store_key", "product_key", "units", "out_of_stock")
        rows = facts.select(
            "week",
            pl.Series("store", self._store_places.take(facts["store_key"].to_numpy())).cat.to(self._store_ids),
            pl.Series("product", self._product_places.take(facts["product_key"].to_numpy())),
            "units",
            *(column.alias(driver) for column, driver in zip(values, self._drivers, strict=True)),
            "out_of_stock",
        )
        all_fit, first = facts.estimated_size() / facts.height * self._rows <= IN_MEMORY_BYTES, 0
        for batch, (ids, parts) in enumerate(zip(self._product_ids, self._parts, strict=True)):
            # Places are unsigned, so those of earlier batches wrap round and come out too large as well.
            places = rows["product"] - first
            first += len(ids.categories)
            if (is_own := places < len(ids.categories)).any():
                part = rows.with_columns(places).filter(is_own).with_columns(pl.col("product").cat.to(ids))
                if part["out_of_stock"].any():
                    self._flagged.add(batch)
                parts.append(part if all_fit else _put_aside(part, self._folder / f"sales-{batch}-{len(parts)}.arrow"))

    def batches(self) -> list[SalesBatch]:
        columns = ["week", "store", "product", "units", *self._drivers]
        return [
            SalesBatch(ids.categories.alias("product"), parts, columns + ["out_of_stock"] * (batch in self._flagged))
            for batch, (ids, parts) in enumerate(zip(self._product_ids, self._parts, strict=True))
        ]


def _batch_numbers(sizes: pl.Series, batch_rows: int) -> pl.Series:
    """Batches of about equal size. A product belongs to the one in which its first row falls."""
    rows = int(sizes.sum())
    batches = max(-(-rows // batch_rows), min(MIN_BATCHES, rows // MIN_BATCH_ROWS), 1)
    return ((sizes.cum_sum() - sizes) * batches // max(rows, 1)).rle_id()


def _places(keys: pl.Series) -> np.ndarray:
    """At each key, its place among `keys`."""
    places = np.zeros(keys.to_numpy().max(initial=0) + 1, np.min_scalar_type(len(keys)))
    places[keys.to_numpy()] = np.arange(len(keys))
    return places


def _put_aside(part: pl.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        part.write_ipc(file)
    return path
