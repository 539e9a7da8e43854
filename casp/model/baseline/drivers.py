"""Prices and promotions: their regular values, and the lift in log sales when they depart from them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from casp.model.arrays import Array, Mask, carry_forward, delay, discounted, ratio, sample

REGULAR_WEEKS = 8
LEVEL_RETENTION = 0.8
STORES_TO_LEARN_FROM = 200
STORE_EVIDENCE = 10  # stores' departures from each other are correlated, so many count for no more than this
LIFT_WEIGHT = 0.5  # promotion weeks sell more, so their errors cost more
TYPICAL_DISCOUNT = 0.15
LARGEST_DEPARTURE = 7.0
DRIVERS_TO_COMBINE = 5
TYPICAL_DOSE = 0.4  # of the largest seen
# How large these effects are expected to be, beside that of the driver itself.
LAST_WEEK, DEPTH, COMBINED = 0.6, 0.2, 0.3
ALWAYS_IN_RANGE = 2.5
MARGIN = 0.15  # how far past the range seen so far an effect is extended


def _second_highest(values: Array) -> Array:
    """Over the last `REGULAR_WEEKS`: one odd week does not set the regular value."""
    highest, second = values.copy(), np.minimum(values, delay(values, 1))
    for back in range(1, min(REGULAR_WEEKS, len(values))):
        np.maximum(second[back:], np.minimum(highest[back:], values[:-back]), out=second[back:])
        np.maximum(highest[back:], values[:-back], out=highest[back:])
    return second


Effects = dict[tuple[str, ...], float]  # coefficients by the name of their feature


@dataclass(frozen=True)
class Driver:
    """One driver without gaps, on a scale of about 1 that is alike for all products."""

    name: str
    value: Array
    regular: Array
    is_amount: bool  # a price or a count of open days, taken in logs; otherwise a flag or a dose
    centre: Array | float = 0.0

    @classmethod
    def dose(cls, name: str, value: Array, *, signed: bool) -> Self:
        # No promotion is regular; a signed driver, such as a temperature, stays where it was.
        regular = np.nan_to_num(carry_forward(value)) if signed else np.zeros_like(value)
        return cls(f"dose {name}", np.where(np.isnan(value), regular, value), regular, False)

    @classmethod
    def amount(cls, name: str, logs: Array, learnt: int) -> Self:
        gaps = np.isnan(logs)
        first = np.nan_to_num(logs[gaps.argmin(axis=0), np.arange(logs.shape[1])])
        filled = np.nan_to_num(carry_forward(logs - first)) / TYPICAL_DISCOUNT
        regular = _second_highest(filled)
        filled = np.where(gaps, regular, filled)
        centre = ratio((filled[:learnt] * ~gaps[:learnt]).sum(axis=0), (~gaps[:learnt]).sum(axis=0))
        return cls(f"amount {name}", filled, regular, True, centre)

    def departure(self, value: Array, regular: Array) -> Array:
        return np.clip(value - regular, -LARGEST_DEPARTURE, LARGEST_DEPARTURE) if self.is_amount else value


def read_drivers(raw: Array, learnt: int) -> list[Driver]:
    """From (drivers, weeks, stores). An amount that is often 0, which has no log, gets a second driver for that."""
    drivers = []
    for index, values in enumerate(raw):
        seen, name = values[:learnt][~np.isnan(values[:learnt])], str(index)
        if not len(seen):
            continue
        if (seen > 0).mean() < 0.98:
            drivers.append(Driver.dose(name, values / TYPICAL_DOSE / (np.abs(seen).max() or 1), signed=seen.min() < 0))
            continue
        drivers.append(Driver.amount(name, np.log(np.where(values > 0, values, np.nan)), learnt))
        if (seen <= 0).sum() >= 3:
            drivers.append(Driver.dose(f"{name} at zero", 30.0 * (values <= 0), signed=False))
    return drivers


def features(drivers: list[Driver], unplanned_for: int = 0) -> tuple[list[tuple[str, ...]], Array]:
    """The regressors' names, and their values as (features, weeks, stores).

    With `unplanned_for` = h, each week's are what a forecast made h weeks earlier would assume with no plan.
    """
    columns: dict[tuple[str, ...], Array] = {}
    departures = {}
    for driver in drivers:
        regular = delay(driver.regular, unplanned_for)
        value = regular if unplanned_for else driver.value
        departure = departures[driver.name] = driver.departure(value, regular)
        before = driver.departure(driver.value, driver.regular) if unplanned_for == 1 else departure
        columns[driver.name, "level"] = value - driver.centre
        columns[driver.name, "last week"] = (delay(before, 1) if unplanned_for <= 1 else departure) * LAST_WEEK
        if driver.is_amount:
            columns[driver.name, "departure"] = departure
            columns[driver.name, "depth"] = departure**2 * DEPTH
    for one, other in combinations(list(departures)[:DRIVERS_TO_COMBINE], 2):
        columns[one, other] = departures[one] * departures[other] * COMBINED
    return list(columns), np.array(list(columns.values()))


def within_seen(values: Array, seen: Array) -> Array:
    """Features held near the range they were learnt on: a mistyped price must not order a year's stock."""
    low, high = seen.min(axis=(1, 2), keepdims=True), seen.max(axis=(1, 2), keepdims=True)
    margin = MARGIN * (high - low)
    low, high = np.minimum(low - margin, -ALWAYS_IN_RANGE), np.maximum(high + margin, ALWAYS_IN_RANGE)
    return np.clip(values, low, high, out=values)


def learn_effects(
    regressors: Array, logs: Array, observed: Mask, importance: Array, typical: Array, ridge: float
) -> Array:
    """Pooled coefficients, by regressing surprises in log sales on surprises in the regressors.

    What all stores did in a week is one piece of evidence, however many they are, so the weekly means and the
    stores' departures from them are each weighed by their own noise.
    """
    stores = sample(observed.any(axis=0), STORES_TO_LEARN_FROM)
    weeks, count = len(logs), len(regressors)
    observed = observed[:, stores]
    table = np.concatenate([regressors[:, :weeks, stores], logs[None, :, stores]]) * observed
    support = discounted(observed, LEVEL_RETENTION, 1)
    usable = observed & (support > 0.5)
    for values in table:
        values -= ratio(discounted(values, LEVEL_RETENTION, 1), support)
    effects = typical
    for _ in range(2):
        lift = np.tensordot(effects, table[:count], 1)
        weights = usable * importance[stores] * np.exp(LIFT_WEIGHT * np.clip(lift, -2, 2))
        by_week = weights.sum(axis=1)
        means = ratio(np.einsum("fws,ws->fw", table, weights), by_week)
        within = ((table - means[:, :, None]) * np.sqrt(weights)).reshape(count + 1, -1)
        means *= np.sqrt(ratio(by_week, by_week.mean()))
        parts = [
            (within @ within.T, max(usable.sum(), 1), 1 / min(len(stores), STORE_EVIDENCE)),
            (means @ means.T, weeks, 1.0),
        ]
        for _ in range(3):
            residual = np.append(-effects, 1)
            weighed = [part * (trust / (residual @ part @ residual / size + 1e-6)) for part, size, trust in parts]
            gram = np.add(*weighed)
            effects = np.linalg.solve(
                gram[:count, :count] + ridge * np.eye(count), gram[:count, count] + ridge * typical
            )
    return effects
