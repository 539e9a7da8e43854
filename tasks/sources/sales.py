"""The readers of sales, and of flags and drivers that come in a file of their own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from shlex import quote

import polars as pl

from casp.errors import InputError
from casp.inputs.files import ID, NUMBER, SALES, Column
from tasks.sources.layout import ONLY_STORE, Layout, Stated, plain
from tasks.sources.problems import some
from tasks.sources.reader import Reader
from tasks.sources.subtotals import Kind, Rows, Sums
from tasks.sources.table import RawTable, Wanted

_KINDS: tuple[Kind, ...] = ("store", "product")
_IF_ABSENT = {"store": ONLY_STORE, "units": "1"}
_CHOICE = {"store": "is of one shop, give --constant store=NAME", "units": "is one item, give --constant units=1"}
# Headers that say what a column is. Any other could be the store's or the units' under a name that is unknown here.
_NEITHER = (
    "receipt|ticket|transaction|txn|basket|invoice|order|line|till|register|cashier|customer|payment|time|timestamp|"
    "price|discount|promo|promotion|category|department|brand|barcode|description|product|item|"
    "remarks?|notes?|comments?|unit_?price"
)
_SURELY_NOT = {
    name: re.compile(rf"({words})(_?({words}|id|no|number|name|code|type))*")
    for name, words in {
        "store": f"{_NEITHER}|revenue|value|amount|total|cost|tax|vat",
        "units": f"{_NEITHER}|store|chain|region",
    }.items()
}


def sales_wanted(layout: Layout) -> Wanted:
    drivers = dict.fromkeys(_own_drivers(layout), replace(NUMBER, required=True))
    return Wanted.of({**SALES, "in_stock": NUMBER, **drivers}, layout, "units")


def sales_reader(table: RawTable, layout: Layout, stated: Stated) -> Reader:
    return _SalesReader(table, layout, stated)


def joined_wanted(layout: Layout, values: str | None) -> Wanted:
    """`values` is what the cells hold, if the file has a column for each week."""
    columns: dict[str, Column] = {"out_of_stock": SALES["out_of_stock"]}
    columns |= dict.fromkeys(["in_stock", *layout.drivers], NUMBER)
    if values and plain(values) not in columns:
        raise InputError(f"--join {values}=...: {values!r} must be in_stock, out_of_stock or one of --drivers.")
    return Wanted.of({"week": SALES["week"], "store": ID, "product": ID} | columns, layout, values and plain(values))


def joined_reader(table: RawTable, layout: Layout, stated: Stated, values: str | None) -> Reader:
    wanted = joined_wanted(layout, values)
    if not values and wanted.dated(table.header):
        file_name = plain(table.name.rpartition("/")[2])
        named = [name for name in ("in_stock", "out_of_stock", *layout.drivers) if f"_{name}_" in f"_{file_name}_"]
        if len(named) != 1 or re.search("not?_in_stock", file_name):
            raise InputError(
                f"{table.name} has a column for each week. Say what they hold, as in --join in_stock=FILE, "
                "--join out_of_stock=FILE or --join price=FILE."
            )
        wanted = replace(wanted, values=named[0])
    reader = _FlagReader(table, wanted, layout, stated, list(layout.drivers))
    if reader.unused_columns:
        reader.notes.append(f"Its columns that are not used: {some(reader.unused_columns)}.")
    return reader


def _own_drivers(layout: Layout) -> list[str]:
    return [name for name in layout.drivers if name not in layout.joined]


class _FlagReader(Reader):
    """Gives `in_stock`, a flag or a count, as `out_of_stock`."""

    def _frames(self) -> Iterator[pl.DataFrame]:
        for frame in super()._frames():
            if "in_stock" in frame.columns and "in_stock" not in self._kinds.drivers:
                flag = pl.coalesce("^out_of_stock$", pl.col("in_stock") <= 0).alias("out_of_stock")
                frame = frame.with_columns(flag).drop("in_stock")
            yield frame


class _SalesReader(_FlagReader):
    """Its frames always have a store and units, and no subtotals."""

    def __init__(self, table: RawTable, layout: Layout, stated: Stated) -> None:
        wanted = sales_wanted(layout)
        if set(missing := wanted.missing(table.header)) - set(_IF_ABSENT):
            raise wanted.lack(table, missing)
        optional = {name: replace(SALES[name], required=False) for name in _IF_ABSENT}
        super().__init__(
            table, replace(wanted, columns={**wanted.columns, **optional}), layout, stated, _own_drivers(layout)
        )
        self._layout, self._found = layout, dict[str, bool]()
        self._constants = {
            name: value for name, value in (_IF_ABSENT | layout.constants).items() if name not in self.headers
        }
        self._has_unnamed_column = not all(dropwhile(lambda cell: not cell, map(str.strip, reversed(table.header))))
        for name in missing:
            self._check_assumption(name, table)
        self._sums: dict[Kind, Sums] = {}
        self._weekdays: set[int] = set()

    @property
    def problems(self) -> pl.DataFrame:
        ids = [pl.lit(value).alias(name) for name, value in self._constants.items() if name in _KINDS]
        problems = super().problems.with_columns(ids)
        return problems.filter(~pl.col(kind).is_in(self._subtotals(kind)).fill_null(False) for kind in _KINDS)

    def learnt(self, layout: Layout) -> Layout:
        beside = self._other_columns if self._stated.constants else set()
        changes = {
            "subtotals": layout.subtotals | self._found,
            "beside_constants": sorted({*layout.beside_constants, *beside}),
        }
        return super().learnt(layout).model_copy(update=changes)

    @property
    def _other_columns(self) -> set[str]:
        """A pivot table often leaves the header above its first column empty."""
        return {*map(plain, self.unused_columns), *([""] if self._has_unnamed_column else [])}

    def _check_assumption(self, name: str, table: RawTable) -> None:
        others = self._other_columns - set(self._layout.beside_constants)
        if name not in self._stated.constants and not all(map(_SURELY_NOT[name].fullmatch, others)):
            raise self._wanted.lack(table, [name], f", or, if each row {_CHOICE[name]}")

    def _subtotals(self, kind: Kind) -> list[str]:
        ids = (key.removeprefix(f"{kind}=") for key in self._layout.subtotals | self._found)
        return [name for name in dict.fromkeys(ids) if self._is_subtotal(kind, name)]

    def _is_subtotal(self, kind: Kind, name: str) -> bool | None:
        told = self._found | self._layout.subtotals
        return told.get(name, told.get(f"{kind}={name}"))

    def _frames(self) -> Iterator[pl.DataFrame]:
        self._sums, self._weekdays = {kind: Sums(kind) for kind in _KINDS if kind in self.headers}, set()
        subtotals = {kind: self._subtotals(kind) for kind in self._sums}
        left_out: dict[Kind, set[str]] = {kind: set() for kind in self._sums}
        for frame in super()._frames():
            frame = frame.with_columns(_constant(name, value) for name, value in self._constants.items())
            for kind, ids in subtotals.items():
                if ids and (is_subtotal := frame[kind].cast(pl.String).is_in(ids)).any():
                    left_out[kind].update(frame[kind].filter(is_subtotal).unique())
                    frame = frame.filter(~is_subtotal)
            if frame.height:
                rows = Rows(frame, self._sums)
                for sums in self._sums.values():
                    sums.add(rows)
                if "units" in self._constants:
                    self._weekdays.update(frame["week"].dt.weekday().unique())
                yield frame
        self.notes = [
            f"Left out as the sums of other {kind}s: {some(sorted(ids))}." for kind, ids in left_out.items() if ids
        ]
        if "units" in self._constants:
            self.notes.append(f"There is no units column, so each row counts as {self._constants['units']}.")

    def _settle(self) -> bool:
        if not super()._settle():
            return False
        self._refuse_counting_weeks()
        verdicts = {kind: sums.verdict() for kind, sums in self._sums.items()}
        sums = [(kind, name) for kind in verdicts for name in verdicts[kind].sums]
        if new := [f"{kind}={name}" for kind, name in sums if self._is_subtotal(kind, name) is None]:
            self._found |= dict.fromkeys(new, True)
            return False
        for kind, verdict in verdicts.items():
            if doubts := [name for name in verdict.doubts if self._is_subtotal(kind, name) is None]:
                option = quote(f"{kind}={doubts[0]}")
                raise InputError(
                    f"{self.table.name}: the {kind} {doubts[0]!r} {verdict.doubts[doubts[0]]}. A subtotal would be "
                    f"counted twice. Give casp load --subtotal {option} to leave it out, or --not-subtotal {option} "
                    f"if it is a real {kind}." + (f" So it is with {some(doubts[1:])}." if doubts[1:] else "")
                )
        return True

    def _refuse_counting_weeks(self) -> None:
        """Rows that could be weeks are no till rows, and have lost their units."""
        is_told = "units" in self._stated.constants or "daily" in (self._layout.grain, self._stated.grain)
        if len(self._weekdays) == 1 and not (is_told or self.formats.has_times):
            raise self._wanted.lack(self.table, ["units"], f", or, if each row {_CHOICE['units']}")


def _constant(name: str, value: str) -> pl.Expr:
    return (pl.lit(float(value)) if name == "units" else pl.lit(value, pl.Enum([value]))).alias(name)
