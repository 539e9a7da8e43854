"""What is wrong with the rows of a table, and how it is put to the user."""

from typing import Any

import polars as pl

from casp.errors import InputError

# One row per bad cell. `record` is the row's cells, of the columns that casp reads.
_SHOWN: dict[str, Any] = {"row": pl.Int64} | dict.fromkeys(("column", "value", "problem", "record"), pl.String)
ROW_KEY: dict[str, Any] = {"week": pl.Date, "store": pl.String, "product": pl.String}
PROBLEMS = pl.Schema(_SHOWN | ROW_KEY)
MAX_BAD_ROWS = 1_000_000
MAX_LISTED = 40


class SourceDownError(InputError):
    """A source that may well answer in a moment, unlike bad data."""


def describe(name: str, problems: pl.DataFrame, most: int = MAX_LISTED) -> str:
    """One line for each problem. When there are too many, each kind of problem still gets its share of lines."""
    place = pl.int_range(pl.len()).over("column", "problem")
    listed = problems.sort("row", "column").sort(place, maintain_order=True).head(most).sort("row", "column")
    lines = []
    for row, column, value, problem, record in listed.select(*_SHOWN).rows():
        where, text = (f", column {column}", value) if column else ("", record)
        lines.append(f"  {name}, row {row}{where}: {(text or '')[:80]!r} {problem}")
    if problems.height > most:
        lines.append(f"  ... and {problems.height - most:,} more")
    return "\n".join(lines)


def refuse_any(name: str, problems: pl.DataFrame) -> None:
    if problems.height:
        raise InputError(f"{name} has {count(problems['row'].n_unique(), 'bad row')}:\n{describe(name, problems)}")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
