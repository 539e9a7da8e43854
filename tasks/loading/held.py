"""What the warehouse holds before a load."""

import re
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple, Self

from duckdb import DuckDBPyConnection

from tasks.loading import queries
from tasks.loading.request import LookAlikes, Overlap
from tasks.sources.layout import Layout


class FileVersion(NamedTuple):
    source: str
    bytes: int
    modified_ns: int


def family(source: str) -> str:
    """Files whose names differ only in their numbers, as one week's does from the next, come from one place."""
    return re.sub(r"\d+", "#", source)


@dataclass(frozen=True)
class Held:
    layout: Layout
    dates: list[date]
    some_ids: dict[str, list[str]]  # for stores and for products: the only one with sales, or two of them
    listed_ids: dict[str, set[str]]  # likewise: those that a master names
    levels: set[str]
    pulled_files: dict[FileVersion, int | None]  # with the time at which its load was undone, if it was
    last_dates: dict[str, date]  # by source
    overlaps: dict[str, Overlap]  # by family of sources
    look_alikes: dict[str, LookAlikes]  # likewise

    @classmethod
    def read(cls, connection: DuckDBPyConnection) -> Self:
        rows = partial(queries.rows, connection)
        answers = rows("state/answers")
        return cls(
            Layout.remembered(connection),
            [week for week, *_ in rows("state/weeks")],
            {
                "store": [store for (store,) in rows("state/some_stores")],
                "product": [product for (product,) in rows("some_products")],
            },
            {kind: {name for (name,) in rows("masters/listed_ids", kind=kind)} for kind in ("store", "product")},
            {level for (level,) in rows("state/levels")},
            {FileVersion(*version): undone for *version, undone in rows("state/pulled_files")},
            dict(rows("state/last_dates")),
            # A part stays a part, though one of its files was once a correction.
            {family(source): overlap for source, overlap, _ in answers if overlap}
            | {family(source): overlap for source, overlap, _ in answers if overlap == "add"},
            {family(source): answer for source, _, answer in answers if answer},
        )
