"""What reports and artifacts need to know about a run, beside its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

# Keyed as `casp.tables.SCHEMAS`; lazy, as they may not fit in memory.
LazyTables = Mapping[str, pl.LazyFrame]
UNIT = ["product", "level", "unit"]


@dataclass(frozen=True)
class RunInfo:
    run_id: str
    created: datetime
    settings: dict[str, Any]
    trial: bool = False


@dataclass(frozen=True)
class Background:
    """What the forecast report shows beside the run's own tables."""

    stores: pl.DataFrame  # `store`, and a column for each level
    products: pl.DataFrame | None = None  # the product master
    sales: Sequence[pl.LazyFrame] = ()  # parts of the weekly sales: week, store, product, units, perhaps out_of_stock
    previous_orders: pl.LazyFrame | None = None
    last_week: pl.LazyFrame | None = None  # by product and store (`unit`), the published `mean` and the `actual` sales


@dataclass(frozen=True)
class Outline:
    """A run's methods, in the order asked for, and its levels, chains first. Pages lead with the first of each."""

    methods: list[str]
    levels: list[str]

    @classmethod
    def of(cls, run: RunInfo, table: pl.LazyFrame) -> "Outline":
        pairs = table.select("method", "level").unique().collect(engine="streaming")
        place = {"chain": 0, "store": 2, "weighted": 3, "total": 4}
        found = sorted(set(pairs["method"]))
        methods = [method for method in dict.fromkeys([*run.settings.get("methods", ()), *found]) if method in found]
        levels = sorted(set(pairs["level"]), key=lambda level: (place.get(level, 1), level))
        # A run has no rows at all when every store has closed.
        return cls(methods or ["casp"], levels or ["store"])

    @property
    def method(self) -> str:
        return self.methods[0]

    @property
    def level(self) -> str:
        return self.levels[0]

    def of_method(self, table: pl.LazyFrame) -> pl.LazyFrame:
        return table.filter(pl.col("method") == self.method)
