"""Dates as people spell them. A column has one order of day, month and year, decided from all of its values."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

import polars as pl

from tasks.sources.layout import DateOrder, Layout

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_TIME = r"(?i)(T|,? +|:)\d{1,2}:\d{2}(:\d{2}([.,]\d+)?)? *([ap]\.?m\.?)? *(Z|UTC|GMT|[+-]\d{2}(:?\d{2})?)?$"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def without_time(text: pl.Series) -> pl.Series:
    """The day as written, whatever the time and zone after it."""
    if text.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:").all():
        return text.str.head(10)  # much quicker, for till rows whose times all differ
    return text.str.replace(_TIME, "").str.replace(r"^(\d{5})\.\d+$", "$1").str.replace(r"^(\d{8})T?\d{6}Z?$", "$1")


@lru_cache(maxsize=100_000)
def read_date(text: str, order: DateOrder) -> date | None:
    """`order` matters only for spellings that leave it open, such as 01/02/2024."""
    text = _WEEKDAY.sub("", text.lower())
    with suppress(ValueError):
        if iso := re.fullmatch(r"(\d{4})[-/ ]?w(\d{1,2})(?:-?([1-7]))?", text):
            return date.fromisocalendar(int(iso[1]), int(iso[2]), int(iso[3] or 1))
        if re.fullmatch(r"\d{5}", text):
            return _SPREADSHEET_EPOCH + timedelta(int(text))
        if re.fullmatch(r"\d{8}", text):
            return date.fromisoformat(text)
        parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|[年月日]", " ", text))
        if len(parts) == 3 and max(map(len, parts)) < 10:
            return _from_parts(parts, order)
    return None


def _from_parts(parts: list[str], order: DateOrder) -> date | None:
    if parts[0].isalpha():
        order = "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif parts[1].isalpha() and order == "mdy":
        order = "dmy"
    day, month, year = (parts[order.index(letter)] for letter in "dmy")
    if month.isalpha():
        numbers = [str(number) for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(month)]
        month = numbers[0] if numbers and len(month) >= 3 else ""
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 70 else 2000
    return date(century + int(year), int(month), int(day))


def possible_orders(texts: Collection[str], layout: Layout) -> list[DateOrder]:
    """The orders that fit a column best, one for each way of reading it. More than one means that it is ambiguous."""
    readings: dict[tuple[date | None, ...], DateOrder] = {}
    for order in ORDERS:
        readings.setdefault(tuple(read_date(text, order) for text in texts), order)
    days = {order: [day for day in reading if day] for reading, order in readings.items()}
    most = max(map(len, days.values()))
    orders = [order for order in days if len(days[order]) == most]
    weekdays = {order: {day.weekday() for day in days[order]} for order in orders}
    preferences = [
        lambda order: layout.grain != "daily" and len(set(days[order])) > 2 and len(weekdays[order]) == 1,
        lambda order: order != "ymd" or layout.date_order == "ymd",  # few write a two-digit year first
        lambda order: order == layout.date_order,
        lambda order: layout.grain == "weekly" and weekdays[order] == {layout.anchor},
        lambda order: order == "dmy" and all("." in text for text in texts if read_date(text, order)),
    ]
    for prefers in preferences:
        orders = list(filter(prefers, orders)) or orders
    return orders


def depends_on_order(text: str) -> bool:
    return read_date(text, "dmy") != read_date(text, "mdy")


def in_other_order(texts: Collection[str], order: DateOrder) -> list[str]:
    """The values that are dates only if day and month are swapped."""
    other: DateOrder = "mdy" if order == "dmy" else "dmy"
    return sorted(text for text in texts if read_date(text, other) and not read_date(text, order))
