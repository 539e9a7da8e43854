"""A table as any source hands it over, and the search for its header."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pandera.polars import DataFrameSchema

from casp.errors import InputError
from tasks.sources.layout import DecimalMark, Layout, plain

HEADER_WITHIN_ROWS = 100
BLOCK_ROWS = 500_000
_USUAL_NAMES = {"week": ["date", "day"]}


@dataclass(frozen=True)
class Block:
    """Some rows of a table: their numbers as the user sees them, and an Arrow array for each column asked for."""

    rows: NDArray[np.int64]
    cells: list[Any]
    misshapen: dict[int, str] = field(default_factory=dict)  # row number -> what is wrong with the whole row
    numbers: list[pl.Series] = field(default_factory=list)  # a sheet's columns again, null but for number cells


@dataclass(frozen=True)
class RawTable:
    name: str
    header: list[str]
    blocks: Callable[[list[int]], Iterator[Block]]
    likely_decimal: DecimalMark | None = "point"  # settles `1.234` when nothing in the table does


@dataclass(frozen=True)
class Wanted:
    """The columns to look for, each under the names that it may have."""

    names: dict[str, list[str]]
    required: list[str]

    @classmethod
    def of(cls, schema: DataFrameSchema, layout: Layout) -> Self:
        names = {name: [*layout.columns.get(plain(name), []), name] for name in schema.columns}
        names |= {name: names[name] + usual for name, usual in _USUAL_NAMES.items() if name in names}
        return cls(names, [name for name, column in schema.columns.items() if column.required])

    def matches(self, cells: Sequence[str]) -> dict[str, list[int]]:
        """The positions of the cells that name each column found."""
        found: dict[str, list[int]] = {}
        tight = [_tight(cell) for cell in cells]
        for name, choices in self.names.items():
            for choice in choices:
                exact = [at for at, cell in enumerate(cells) if cell.strip() == choice]
                if places := exact or [at for at, cell in enumerate(tight) if cell and cell == _tight(choice)]:
                    found[name] = places
                    break
        return found

    def missing(self, cells: Sequence[str]) -> list[str]:
        found = self.matches(cells)
        return [name for name in self.required if name not in found]

    def likeness(self, cells: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header: by the columns that it names, then by its filled cells."""
        found = len(self.matches(cells))
        return found, sum(bool(cell.strip()) for cell in cells) if self.missing(cells) else 0

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        return max(range(len(rows)), key=lambda at: self.likeness(rows[at]))

    def locate(self, table: RawTable) -> dict[str, int]:
        if missing := self.missing(table.header):
            names = ", ".join(" or ".join(self.names[name][: self.names[name].index(name) + 1]) for name in missing)
            header = ", ".join(cell.strip()[:40] for cell in table.header[:40] if cell.strip())
            fixed = {"week", "store", "units", "forecast", "unit", "weight", "on_hand"}
            others = "" if set(missing) <= fixed else ", or list the ones that it has in --drivers or --levels"
            raise InputError(
                f"{table.name} has no column for: {names}. Its columns are: {header}.\n"
                f"Name the right one with casp load --column {missing[0]}=NAME{others}."
            )
        found = self.matches(table.header)
        for name, places in found.items():
            if len(places) > 1:
                raise InputError(f"{table.name} has {len(places)} columns that could be {name}. Rename all but one.")
        return {name: places[0] for name, places in found.items()}


@lru_cache(maxsize=10_000)
def _tight(name: str) -> str:
    return plain(name).replace("_", "")
