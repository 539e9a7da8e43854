"""What the dates of sales files say: days or weeks, on which weekday, and which dates are mistakes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from casp.errors import InputError
from tasks.sources.layout import WEEKDAYS, Grain, Layout, Stated, names_weeks, plain

_WEEKLY_SHARE = 0.8
_STRAY_GAP = timedelta(weeks=26)
_STRAY_DATES = 2
_AHEAD = timedelta(days=7)
_FUTURE_GAP = timedelta(weeks=2)
_WEEK_END = re.compile(r"(?<!cal)end|^w_?e(_|$)")


@dataclass(frozen=True)
class Dates:
    """The dates of one table."""

    name: str
    header: str
    rows: Counter[date]
    has_times: bool

    @property
    def weekdays(self) -> Counter[int]:
        found = Counter[int]()
        for day, rows in self.rows.items():
            found[day.weekday()] += rows
        return found

    @property
    def anchor(self) -> int:
        return self.weekdays.most_common(1)[0][0]

    @property
    def grain(self) -> Grain | None:
        """None for a single date, which could be either."""
        days, weekdays = sorted(self.rows), self.weekdays
        if self.has_times:
            return "daily"
        if len(days) == 1:
            return None
        if weekdays[self.anchor] >= _WEEKLY_SHARE * weekdays.total():
            return "weekly" if sum(day.weekday() == self.anchor for day in days) > 1 else None
        gap = median((later - earlier).days for earlier, later in pairwise(days))
        return "daily" if gap < 6 and (len(weekdays) > 2 or (days[-1] - days[0]).days < 7) else "weekly"


def with_calendar(layout: Layout, stated: Stated, tables: Sequence[Dates]) -> Layout:
    """The layout with its grain and anchor, which the first sales set and later ones must keep."""
    grain = layout.grain or stated.grain or (_grain_of(tables) if tables else None)
    if stated.grain and stated.grain != grain:
        raise InputError(f"--grain {stated.grain}: the warehouse holds {grain} sales, and the two cannot be mixed.")
    if not stated.grain:
        for table in tables:
            _check_grain(table, grain)

    anchor, by_end = layout.anchor, layout.dated_by_end
    if grain == "weekly" and layout.grain is None and tables:
        anchor, by_end = tables[0].anchor, bool(_WEEK_END.search(plain(tables[0].header)))
    if named := stated.week_start or stated.week_end:
        if stated.week_start and stated.week_end:
            raise InputError("Give --week-start or --week-end, not both.")
        weekday = _weekday(named)
        if grain == "weekly" and weekday != anchor:
            raise InputError(f"These weekly sales are dated on {WEEKDAYS[anchor]}s, not on {WEEKDAYS[weekday]}s.")
        anchor, by_end = weekday, bool(stated.week_end)
    side = {"week_side_is_stated": True} if named else {}
    for table in tables:
        if grain == "weekly" and anchor not in table.weekdays:
            raise InputError(
                f"{table.name} dates its weeks on {WEEKDAYS[table.anchor]}s ({min(table.rows)}), but the other sales "
                f"are dated on {WEEKDAYS[anchor]}s. Weeks with different anchors overlap, so sales would be counted "
                f"twice. Export it with weeks dated on {WEEKDAYS[anchor]}s."
            )
    return layout.model_copy(update={"grain": grain, "anchor": anchor, "dated_by_end": by_end} | side)


def _grain_of(tables: Sequence[Dates]) -> Grain:
    first = tables[0]
    together = Dates(first.name, first.header, sum((table.rows for table in tables), Counter[date]()), False)
    if grain := next((table.grain for table in [*tables, together] if table.grain), None):
        return grain
    if names_weeks(first.header):
        return "weekly"
    raise InputError(
        f"{first.name} has sales for {first.rows.most_common(1)[0][0]}, which could be a day or a week. "
        "Give --grain daily or --grain weekly."
    )


def _check_grain(table: Dates, grain: Grain | None) -> None:
    if grain == "weekly" and table.grain == "daily":
        raise InputError(
            f"{table.name} has daily rows, but the other sales are weekly, and the two cannot be mixed. "
            "Sum it to weeks, or keep daily sales in a workspace of their own."
        )
    if grain == "daily" and table.grain == "weekly" and len(table.weekdays) == 1:
        raise InputError(
            f"{table.name} has only {WEEKDAYS[table.anchor]}s and looks weekly, but the other sales are daily, and "
            "the two cannot be mixed. If its rows are single days, give --grain daily."
        )


def _weekday(name: str) -> int:
    for number, weekday in enumerate(WEEKDAYS):
        if len(name) >= 3 and weekday.lower().startswith(name.lower()):
            return number
    raise InputError(f"{name!r} is not a weekday. Use a name such as monday or sat.")


def refused_dates(table: Dates, layout: Layout, known: Sequence[date], today: date) -> dict[date, str]:
    """The dates that cannot be right, each with the reason. `known` are the dates of the other sales."""
    refused = {}
    if layout.grain == "weekly":
        for day in table.rows:
            if day.weekday() != layout.anchor:
                refused[day] = (
                    f"is a {WEEKDAYS[day.weekday()]}, but weeks are dated on {WEEKDAYS[layout.anchor]}s "
                    "(for daily rows, give --grain daily)"
                )

    days, loaded = sorted({*table.rows, *known}), set(known)
    # Dates may run on past today, as simulated ones do, but not leap there.
    future = [day for spell in _spells(days, _FUTURE_GAP) if spell[0] > today + _AHEAD for day in spell]
    refused |= {day: "is in the future: is the year mistyped?" for day in future if day in table.rows}
    spells = _spells(days[: len(days) - len(future)], _STRAY_GAP)
    for end in (0, -1):
        while spells and loaded.isdisjoint(spells[end]) and _is_stray(spells[end], spells, table.rows):
            refused |= dict.fromkeys(
                spells.pop(end),
                "is over 26 weeks from all other sales: is the year mistyped? If not, load its rows on their own",
            )
    return refused


def _spells(days: list[date], longest_gap: timedelta) -> list[list[date]]:
    """Runs of dates with no long gap in them."""
    spells = [days[:1]] if days else []
    for earlier, later in pairwise(days):
        if later - earlier > longest_gap:
            spells.append([])
        spells[-1].append(later)
    return spells


def _is_stray(spell: list[date], spells: list[list[date]], rows: Counter[date]) -> bool:
    """A date or two, or fewer rows than one usual date has, in a table whose other rows belong to a longer run."""
    longer = [rows[day] for other in spells if len(other) > len(spell) for day in other if day in rows]
    return bool(longer) and (len(spell) <= _STRAY_DATES or sum(rows[day] for day in spell) < median(longer))
