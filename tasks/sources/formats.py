"""The date order and decimal marks of one table, learnt from its values as they go by."""

from collections import Counter, defaultdict

import polars as pl

from casp.errors import InputError
from tasks.sources import cells, dates
from tasks.sources.layout import DateOrder, DecimalMark, Layout, Stated, names_weeks
from tasks.sources.table import RawTable

MAX_DATE_SPELLINGS = 50_000


class Formats:
    """Each block is read with the best guess so far. If a later block changes a guess, the table is read again."""

    def __init__(self, table: RawTable, layout: Layout, stated: Stated) -> None:
        self._table, self._layout, self._stated = table, layout, stated
        self._days: set[str] = set()
        self._order: DateOrder = stated.date_order or "dmy"
        self._votes: defaultdict[str, Counter[DecimalMark]] = defaultdict(Counter)
        self._two_way_numbers: dict[str, str] = {}
        self._orders_used: set[DateOrder] = set()
        self._marks_used: set[tuple[str, DecimalMark]] = set()
        self._settled = False
        self.has_times = False

    @property
    def date_order(self) -> DateOrder | None:
        """The order that this table's dates showed, if they have one."""
        return self._order if any(map(dates.depends_on_order, self._days)) else None

    def read_dates(self, column: str, text: pl.Series) -> pl.Series:
        days = dates.without_time(text)
        written = days.unique()
        self.has_times = self.has_times or text.filter(days != text).n_unique() > 2 * len(written)
        distinct = written.str.replace(r"^((?:19|20)\d\d)(\d\d)$", "${1}W$2") if names_weeks(column) else written
        if not self._days.issuperset(distinct):
            self._days.update(distinct)
            if len(self._days) > MAX_DATE_SPELLINGS:
                raise InputError(f"{self._table.name}: column {column} does not hold dates; it has {distinct[0]!r}.")
            self._order = self._stated.date_order or dates.possible_orders(self._days, self._layout)[0]
        self._orders_used.add(self._order)
        read = pl.Series([dates.read_date(day, self._order) for day in distinct], dtype=pl.Date)
        return days.replace_strict(written, read, return_dtype=pl.Date)

    def read_numbers(self, column: str, text: pl.Series) -> pl.Series:
        if not text.str.contains("[^0-9]").any():
            return text.cast(pl.Float64, strict=False)
        bare = cells.bare_numbers(text)
        point, comma = cells.fits(bare, "point"), cells.fits(bare, "comma")
        if not self._settled:
            written = bare.str.contains("[.,]")
            self._votes[column].update({"point": int((written & point & ~comma).sum())})
            self._votes[column].update({"comma": int((written & comma & ~point).sum())})
            if (two_way := written & point & comma).any():
                self._two_way_numbers.setdefault(column, text.filter(two_way)[0])
        mark = self._mark(column) or "point"
        self._marks_used.add((column, mark))
        return cells.read_numbers(bare, mark)

    def settle(self) -> bool:
        """Having seen every value, refuse what is still ambiguous, and say whether all were read the final way."""
        self._settled = True
        self._refuse_unclear_dates()
        for column, value in self._two_way_numbers.items():
            if self._mark(column) is None:
                raise InputError(
                    f"{self._table.name}, column {column}: the mark in {value!r} could be a decimal mark or a "
                    "thousands mark. Give --decimal point or --decimal comma to casp load."
                )
        final = self._orders_used <= {self._order} and all(
            mark == (self._mark(column) or "point") for column, mark in self._marks_used
        )
        self._orders_used, self._marks_used = set(), set()
        return final

    def _mark(self, column: str) -> DecimalMark | None:
        if self._stated.decimal:
            return self._stated.decimal
        for votes in (self._votes[column], sum(self._votes.values(), Counter[DecimalMark]())):
            if votes["point"] != votes["comma"]:
                return "point" if votes["point"] > votes["comma"] else "comma"
        return self._table.likely_decimal or self._layout.decimal

    def _refuse_unclear_dates(self) -> None:
        if self._stated.date_order:
            return
        remedy = "Give --date-order dmy or --date-order mdy to casp load, or write dates as 2024-01-31."
        if len(dates.possible_orders(self._days, self._layout)) > 1:
            example = min(filter(dates.depends_on_order, self._days), default=max(self._days))
            raise InputError(f"{self._table.name}: day and month cannot be told apart in {example!r}. {remedy}")
        if len(swapped := dates.in_other_order(self._days, self._order)) > 1:
            raise InputError(
                f"{self._table.name} mixes day-first and month-first dates, such as {swapped[0]!r}. "
                "Write them all one way."
            )
