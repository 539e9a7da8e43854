"""A table as any source hands it over, and the search for its header."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from casp.errors import InputError
from casp.inputs.files import Column
from tasks.sources.dates import names_a_date
from tasks.sources.layout import COLUMNS, DecimalMark, Layout, plain

HEADER_WITHIN_ROWS = 100
BLOCK_ROWS = 500_000
_USUAL_NAMES = {
    "week": ["date", "day"],
    "date": ["stock date", "count date", "as of", "day", "week"],
    "name": ["product name", "description"],
}
_OTHER_NAMES = {
    "store": "store|shop|branch|outlet|site|location|filiale|magasin|tienda",
    "product": "product|item|article|artikel|sku|upc|ean|gtin|plu|barcode",
}


@dataclass(frozen=True)
class Block:
    """Some rows of a table: their numbers as the user sees them, and an Arrow array for each column asked for."""

    rows: NDArray[np.int64]
    cells: list[Any]
    misshapen: dict[int, str] = field(default_factory=dict)  # row number -> what is wrong with the whole row
    # By place in `cells`, for a column of text in which some cells are typed as numbers: those, and otherwise null.
    numbers: dict[int, pl.Series] = field(default_factory=dict)


@dataclass(frozen=True)
class RawTable:
    name: str
    header: list[str]
    blocks: Callable[[list[int]], Iterator[Block]]
    dialect: str  # a text file's separator, or else the kind of source
    first_day: date | None = None  # earlier rows are not wanted, and may be incomplete

    @property
    def likely_decimal(self) -> DecimalMark | None:
        """What settles `1.234` when nothing in the table does."""
        return "point" if self.dialect in (",", "parquet", "database") else None


@dataclass(frozen=True)
class Wanted:
    """The columns to look for, each under the names that it may have."""

    columns: Mapping[str, Column]
    names: dict[str, list[str]]
    ignored: frozenset[str]
    values: str | None  # what the cells hold if the table has a column for each week

    @classmethod
    def of(cls, columns: Mapping[str, Column], layout: Layout, values: str | None = None) -> Self:
        theirs = layout.columns | {"date": layout.columns.get("week", [])}
        names = {name: [*theirs.get(plain(name), []), name, *_USUAL_NAMES.get(name, [])] for name in columns}
        return cls(columns, names, frozenset(map(_tight, layout.ignored_columns)), values)

    def is_ignored(self, cell: str) -> bool:
        return _tight(cell) in self.ignored

    def matches(self, cells: Sequence[str]) -> dict[str, list[int]]:
        """The positions of the cells that name each column found."""
        places: dict[str, list[int]] = {}
        for at, cell in enumerate(cells):
            if not self.is_ignored(cell):
                places.setdefault(_tight(cell) or cell.strip(), []).append(at)
        found: dict[str, list[int]] = {}
        for name, choices in self.names.items():
            for choice in choices:
                if alike := places.get(_tight(choice) or choice):
                    found[name] = [at for at in alike if cells[at].strip() == choice] or alike
                    break
        return found

    def dated(self, cells: Sequence[str]) -> list[int]:
        """The positions of the weeks, if this is the header of a table with a column for each."""
        found = self.matches(cells)
        if "week" in found or "week" not in self.columns or self.values in found or not found:
            return []
        return [at for at, cell in enumerate(cells) if names_a_date(cell) and not self.is_ignored(cell)]

    def missing(self, cells: Sequence[str]) -> list[str]:
        found = {*self.matches(cells), *(("week", self.values) if self.values and self.dated(cells) else ())}
        return [name for name, column in self.columns.items() if column.required and name not in found]

    def likeness(self, cells: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header: by the columns that it names, then by its filled cells."""
        found = len(self.matches(cells)) + bool(self.dated(cells))
        return found, sum(bool(cell.strip()) for cell in cells) if self.missing(cells) else 0

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        return max(range(len(rows)), key=lambda at: self.likeness(rows[at]))

    def locate(self, table: RawTable) -> dict[str, int]:
        if missing := self.missing(table.header):
            raise self.lack(table, missing)
        found = self.matches(table.header)
        for name, places in found.items():
            if len(places) > 1:
                raise InputError(f"{table.name} has {len(places)} columns that could be {name}. Rename all but one.")
        self._refuse_likely_keys(table, found)
        return {name: places[0] for name, places in found.items()}

    def _refuse_likely_keys(self, table: RawTable, found: dict[str, list[int]]) -> None:
        """Where no store means every store, a row about one `Shop` would pass for a row about all."""
        used = {places[0] for places in found.values()}
        unused = [cell for at, cell in enumerate(table.header) if at not in used and not self.is_ignored(cell)]
        for name, pattern in _OTHER_NAMES.items():
            means_all = name in self.columns and not self.columns[name].filled and name not in found
            if means_all and any(
                re.fullmatch(f"({pattern})(id|no|nr|num|number|code|name)?", _tight(c)) for c in unused
            ):
                raise self.lack(table, [name], f", or take that column out if the rows hold for every {name}")

    def lack(self, table: RawTable, missing: list[str], advice: str = "") -> InputError:
        names = ", ".join(" or ".join(self.names[name][: self.names[name].index(name) + 1]) for name in missing)
        shown = [re.sub(r"\s+", " ", cell.strip())[:40] for cell in table.header if cell.strip()]
        if not advice and not {*missing} <= COLUMNS - {"price", "chain"}:
            advice = ", or list the ones that it has in --drivers or --levels"
        return InputError(
            f"{table.name} has no column for: {names}. Its columns are: {', '.join(shown[:40])}.\n"
            f"Name the right one with --column {missing[0]}=NAME{advice}."
        )


@lru_cache(maxsize=10_000)
def _tight(name: str) -> str:
    return plain(name).replace("_", "")
