"""What reports and artifacts need to know about a run, beside its tables."""

from collections.abc import Mapping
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


@dataclass(frozen=True)
class Outline:
    """A run's methods and levels, each with the one to show first in front."""

    methods: list[str]
    levels: list[str]

    @classmethod
    def of(cls, tables: LazyTables) -> "Outline":
        pairs = tables["orders"].select("method", "level").unique().collect(engine="streaming")
        place = {"chain": 0, "weighted": 2, "store": 3, "total": 4}
        return cls(
            methods=sorted(set(pairs["method"]), key=lambda method: (method != "casp", method)),
            levels=sorted(set(pairs["level"]), key=lambda level: (place.get(level, 1), level)),
        )

    @property
    def method(self) -> str:
        return self.methods[0]

    @property
    def level(self) -> str:
        return self.levels[0]

    def of_method(self, table: pl.LazyFrame) -> pl.LazyFrame:
        return table.filter(pl.col("method") == self.method)
