"""The plain forecasts that CASP is compared with. Each takes (weeks, pairs) sales, NaN where unknown, and gives for
every origin its forecast of the week that lies `ahead` of it."""

import numpy as np

from casp.model.arrays import WEEKS_IN_YEAR, Array, carry_forward, delay, zero_gaps

AVERAGE_WEEKS = 13


def last_week(units: Array, ahead: int) -> Array:
    return zero_gaps(carry_forward(units))


def last_year(units: Array, ahead: int) -> Array:
    year_before = delay(units, WEEKS_IN_YEAR - ahead, np.nan)
    return np.where(np.isnan(year_before), last_week(units, ahead), year_before)


def moving_average(units: Array, ahead: int) -> Array:
    sums, counts = np.cumsum(zero_gaps(units), axis=0), np.cumsum(~np.isnan(units), axis=0)
    counts = counts - delay(counts, AVERAGE_WEEKS, 0)
    return last_week(np.maximum(sums - delay(sums, AVERAGE_WEEKS, 0), 0) / np.where(counts > 0, counts, np.nan), ahead)
