"""Fiscal years of 52 or 53 whole weeks."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from dateutil.parser import parse
from dateutil.relativedelta import relativedelta

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_RULE = re.compile(
    rf"(?P<year>\d{{4}}) *= *(?P<which>first|last)? *(?P<weekday>{'|'.join(_DAYS)})[a-z]* +"
    r"(?(which)(?:of|in) |nearest (?:to )?(?=(?:.*\D)?\d\d?(?!\d)))(?P<when>(?=.*[a-z]{3}|\d{4}-)(?=.*\d{4}).+)"
)
_TO_EARLIEST = {"": relativedelta(days=-3), "first": relativedelta(day=1), "last": relativedelta(day=31, days=-6)}
FORMS = "'2024=Sunday nearest 1 Feb 2024', '2025=first Monday of October 2024' or iso"


@dataclass(frozen=True)
class FiscalYear:
    """`year` starts on the `weekday` nearest to `when`, or first or last in its month; other years do likewise."""

    year: int
    weekday: int
    when: date
    which: str = ""

    @classmethod
    def parse(cls, rule: str) -> Self:
        if rule.lower() == "iso":
            return cls(2000, 0, date(2000, 1, 1))
        with suppress(ValueError, OverflowError):
            if found := _RULE.fullmatch(rule.strip().lower()):
                when = parse(found["when"], default=datetime(2000, 1, 1)).date()
                if abs(when.year - int(found["year"])) <= 1:
                    return cls(int(found["year"]), _DAYS.index(found["weekday"]), when, found["which"] or "")
        raise ValueError(f"not the start of a fiscal year; write it as {FORMS}")

    def week(self, year: int, number: int) -> date | None:
        """The first day of a week, or None if the year has no such week."""
        day = self._start(year) + timedelta(weeks=number - 1)
        return day if self._start(year) <= day < self._start(year + 1) else None

    def _start(self, year: int) -> date:
        earliest = self.when + relativedelta(years=year - self.year) + _TO_EARLIEST[self.which]
        return earliest + timedelta(days=(self.weekday - earliest.weekday()) % 7)
