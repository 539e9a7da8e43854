"""The formats of one table's dates and numbers, learnt from its values as they go by.

Each block is read with the best guess so far. If a later block changes a guess, the table is read again.
"""

import re
from collections import Counter, defaultdict
from datetime import date

import polars as pl

from casp.errors import InputError
from tasks.sources import cells, dates, fiscal
from tasks.sources.layout import DateOrder, DecimalMark, Layout, Stated, names_weeks, plain
from tasks.sources.table import RawTable

MAX_DATE_SPELLINGS = 50_000
_NOT_ISO = re.compile(r"(^|_)(fisc|fin|fy|fw|retail|trading|account|nrf)")


class Formats:
    """`has_options` is false for the files of a run, whose command has no options for formats."""

    def __init__(self, table: RawTable, layout: Layout, stated: Stated, *, has_options: bool) -> None:
        self._table, self._layout, self._stated, self._has_options = table, layout, stated, has_options
        self._days: set[str] = set()
        self._order: DateOrder = stated.date_order or "dmy"
        self._votes: defaultdict[str, Counter[DecimalMark]] = defaultdict(Counter)
        self._two_way_numbers: dict[str, str] = {}
        self._timed: set[str] = set()  # the date columns that have a time other than midnight
        self._used: set[tuple[str, str, object]] = set()  # each guess with which some block was read
        self._settled = False
        self.has_times = False  # several times in a day, as till rows have

    @property
    def date_order(self) -> DateOrder | None:
        """The order that this table's dates showed, if they have one."""
        return self._order if any(map(dates.depends_on_order, self._days)) else None

    def read_dates(self, column: str, text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """The days, and their seconds if the column has times."""
        parts = dates.split_times(text)
        written = parts["day"].unique()
        days = parts["day"].replace_strict(written, self._read_days(column, written), return_dtype=pl.Date)
        # Some tills write 25:30 for the small hours of a trading day.
        milliseconds = parts["second"].fill_null(0).clip(0, 86_399).cast(pl.Int64) * 1000
        times = days.cast(pl.Datetime("ms")) + milliseconds.cast(pl.Duration("ms"))
        in_utc = parts["in_utc"]
        return self.read_times(column, times, times.set(~in_utc, None) if in_utc.any() else None, has_zone=False)

    def read_times(
        self, column: str, written: pl.Series, in_utc: pl.Series | None, *, has_zone: bool
    ) -> tuple[pl.Series, pl.Series | None]:
        """Times that are instants, given `in_utc` too, are moved to the shops' zone. Midnights alone are just dates."""
        if (written.dt.time().cast(pl.Int64) > 0).any():
            self._timed.add(column)
        self._used.add(("timed", column, column in self._timed))
        if column not in self._timed:
            return written.dt.date(), None
        if in_utc is not None and (zone := self._layout.timezone):
            moved = in_utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
            written = moved.fill_null(written)
        elif in_utc is not None and not has_zone and self._has_options:
            raise InputError(
                f"{self._table.name}, column {column}: its times are in UTC, so a sale's day depends on where the "
                "shops are. Give their zone to casp load, as in --timezone Europe/Berlin."
            )
        days = written.dt.date()
        self.has_times = self.has_times or written.n_unique() > 2 * days.n_unique()
        return days, (written.dt.time().cast(pl.Int64) // 10**9).cast(pl.Int32)

    def read_numbers(self, column: str, text: pl.Series, *, yes_or_no: bool, per_percent: float | None) -> pl.Series:
        if not text.str.contains("[^0-9]").any():
            return text.cast(pl.Float64, strict=False)
        bare = cells.bare_numbers(text, yes_or_no=yes_or_no)
        point, comma = cells.fits(bare, "point"), cells.fits(bare, "comma")
        if not self._settled:
            written = bare.str.contains("[.,]")
            self._votes[column].update({"point": int((written & point & ~comma).sum())})
            self._votes[column].update({"comma": int((written & comma & ~point).sum())})
            if (two_way := written & point & comma).any():
                self._two_way_numbers.setdefault(column, text.filter(two_way)[0])
        mark = self._mark(column) or "point"
        self._used.add(("mark", column, mark))
        return cells.read_numbers(bare, mark, per_percent)

    def settle(self) -> bool:
        """Having seen every value, refuse what is still ambiguous, and say whether all were read the final way."""
        self._settled = True
        self._refuse_unclear_dates()
        self._refuse_unclear_numbers()
        used, self._used = self._used, set()
        return all(
            guess == {"order": self._order, "mark": self._mark(column) or "point", "timed": column in self._timed}[what]
            for what, column, guess in used
        )

    def _read_days(self, column: str, written: pl.Series) -> pl.Series:
        is_weeks = names_weeks(column)
        labels = {text: label for text in written if (label := dates.week_label(text, names_weeks=is_weeks))}
        days = set(written).difference(labels)
        if not self._days.issuperset(days):
            self._days.update(days)
            if len(self._days) > MAX_DATE_SPELLINGS:
                raise InputError(f"{self._table.name}: column {column} does not hold dates; it has {written[0]!r}.")
            self._order = self._stated.date_order or dates.possible_orders(self._days, self._layout)[0]
        self._used.add(("order", "", self._order))
        read: dict[str, date | None] = {text: dates.read_date(text, self._order) for text in days}
        if labels:
            year = self._year_of_weeks(column, min(labels))
            read |= {text: year.week(*label) for text, label in labels.items()}
        return pl.Series([read[text] for text in written], dtype=pl.Date)

    def _year_of_weeks(self, column: str, example: str) -> fiscal.FiscalYear:
        rule = "iso" if "iso" in plain(column) else self._layout.fiscal_year
        if rule is None and _NOT_ISO.search(f"{plain(column)}_{plain(example)}"):
            raise InputError(
                f"{self._table.name}, column {column}: {example!r} is a fiscal week. Tell casp load when your "
                f"fiscal year starts, as in --fiscal-year {fiscal.FORMS}."
            )
        return fiscal.FiscalYear.parse(rule or "iso")

    def _mark(self, column: str) -> DecimalMark | None:
        """None if a value such as 1,250 is left in doubt."""
        own, two_way = _majority(self._votes[column]), self._two_way_numbers.get(column)
        if two_way is None:
            return own or self._stated.decimal or "point"
        if mark := self._stated.decimal or own:
            return mark
        # Other columns can show that its mark is for thousands. That it is a decimal mark they cannot, since three
        # decimals are rarer than columns that came from different systems.
        others = _majority(sum(self._votes.values(), Counter[DecimalMark]()))
        if others and others != ("comma" if "," in two_way else "point"):
            return others
        likely = self._table.likely_decimal
        if likely and others not in (None, likely):
            return self._layout.decimals.get(self._table.dialect)
        return self._layout.decimals.get(self._table.dialect) or likely or self._layout.decimal

    def _refuse_unclear_numbers(self) -> None:
        for column, value in self._two_way_numbers.items():
            if self._mark(column) is None:
                spelt_out = f"Write it as {re.sub('[.,]', '', value)} or as {value}0, and the others like it."
                remedy = "Give --decimal point or --decimal comma to casp load." if self._has_options else spelt_out
                raise InputError(
                    f"{self._table.name}, column {column}: the mark in {value!r} could be a decimal mark or a "
                    f"thousands mark. {remedy}"
                )

    def _refuse_unclear_dates(self) -> None:
        if self._stated.date_order:
            return
        option = " Or give --date-order dmy or --date-order mdy to casp load." if self._has_options else ""
        if len(dates.possible_orders(self._days, self._layout)) > 1:
            example = min(filter(dates.depends_on_order, self._days), default=max(self._days))
            raise InputError(
                f"{self._table.name}: day and month cannot be told apart in {example!r}. "
                f"Write dates as 2024-01-31.{option}"
            )
        if len(swapped := dates.in_other_order(self._days, self._order)) > 1:
            raise InputError(
                f"{self._table.name} mixes day-first and month-first dates, such as {swapped[0]!r}. "
                "Write them all one way."
            )


def _majority(votes: Counter[DecimalMark]) -> DecimalMark | None:
    return None if votes["point"] == votes["comma"] else "point" if votes["point"] > votes["comma"] else "comma"
