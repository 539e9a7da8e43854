"""The ways in which two weeks' sales can resemble each other, each as a covariance across weeks."""

import re
from collections import defaultdict
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from dateutil.easter import easter

from casp.errors import InputError
from casp.model.arrays import Array

DAYS_IN_YEAR = 365.25
# Each pattern's usual share of a series' variance, beside the noise. A fit starts here and is held loosely to it.
TYPICAL = {"noise": 1.0, "stocking_up": 0.4, "short_swings": 0.45, "drift": 0.7, "trend": 0.3}
SEASONAL = {
    "same_week": 0.3,
    "time_of_year": 0.2,
    "year_end": 3.0,
    "year_end_noise": 0.3,
    "time_of_month": 0.2,
    "fortnight": 0.01,
    "easter": 0.5,
    "holidays": 0.3,
    "fasts": 0.1,
}
_MOVABLE_DAYS = 9  # a feast that moves further than this from year to year follows the moon
_UNCONFIRMED = re.compile(r"\s*\([^)]*\)$")


def _bell(distance: Array, width: float) -> Array:
    return np.exp(-0.5 * (distance / width) ** 2)


def _around_year(days: Any) -> Any:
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
        "fortnight": (-1) ** apart * np.exp(-apart / 30),
        "easter": _around_feasts(dates, [[easter(year) for year in years]]),
    }
    if country:
        feasts = public_holidays(country, years)
        patterns["holidays"] = _around_feasts(dates, feasts)
        patterns["fasts"] = _around_feasts(dates, [days for days in feasts if _is_movable(days)], before=14, width=18)
    return patterns


@lru_cache(maxsize=16)
def calendar_whitener(first_week: date, weeks: int, country: str | None, strength: float) -> Array:
    """(weeks, weeks): (I + K)^(-1/2), for the covariance K that the calendar typically gives, times `strength`."""
    patterns = calendar_patterns(first_week, weeks, country, seasons=True)
    covariance = sum(
        share * patterns[name] for name, share in SEASONAL.items() if name in patterns and name != "time_of_year"
    )
    eigenvalues, vectors = np.linalg.eigh(np.eye(weeks) + strength * covariance)
    whitener: Array = vectors / np.sqrt(eigenvalues) @ vectors.T
    return whitener


def _is_movable(days: list[date]) -> bool:
    return any(abs(_around_year((later - day).days)) > _MOVABLE_DAYS for day, later in pairwise(days))


def _around_feasts(dates: np.ndarray, feasts: list[list[date]], before: float = 2, width: float = 8) -> Array:
    """Weeks are alike when they lie at the same distance from the same feast, wherever it fell that year."""
    covariance = np.zeros((len(dates), len(dates)))
    for days in feasts:
        distances = np.subtract.outer(dates, np.array(days, dtype="M8[D]")).astype(float)
        distance = distances[np.arange(len(dates)), np.abs(distances).argmin(axis=1)]
        # Wide enough for weeks dated by their first day or by their last.
        near = _bell(distance + before, width)
        covariance += np.outer(near, near) * _bell(np.subtract.outer(distance, distance), 3)
    return covariance


def public_holidays(country: str, years: range) -> list[list[date]]:
    """The dates of each holiday of a country ("DE") or a part of one ("DE-BY")."""
    import holidays  # slow to import, and most runs name no country

    code, _, region = country.strip().partition("-")
    unknown = InputError(f"country = {country!r}: no holidays known; use an ISO code such as US, DE or DE-BY")
    try:
        whole = holidays.country_holidays(code.upper())
    except NotImplementedError:
        raise unknown from None
    parts = {name.casefold(): name for name in (*whole.subdivisions, *whole.subdivisions_aliases)}
    if region and region.casefold() not in parts:
        raise InputError(
            f"country = {country!r}: the parts of {code} are {', '.join(whole.subdivisions) or 'not known'}"
        )
    calendar = holidays.country_holidays(
        code.upper(), subdiv=parts.get(region.casefold()), years=years, observed=False, language="en_US"
    )
    by_name: dict[str, list[date]] = defaultdict(list)
    for day in sorted(calendar):
        # An unconfirmed date has "(estimated)" after its name. A feast of several days counts by its first.
        for days in (by_name[_UNCONFIRMED.sub("", name)] for name in calendar.get_list(day)):
            if not days or (day - days[-1]).days > _MOVABLE_DAYS:
                days.append(day)
    if not by_name:
        raise unknown
    return list(by_name.values())
