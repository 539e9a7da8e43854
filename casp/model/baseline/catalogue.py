"""What a product can borrow from the others: their seasons, their response to drivers, and how much they move."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from casp.model.arrays import Array, ratio, sample
from casp.model.baseline import drivers as driver_model
from casp.model.baseline.drivers import Effects

TYPICAL_MOVE = 0.15
NEIGHBOURHOOD = 20  # weeks on each side that give a week's usual level; a year less this is beyond any horizon
LARGEST_SEASON = 2.0
WEEKS_TO_LEARN_FROM = 156
RIDGE = 100.0


@dataclass(frozen=True)
class Catalogue:
    """`season` and `volatility` are by week, and use only sales from before any forecast that reads them."""

    season: Array  # in logs
    volatility: Array  # the variance of a product's weekly move

    logs: Array  # (weeks, products): log sales per store, or NaN
    drivers: Array  # (drivers, weeks, products): means over stores
    _effects: dict[int, Effects] = field(default_factory=dict)

    @classmethod
    def learn(cls, mean_sales: Array, drivers: Array) -> Self:
        """`mean_sales` is (weeks, products): sales per store, NaN for a week without rows."""
        seen = mean_sales > 0
        logs = np.log(np.where(seen, mean_sales, 1.0))
        pairs = seen[1:] & seen[:-1]
        moves = np.append(0, np.cumsum((np.minimum(np.abs(np.diff(logs, axis=0)), 1) * pairs).sum(axis=1)))
        move = (moves + 4 * TYPICAL_MOVE) / (np.append(0, np.cumsum(pairs.sum(axis=1))) + 4)

        apart = np.subtract.outer(np.arange(len(logs)), np.arange(len(logs)))
        near = 1.0 * (np.abs(apart) <= NEIGHBOURHOOD)
        departure = np.clip(logs - ratio(near @ logs, near @ seen), -LARGEST_SEASON, LARGEST_SEASON) * seen
        # A year is 52.18 weeks, so last year's week lies between two.
        years = np.rint(apart * 7 / 365.25)
        earlier = np.maximum(1 - np.abs(apart - years * 365.25 / 7), 0) * (years >= 1)
        count = earlier @ seen.sum(axis=1)
        season = ratio(earlier @ departure.sum(axis=1), count)
        # Keep of it only what stands out from the products' own noise.
        noise = ratio(earlier @ (move**2 * seen.sum(axis=1)), count**2)
        season *= season**2 / (season**2 + 2 * noise + 0.03**2)
        season *= count > 1.5 * earlier.sum(axis=1)  # a lone product has nobody to borrow from
        return cls(season, move**2, np.where(seen, logs, np.nan), drivers)

    def effects(self, week: int) -> Effects:
        """What drivers did to the typical product up to a week."""
        if week not in self._effects:
            weeks = slice(max(week + 1 - WEEKS_TO_LEARN_FROM, 0), week + 1)
            products = sample(~np.isnan(self.logs[weeks]).all(axis=0), driver_model.STORES_TO_LEARN_FROM)
            logs = self.logs[weeks, products]
            drivers = driver_model.read_drivers(self.drivers[:, weeks, products], len(logs))
            self._effects[week] = {}
            if drivers and len(products) > 1:
                names, regressors = driver_model.features(drivers)
                importance, nothing = np.ones(len(products)), np.zeros(len(names))
                found = driver_model.learn_effects(
                    regressors, np.nan_to_num(logs), ~np.isnan(logs), importance, nothing, RIDGE
                )
                self._effects[week] = dict(zip(names, found.tolist(), strict=True))
        return self._effects[week]
