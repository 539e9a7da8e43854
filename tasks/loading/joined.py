"""Flags and drivers that come in a file of their own. The views join them to the sales, whichever came first."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import polars as pl

from casp.errors import InputError
from tasks.loading.keys import Ids
from tasks.sources.layout import Layout
from tasks.sources.problems import refuse_any, some
from tasks.sources.reader import Reader

_KEYS = ("week", "store", "product")


@dataclass(frozen=True)
class Joined:
    name: str
    written_ns: int
    rows: pl.DataFrame  # one row per `week` and whichever of `store` and `product` it has; once encoded, their keys
    notes: list[str]

    @classmethod
    def read(cls, reader: Reader, layout: Layout, written_ns: int) -> Self:
        """Any bad row refuses the file, since a flag that is left out would pass for a no."""
        name = reader.table.name
        frames = reader.read_all(list)
        refuse_any(name, reader.problems)
        if not frames:
            raise InputError(f"{name} has no rows below its header.")
        keys = [key for key in _KEYS if key in frames[0]]
        columns = [column for column in ("out_of_stock", *layout.drivers) if column in frames[0]]
        if not columns:
            raise InputError(
                f"{name} has no column {' or '.join(['in_stock', 'out_of_stock', *layout.drivers])}. Name its drivers "
                "in --drivers, or, if it has a column for each week, say what they hold: --join in_stock=FILE."
            )
        rows = pl.concat(frame.cast({pl.selectors.enum(): pl.String}) for frame in frames)
        rows = rows.select(*keys, *columns).unique(maintain_order=True)
        if (repeated := rows.filter(pl.len().over(keys) > 1)).height:
            where = ", ".join(f"{key} {repeated[key][0]}" for key in keys if repeated[key][0] is not None)
            raise InputError(f"{name} has rows that disagree for {where}.")
        return cls(name, written_ns, rows, [*reader.notes, f"It gives {some(columns)}."])

    @property
    def dates(self) -> tuple[date, date]:
        first, last = self.rows.select(first=pl.col("week").min(), last=pl.col("week").max()).row(0)
        return first, last

    @property
    def values(self) -> pl.DataFrame:
        """Shaped like `joined_facts`."""
        keys = self.rows.select(pl.col("week").alias("date"), "store_key", "product_key")
        return pl.concat(
            keys.with_columns(
                name=pl.lit(column.name),
                number=pl.lit(None, pl.Float64) if column.dtype == pl.String else column.cast(pl.Float64),
                word=column if column.dtype == pl.String else pl.lit(None, pl.String),
            )
            for column in self.rows.drop("week", "store_key", "product_key")
        )

    def encoded(self, ids: Ids) -> Self:
        """An empty cell, or no such column, stands for every store or product."""
        names = self.rows.get_column(ids.kind, default=pl.repeat(None, self.rows.height, dtype=pl.String, eager=True))
        distinct = names.drop_nulls().unique(maintain_order=True)
        unsold = [name for name in distinct if name not in ids.keys]
        keys = ids.encode(distinct.cast(pl.Enum(distinct))) if len(distinct) else distinct
        coded = names.replace_strict(distinct, keys, default=None, return_dtype=pl.Int32).alias(f"{ids.kind}_key")
        notes = [f"These {ids.kind}s of it have no sales yet: {some(unsold)}."] if unsold else []
        return replace(self, rows=self.rows.drop(ids.kind, strict=False).with_columns(coded), notes=self.notes + notes)
