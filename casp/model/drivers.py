"""Prices and promotions: their regular values, and the lift in log sales when they depart from them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from casp.model.arrays import Array, Mask, carry_forward, delay, discounts, ratio, sample

REGULAR_WEEKS = 8
STORES_TO_LEARN_FROM = 200
RIDGE = 100.0
STORE_EVIDENCE = 10  # stores' departures from each other are correlated, so many count for no more than this
LIFT_WEIGHT = 0.5  # promotion weeks sell more, so their errors cost more
MARGIN = 0.15  # how far past the range seen so far an effect is extended


def _second_highest(values: Array) -> Array:
    """Over the last `REGULAR_WEEKS`: one odd week does not set the regular value."""
    highest, second = values.copy(), np.minimum(values, delay(values, 1))
    for back in range(1, min(REGULAR_WEEKS, len(values))):
        np.maximum(second[back:], np.minimum(highest[back:], values[:-back]), out=second[back:])
        np.maximum(highest[back:], values[:-back], out=highest[back:])
    return second


@dataclass(frozen=True)
class Driver:
    """One driver on a scale of about 1, without gaps."""

    value: Array
    regular: Array
    is_amount: bool  # a price or a count of open days, taken in logs; otherwise a flag or a dose
    centre: Array | float = 0.0

    @classmethod
    def read(cls, raw: Array, learnt: int) -> list[Self]:
        """None for a driver that has never varied; two for an amount that is sometimes 0, which has no log."""
        seen = raw[:learnt][~np.isnan(raw[:learnt])]
        if not len(seen) or seen.min() == seen.max():
            return []
        if (seen > 0).mean() < 0.98:
            return [cls._dose(raw / max(seen.std(), 0.3 * np.abs(seen).max()), signed=seen.min() < 0)]
        amount = cls._amount(np.log(np.where(raw > 0, raw, np.nan)), learnt)
        return [amount] if (seen <= 0).sum() < 3 else [amount, cls._dose(30.0 * (raw <= 0), signed=False)]

    @classmethod
    def _dose(cls, value: Array, *, signed: bool) -> Self:
        # No promotion is regular; a signed driver, such as a temperature, stays where it was.
        regular = np.nan_to_num(carry_forward(value)) if signed else np.zeros_like(value)
        return cls(np.where(np.isnan(value), regular, value), regular, False)

    @classmethod
    def _amount(cls, value: Array, learnt: int) -> Self:
        gaps = np.isnan(value)
        first = np.nan_to_num(value[gaps.argmin(axis=0), np.arange(value.shape[1])])
        filled = np.nan_to_num(carry_forward(value - first))
        regular = _second_highest(filled)
        filled = np.where(gaps, regular, filled)
        known = ~gaps[:learnt]
        unit = max(float(np.sqrt(np.mean((filled - regular)[:learnt][known] ** 2))), 0.02)
        centre = ratio((filled[:learnt] * known).sum(axis=0), known.sum(axis=0))
        return cls(filled / unit, regular / unit, True, centre / unit)

    def departure(self, value: Array, regular: Array) -> Array:
        return np.clip(value - regular, -6, 6) if self.is_amount else value


def features(drivers: list[Driver], unplanned_for: int = 0) -> Array:
    """The regressors, (features, weeks, stores).

    With `unplanned_for` = h, each week's are what a forecast made h weeks earlier would assume with no plan.
    """
    columns, departures = [], []
    for driver in drivers:
        regular = delay(driver.regular, unplanned_for)
        value = regular if unplanned_for else driver.value
        departure = driver.departure(value, regular)
        before = driver.departure(driver.value, driver.regular) if unplanned_for == 1 else departure
        columns += [value - driver.centre, delay(before, 1) if unplanned_for <= 1 else departure]
        if driver.is_amount:
            columns += [departure, np.minimum(departure**2, 16) / 3]
        departures.append(departure)
    columns += [one * other / 3 for one, other in combinations(departures[:5], 2)]
    return np.array(columns)


def within_seen(values: Array, seen: Array) -> Array:
    """Features held near the range they were learnt on: a mistyped price must not order a year's stock."""
    low, high = seen.min(axis=(1, 2), keepdims=True), seen.max(axis=(1, 2), keepdims=True)
    return np.clip(values, low - MARGIN * (high - low), high + MARGIN * (high - low), out=values)


def learn_effects(regressors: Array, logs: Array, observed: Mask, importance: Array) -> Array:
    """Pooled coefficients, by regressing surprises in log sales on surprises in the regressors.

    What all stores did in a week is one piece of evidence, however many they are, so the weekly means and the
    stores' departures from them are each weighed by their own noise.
    """
    stores = sample(observed.any(axis=0), STORES_TO_LEARN_FROM)
    weeks, count = len(logs), len(regressors)
    observed = observed[:, stores]
    table = np.concatenate([regressors[:, :weeks, stores], logs[None, :, stores]]) * observed
    past = discounts(weeks, 0.8, 1)
    support = past @ observed
    usable = observed & (support > 0.5)
    table -= ratio(past @ table, support)
    effects = np.zeros(count)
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
            gram = sum(part * (trust / (residual @ part @ residual / size + 1e-6)) for part, size, trust in parts)
            effects = np.linalg.solve(gram[:count, :count] + RIDGE * np.eye(count), gram[:count, count])
    return effects
