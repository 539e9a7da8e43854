"""The ways in which two weeks' sales can resemble each other, each as a covariance across weeks."""

from collections import defaultdict
from datetime import date
from functools import lru_cache

import numpy as np
from dateutil.easter import easter

from casp.errors import InputError
from casp.model.arrays import Array

DAYS_IN_YEAR = 365.25
WEEKS_IN_YEAR = 52
SEASONAL = ("same_week", "time_of_year", "year_end", "year_end_noise", "time_of_month", "easter", "holidays")


def _bell(distance: Array, width: float) -> Array:
    return np.exp(-0.5 * (distance / width) ** 2)


def _around_year(days: Array) -> Array:
    return (days + DAYS_IN_YEAR / 2) % DAYS_IN_YEAR - DAYS_IN_YEAR / 2


@lru_cache(maxsize=16)
def calendar_patterns(first_week: date, weeks: int, country: str | None, *, seasons: bool) -> dict[str, Array]:
    """The patterns that depend on dates alone, and so serve every product."""
    apart = np.abs(np.subtract.outer(np.arange(weeks), np.arange(weeks))).astype(float)
    patterns = {
        "noise": np.eye(weeks),
        "stocking_up": (apart == 0) - 0.5 * (apart == 1),  # a high week borrows from the next
        "short_swings": np.exp(-apart / 3),
        "drift": np.exp(-apart / 60),
        "trend": (1 + apart / 25) * np.exp(-apart / 25),
    }
    if not seasons:
        return patterns
    dates = np.datetime64(first_week) + 7 * np.arange(weeks)
    month = dates.astype("M8[M]")
    in_month = (dates - month) / ((month + 1).astype("M8[D]") - month)
    near_christmas = _bell(_around_year((dates - np.datetime64("1999-12-18")).astype(float)), 20)
    in_year, fading = _around_year(7 * apart), np.exp(-apart / 500)
    years = range(first_week.year - 1, first_week.year + weeks // 52 + 3)
    patterns |= {
        "same_week": _bell(in_year, 4) * fading,
        "time_of_year": _bell(in_year, 25) * fading,
        "year_end": _bell(in_year, 4) * fading * np.outer(near_christmas, near_christmas),
        "year_end_noise": np.diag(near_christmas**2),
        "time_of_month": _bell(np.sin(np.pi * np.subtract.outer(in_month, in_month)), 0.35) * fading,
        "easter": _around_feasts(dates, [[easter(year) for year in years]]),
    }
    if country:
        patterns["holidays"] = _around_feasts(dates, public_holidays(country, years))
    return patterns


def _around_feasts(dates: np.ndarray, feasts: list[list[date]]) -> Array:
    """Weeks are alike when they lie at the same distance from the same feast, wherever it fell that year."""
    covariance = np.zeros((len(dates), len(dates)))
    for days in feasts:
        distances = np.subtract.outer(dates, np.array(days, dtype="M8[D]")).astype(float)
        distance = distances[np.arange(len(dates)), np.abs(distances).argmin(axis=1)]
        # Wide enough for weeks dated by their first day or by their last.
        near = _bell(distance + 2, 8)
        covariance += np.outer(near, near) * _bell(np.subtract.outer(distance, distance), 3)
    return covariance


def public_holidays(country: str, years: range) -> list[list[date]]:
    """The dates of each holiday of a country ("DE") or a part of one ("DE-BY")."""
    import holidays  # slow to import, and most runs name no country

    code, _, region = country.upper().partition("-")
    try:
        calendar = holidays.country_holidays(code, subdiv=region or None, years=years, observed=False)
    except NotImplementedError:
        raise InputError(f"country = {country!r}: no holidays known; use an ISO code such as US, DE or DE-BY") from None
    by_name = defaultdict(list)
    for day in sorted(calendar):
        for name in calendar.get_list(day):
            by_name[name].append(day)
    return list(by_name.values())
