"""How each driver's cells are read, and, where its kind is not known yet, which kind they show."""

from dataclasses import replace

import polars as pl

from casp.inputs.files import AMOUNT, ID, NUMBER, Column
from casp.model.demand.driver_kinds import DriverKind, infer_kind, is_named_as_price
from tasks.sources import cells
from tasks.sources.layout import Layout

_SPELLINGS_KEPT = 1000
_VALUES_PER_BLOCK = 5000
_SHARE = replace(NUMBER, per_percent=0.01)
_RULES: dict[DriverKind, Column] = {"price": AMOUNT, "flag": _SHARE, "amount": _SHARE, "words": ID}


class DriverKinds:
    """As with formats, a block is read by the best guess so far, and the table again if a guess changes."""

    def __init__(self, drivers: list[str], layout: Layout) -> None:
        self.drivers, self._known = drivers, layout.driver_kinds
        unknown = [name for name in drivers if name not in self._known]
        self._spellings = {name: pl.Series(dtype=pl.String) for name in unknown}
        self._values: dict[str, list[pl.Series]] = {name: [] for name in unknown}
        self._guesses = {name: _guess(name, self._spellings[name]) for name in unknown}
        self._used: set[tuple[str, DriverKind]] = set()

    def rule(self, name: str) -> Column:
        return _RULES[self._kind(name)]

    def may_be_flag(self, name: str) -> bool:
        return name in self.drivers and self._kind(name) == "flag"

    def advice(self, name: str) -> str:
        is_open = name in self.drivers and self._kind(name) in ("flag", "amount")
        return f" (for words, load with --driver-kind {name}=words)" if is_open else ""

    def note_text(self, name: str, text: pl.Series) -> None:
        if name in self._spellings and len(self._spellings[name]) < _SPELLINGS_KEPT:
            self._spellings[name] = pl.concat([self._spellings[name], text.head(_SPELLINGS_KEPT)]).unique()
            self._guesses[name] = _guess(name, self._spellings[name])
            self._used.add((name, self._guesses[name]))

    def note_values(self, rows: pl.DataFrame) -> None:
        for name, values in self._values.items():
            if len(given := rows[name].drop_nulls()):
                values.append(given.sample(min(len(given), _VALUES_PER_BLOCK), with_replacement=False, seed=0))

    def settle(self) -> bool:
        """Whether every block was read by the final guess."""
        used, self._used = self._used, set()
        if not (is_final := used <= self._guesses.items()):
            self._values = {name: [] for name in self._values}
        return is_final

    def inferred(self) -> dict[str, DriverKind]:
        """The kinds of the drivers that had none, and that this table has values for."""
        return {
            name: "words" if self._guesses[name] == "words" else infer_kind(name, pl.concat(values))
            for name, values in self._values.items()
            if values
        }

    def _kind(self, name: str) -> DriverKind:
        return self._known.get(name) or self._guesses[name]


def _guess(name: str, spellings: pl.Series) -> DriverKind:
    """A typo among numbers is a bad value, but a 0 among words is a word."""
    spellings = spellings.filter(~cells.is_blank(spellings) & ~spellings.str.contains(cells.FORMULA_ERROR))
    numbers, readable = (_count_numbers(cells.bare_numbers(spellings, yes_or_no=flags)) for flags in (False, True))
    if is_named_as_price(name) and (numbers or spellings.is_empty()):
        return "price"
    if len(spellings) - readable >= max(readable, 1):
        return "words"
    return "amount" if numbers > 2 else "flag"


def _count_numbers(bare: pl.Series) -> int:
    return int((cells.fits(bare, "point") | cells.fits(bare, "comma")).sum())
