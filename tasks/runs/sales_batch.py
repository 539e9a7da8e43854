"""The sales of some products, wherever they wait: in memory, in files, or on their way to a worker."""

from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl


@dataclass(frozen=True, eq=False)
class SalesBatch:
    """All the rows of `products`, in `parts` of the same columns. Those that are not frames are in Arrow's format."""

    products: pl.Series = field(repr=False)
    parts: list[pl.DataFrame | Path | bytes] = field(repr=False)
    columns: list[str]

    def scan(self) -> pl.LazyFrame:
        parts = (
            part.lazy() if isinstance(part, pl.DataFrame) else pl.scan_ipc(part, glob=False) for part in self.parts
        )
        return pl.concat(parts).select(self.columns)

    def read(self) -> pl.DataFrame:
        return self.scan().collect()

    def of_products(self, products: pl.Series) -> pl.LazyFrame:
        """Its rows of any of these, with the ids as text."""
        own = self.products.filter(self.products.is_in(products.implode()))
        return self.scan().filter(pl.col("product").is_in(own.to_list())).cast({"product": pl.String})

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may be on another machine, so the rows travel with the batch, compressed."""
        packed = BytesIO()
        self.scan().sink_ipc(packed, compression="lz4")
        return SalesBatch, (self.products, [packed.getvalue()], self.columns)
