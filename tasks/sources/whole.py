"""A file that is read whole, and refused for any bad row: all but the sales are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from casp.errors import InputError
from tasks.sources.files import open_file
from tasks.sources.layout import Layout, Stated
from tasks.sources.problems import refuse_any, some
from tasks.sources.reader import Reader
from tasks.sources.table import Wanted
from tasks.terminal.console import say

_TYPES = {"id": pl.String, "text": pl.String, "date": pl.Date, "number": pl.Float64, "flag": pl.Boolean}


@dataclass(frozen=True)
class WholeFile:
    reader: Reader
    rows: pl.DataFrame  # with their `row` numbers

    @classmethod
    def read(
        cls,
        path: Path,
        name: str,
        wanted: Wanted,
        layout: Layout,
        stated: Stated | None,
        drivers: list[str] | None = None,
        *,
        purpose: str = "",
    ) -> Self:
        """`purpose` ends the words "not used", for a file that may be read twice."""
        table, *others = open_file(path, name, wanted, layout.encoding)
        reader = Reader(table, wanted, layout, stated, drivers)
        frames = reader.read_all(lambda frames: [frame.cast({pl.selectors.enum(): pl.String}) for frame in frames])
        refuse_any(table.name, reader.problems)
        if not reader.headers:
            raise wanted.lack(table, list(wanted.columns))
        if others:
            say(f"Read {table.name}, and not {some([other.name for other in others])}.")
        if reader.unused_columns:
            say(f"Columns of {table.name} that are not used{purpose}: {some(reader.unused_columns, 100)}.")
        empty = pl.DataFrame(schema={"row": pl.Int64} | {c: _TYPES[wanted.columns[c].cell] for c in reader.headers})
        rows = pl.concat(frames).sort("row", maintain_order=True) if frames else empty
        rows = rows.select(empty.columns)
        return cls(reader, rows.filter(pl.any_horizontal(False, pl.exclude("row").is_not_null())))

    @property
    def name(self) -> str:
        return self.reader.table.name

    def refuse_if_empty(self) -> None:
        if self.rows.is_empty():
            raise InputError(f"{self.name} has no rows below its header.")

    def refuse(self, rows: pl.DataFrame, column: str, problem: pl.Expr) -> None:
        value, header = pl.col(column).cast(pl.String), pl.lit(self.reader.headers[column])
        refuse_any(self.name, rows.select("row", column=header, value=value, problem=problem, record=value))

    def one_row_for_each(self, key: tuple[str, ...]) -> pl.DataFrame:
        """Identical rows count once; rows that disagree are refused."""
        keys = [column for column in key if column in self.rows.columns]
        rows = self.rows.unique(self.rows.columns[1:], keep="first", maintain_order=True)
        group = [*map(pl.col, keys)] or [pl.lit(0)]
        if (repeats := rows.filter(pl.len().over(group) > 1)).height:
            column = next(
                c for c in rows.columns[1:] if repeats.select(pl.col(c).n_unique().over(group).max()).item() > 1
            )
            numbers = pl.col("row").head(5).cast(pl.String).str.join(", ").over(group)
            problem = pl.format(f"is in rows that disagree (rows {{}}) for one {', '.join(keys) or 'file'}", numbers)
            self.refuse(repeats.filter(pl.col(column).n_unique().over(group) > 1), column, problem)
        return rows.drop("row")
