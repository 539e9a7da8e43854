"""Best linear forecasts of a series whose covariance across weeks is a weighted sum of patterns.

With that covariance factorised as L L', a series is x = L e for uncorrelated innovations e. The forecast of week t
from week o is then the sum of L[t, j] e[j] over j <= o, and its variance the sum of L[t, j]^2 over o < j <= t. So one
factor gives every forecast from every origin, and past errors are true forecast errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from casp.model.arrays import WEEKS_IN_YEAR, Array, Index
from casp.model.tuning import SeriesTuning

UNKNOWN_LEVEL = 100.0  # the variance of the series' own level, beside patterns whose variances are near 1
NO_DATA = 1e7
_LARGEST_RECURRING = np.log(10.0)
_HALF_A_YEAR = 26
_SHIFT_RETENTION = 0.5
_WEEKS_TO_RETURN = 6  # within which a surprise the other way is the end of the first
_STILL_ODD = 0.1  # the share of a second surprise in a row that may pass like a first
_MEDIAN_ABSOLUTE_NORMAL = 0.6745
_ROBUST_SCALE_PRIOR = 10  # weeks' worth of belief in the given scale


def cholesky(covariance: Array) -> Array:
    root, failed = lapack.dpotrf(covariance.T, lower=1)
    if failed:
        raise np.linalg.LinAlgError("the covariance across weeks is not positive definite")
    return np.asarray(root)


@dataclass(frozen=True)
class Kriged:
    """Row h - 1 of a (weeks ahead, origins) array is about the week that lies h after each origin."""

    forecast: Array
    variance: Array  # without the week's own `noise`
    weights: Array | None  # (weeks,): the inverse covariance times the series, if asked for


def krige(
    series: Array,
    covariance: Array,
    noise: Array,
    scale: float,
    same_week: Array | None,
    ahead: int,
    learnt: int,
    tuning: SeriesTuning,
    *,
    explain: bool = False,
) -> Kriged:
    """Forecast a (weeks,) series of covariance `scale * (covariance + diag(noise))`; `covariance` is overwritten.

    The covariance includes `UNKNOWN_LEVEL`, and the noise is `NO_DATA` for the weeks without a value.
    """
    covariance.flat[:: len(series) + 1] += noise
    calm = root = cholesky(covariance)
    innovations = blas.dtrsv(root, series, lower=1)
    deviation = root.diagonal()
    judged = np.abs(innovations[1:learnt][deviation[1:learnt] ** 2 < NO_DATA / 2])
    if len(judged):
        robust = (np.partition(judged, len(judged) // 2)[len(judged) // 2] / _MEDIAN_ABSOLUTE_NORMAL) ** 2
        scale = (len(judged) * robust + _ROBUST_SCALE_PRIOR * scale) / (len(judged) + _ROBUST_SCALE_PRIOR)
    excess = (innovations**2 / scale - tuning.surprise**2) * deviation**2
    if len(surprises := np.flatnonzero(excess[1:] > 0) + 1):
        room = _room_for_surprises(root, deviation * innovations, excess, surprises, same_week, tuning)
        root = cholesky(covariance + room)
        innovations = blas.dtrsv(root, series, lower=1)
    # Forecasts leave out the band of L next to its diagonal. The variance knows nothing of surprises, so that a
    # week's cannot depend on that week's sales.
    weeks = len(series)
    forecast, variance, left = np.zeros((ahead, weeks)), np.zeros((ahead, weeks)), series.copy()
    spread = deviation**2 - noise
    for lag in range(min(ahead, weeks - 1)):
        left[lag:] -= root.diagonal(-lag) * innovations[: weeks - lag]
        if lag:
            spread[lag:] += calm.diagonal(-lag) ** 2
        forecast[lag, : weeks - lag - 1], variance[lag, : weeks - lag - 1] = left[lag + 1 :], spread[lag + 1 :]
    return Kriged(forecast, scale * variance, blas.dtrsv(root, innovations, lower=1, trans=1) if explain else None)


def _room_for_surprises(
    root: Array, errors: Array, excess: Array, surprises: Index, same_week: Array | None, tuning: SeriesTuning
) -> Array:
    """Extra covariance, so that one odd week does not move the level, while a second in a row does.

    It touches only the surprising week and later ones, so it changes no forecast made before that week.
    """
    weeks = len(errors)
    echoes, shifts = np.zeros((len(surprises), weeks)), np.zeros(weeks)
    for number, week in enumerate(surprises.tolist()):
        echo, size = echoes[number, week:], excess[week]
        is_second = week > 1 and excess[week - 1] > 0 and errors[week] * errors[week - 1] > 0
        earlier = surprises[(surprises < week) & (surprises >= week - _WEEKS_TO_RETURN)]
        is_return = len(earlier) and earlier[-1] < week - 1 and errors[earlier[-1]] * errors[week] < 0
        if is_second or is_return or shifts[week] > _STILL_ODD * size:
            # The level is then free for some weeks, so that a fall back is followed as soon as the rise was.
            shifts[week:] += size * _SHIFT_RETENTION ** np.arange(weeks - week)
            size *= _STILL_ODD
        if abs(errors[week]) >= _LARGEST_RECURRING:
            echo[0] = np.sqrt(size)
            continue
        # It echoes into the next weeks as much as an ordinary week does.
        persistence = min(max(root[week, week - 1] / root[week - 1, week - 1], 0), 0.8)
        echo[:] = persistence ** np.arange(weeks - week)
        if same_week is not None and week + _HALF_A_YEAR < weeks:
            # Next year expects it again unless last year saw nothing of the kind.
            year_before = slice(max(week - WEEKS_IN_YEAR - 1, 0), max(week - WEEKS_IN_YEAR + 2, 0))
            seen = root.diagonal()[year_before] ** 2 < NO_DATA / 2
            again = (errors[year_before][seen] / errors[week]).max(initial=0) if seen.any() else tuning.recurring
            expected = root[week + _HALF_A_YEAR :, week] / root[week, week]
            expected = (expected - np.median(expected)) * (not seen.any() or again > tuning.recurring)
            echo[_HALF_A_YEAR:] += np.maximum(min(again, 1) * same_week[week, week + _HALF_A_YEAR :], expected)
        echo *= np.sqrt(size)
    room: Array = echoes.T @ echoes
    if shifts.any():
        room += np.minimum.outer(*2 * [np.cumsum(shifts)])
    room[surprises, surprises] += 0.03 * excess[surprises]
    return room
