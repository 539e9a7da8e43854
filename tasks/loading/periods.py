"""Figures that are not for the period that they claim: a week that is not over, a day among weeks and the reverse."""

from calendar import MONDAY
from datetime import date, datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import polars as pl

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.stage import Staged
from tasks.sources.layout import WEEKDAYS, Layout
from tasks.sources.problems import count
from tasks.warehouse import connect
from tasks.workspace import Workspace

# A day has a seventh of a week's sales, while real weeks can fall to a third of the usual.
_DAY_AGAINST_WEEK = 4.0
_FEWEST_UNITS = 30  # below this, chance alone makes such ratios
_LIKE_A_WHOLE_WEEK = 0.6
_TOO_SOON_DAYS = 2  # to have sold that much of a week


def today_of(layout: Layout) -> date:
    return datetime.now(_zone(layout)).date()


def dates_end_weeks(workspace: Workspace, staged: Staged, layout: Layout) -> bool:
    """Whether the latest date, which was taken to start its week, already has a whole week's sales."""
    week = max(staged.rows_by_date)
    days = (_written_on(staged, layout) - week).days
    is_settled = layout.dated_by_end or layout.week_side_is_stated or layout.anchor == MONDAY
    if is_settled or not 0 < days < len(WEEKDAYS):
        return False
    totals = staged.scan().filter(pl.col("date") < week).group_by("date").agg(pl.col("units").sum())
    earlier = totals.top_k(8, by="date").collect()["units"].to_list()
    units, usual = _against_usual(workspace, [staged], week)
    if units < _LIKE_A_WHOLE_WEEK * (median(earlier) if earlier else usual or 0):
        return False
    weekday = WEEKDAYS[week.weekday()].lower()
    if days > _TOO_SOON_DAYS or not (earlier or usual):
        raise InputError(
            f"{staged.name} has sales dated {week}, but a week that starts then is not over. "
            f"Give --week-end {weekday} if its dates end their weeks, or else --week-start {weekday}."
        )
    staged.notes.append(f"Its dates are taken to end their weeks, since {week} already has a whole week's sales.")
    return True


def hold_back_unfinished_weeks(staged: Staged, layout: Layout) -> bool:
    """Leave out the weeks that are not over, or that were under way when the file was written.

    Returns whether the file is worth reading again tomorrow, having been written on such a week's last day.
    """
    today, to_end = today_of(layout), timedelta(layout.days_to_week_end)
    written, weeks = _written_on(staged, layout), sorted(staged.rows_by_date)
    # A time of writing from before the latest week began is not to be trusted.
    is_cut_short = 0 < (weeks[-1] + to_end - written).days < len(WEEKDAYS)
    unfinished = [week for week in weeks if week + to_end >= today or (is_cut_short and week == weeks[-1])]
    if not unfinished:
        return False
    first = unfinished[0]
    rows = sum(staged.rows_by_date.pop(week) for week in unfinished)
    staged.notes.append(
        f"{count(rows, 'row')} from {first} on were left out: that week ends on {first + to_end}, so they are not a "
        "whole week's sales. Load them again after it has ended."
    )
    return written == first + to_end


def refuse_other_grain(workspace: Workspace, tables: list[Staged], layout: Layout) -> None:
    """A single date does not show whether it stands for a day or for a week, but its volume does."""
    by_date: dict[date, list[Staged]] = {}
    for staged in tables:
        if len(staged.rows_by_date) == 1 and not staged.has_times and staged.row_kind != "returns":
            by_date.setdefault(min(staged.rows_by_date), []).append(staged)
    for day, same_day in by_date.items():
        units, usual = _against_usual(workspace, same_day, day)
        if usual is None or usual <= 0:
            continue
        week, one_day = (usual, units) if layout.grain == "weekly" else (units, usual)
        if week >= max(_FEWEST_UNITS, _DAY_AGAINST_WEEK * one_day):
            seems, held = ("one day", "week") if layout.grain == "weekly" else ("a whole week", "day")
            raise InputError(
                f"{same_day[0].name} looks like {seems}, but the other sales are {layout.grain}, and the two cannot be "
                f"mixed: it has {units:,.0f} units for {day}, where a usual {held} has {usual:,.0f}. "
                f"If it is a {held}'s sales, give --grain {layout.grain}."
            )


def _against_usual(workspace: Workspace, tables: list[Staged], day: date) -> tuple[float, float | None]:
    """The tables' units on a date, and what their stores usually sell of their products on such a date."""
    rows = pl.concat(staged.scan().filter(date=day).select("store_key", "product_key", "units") for staged in tables)
    ids = pl.col("store_key", "product_key").unique().implode()
    stores, products, units = rows.select(ids, pl.col("units").sum()).collect().row(0)
    with connect(workspace) as connection:
        [(usual,)] = queries.rows(connection, "state/usual_units", day=day, stores=stores, products=products)
    return units, usual


def _written_on(staged: Staged, layout: Layout) -> date:
    today = today_of(layout)
    return (
        min(today, datetime.fromtimestamp(staged.written_ns / 1e9, _zone(layout)).date())
        if staged.written_ns
        else today
    )


def _zone(layout: Layout) -> ZoneInfo | None:
    return ZoneInfo(layout.timezone) if layout.timezone else None
