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
_TIME = (
    r"(?i)(?:T|,? +|:)(?<hour>\d{1,2}):(?<minute>\d{2})(?::(?<second>\d{2})(?:[.,]\d+)?)?"
    r" *(?:(?<half>[ap])\.?m\.?)? *(?:Z|UTC|GMT|[+-]\d{2}(?::?\d{2})?)?$"
)
_UTC = r"(?i)(Z|UTC|GMT|[+-]00(:?00)?)$"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *")
_WEEK_PREFIX = re.compile(
    r"(?i)^((fiscal )?(week|wk)|w/?[ce])[\s_]*(of|end(ing|ed)?|(start|commenc|beginn)ing)?[\s_:.]*"
)
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def split_times(text: pl.Series) -> pl.DataFrame:
    """Each value's `day` as written, its `second` of that day, and whether it is marked as being `in_utc`."""
    if text.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:").all():
        day, time = text.str.head(10), text.str.slice(10)  # much quicker, for till rows whose times all differ
    else:
        if text.str.contains(r"^\d{8}T?\d{6}").any():
            text = text.str.replace(r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$", "$1 $2:$3:$4$5")
        day = text.str.replace(_TIME, "")
        if (is_serial := day.str.contains(r"^\d{5}[.,]\d+$")).any():
            day = day.str.head(5).zip_with(is_serial, day)
        time = text.str.slice(day.str.len_chars())
    # A day has far fewer times than a table has rows.
    time = time.str.replace(r"(:\d\d)[.,]\d+", "$1") if time.str.contains("[.,]").any() else time
    coded = time.to_arrow().dictionary_encode()
    return _read_times(pl.Series(coded.dictionary))[pl.Series(coded.indices)].with_columns(day=day)


def _read_times(time: pl.Series) -> pl.DataFrame:
    parts = time.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second = (pl.col(name).cast(pl.Int32, strict=False) for name in ("hour", "minute", "second"))
    hour = pl.coalesce(hour % 12 + 12 * (pl.col("half").str.to_lowercase() == "p"), hour)
    share_of_day = time.str.replace("^[.,]", "0.").cast(pl.Float64, strict=False)
    seconds = pl.coalesce(3600 * hour + 60 * minute + second.fill_null(0), (share_of_day * 86_400).round(), 0)
    return parts.select(second=seconds.cast(pl.Int32), in_utc=time.str.contains(_UTC))


def week_label(text: str, *, names_weeks: bool) -> tuple[int, int] | None:
    """The year and number of a week such as 2024-W05 or FY24 Wk 5; under a header that names weeks, also 202405."""
    found = re.fullmatch(r"(?:fy ?)?((?:19|20)\d\d|(?<=[y ])\d\d)[-/_ ]?f?w(?:k|eek)? ?(\d\d?)", text.lower())
    if names_weeks:
        found = found or re.fullmatch(r"(?:fy ?)?((?:19|20)\d\d)(?:[-/_ ]|(?=\d\d))(\d\d?)", text.lower())
    return (int(found[1]) + 2000 * (len(found[1]) == 2), int(found[2])) if found else None


@lru_cache(maxsize=10_000)
def names_a_date(header: str) -> bool:
    """Whether a header is a day or a week, such as 2024-01-08, Week ending 7 Jan 2024 or 2024-W02."""
    text = re.sub(r"(?i)[T ]00:00.*", "", date_in(header))
    is_day = not text.isdigit() or len(text) == 8 or "36526" <= text <= "73050"  # serial numbers of 2000 to 2099
    is_week = week_label(text, names_weeks=text != header.strip())
    return bool(is_week or (is_day and any(read_date(text, order) for order in ORDERS)))


def date_in(header: str) -> str:
    return _WEEK_PREFIX.sub("", header.strip())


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
