"""The days behind the weeks: when the latest week of sales ended, and so when orders go out and come in."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import polars as pl

from casp.options import Options

# Stock counted on the Friday before a Monday's order is still that week's closing stock.
_DAYS_OF_GRACE = 2


@dataclass(frozen=True)
class Calendar:
    origin: date  # the date of the last week of sales
    last_day: date  # of that week

    @classmethod
    def of(cls, origin: date, options: Options) -> Self:
        """Unless the options say, a week is dated by its first day if it is a Monday, or if it is over either way."""
        sixth_day_on = origin + timedelta(days=6)
        is_first = origin.weekday() == 0 or sixth_day_on < date.today()
        is_first = {"auto": is_first, "first-day": True, "last-day": False}[options.weeks_dated_by]
        return cls(origin, sixth_day_on if is_first else origin)

    @property
    def order_date(self) -> date:
        """The first day of week 0, the coming week."""
        return self.last_day + timedelta(days=1)

    @property
    def oldest_stock(self) -> date:
        return self.last_day - timedelta(days=_DAYS_OF_GRACE)

    def weeks_up_to(self, day: pl.Expr) -> pl.Expr:
        """How many of the coming weeks are dated on or before this day."""
        return (day - self.origin).dt.total_days() // 7
