"""What a product can borrow from the others: their seasons, and how much their sales move from week to week."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, ratio

TYPICAL_MOVE = 0.15
NEIGHBOURHOOD = 20  # weeks on each side that give a week's usual level; a year less this is beyond any horizon
LARGEST_SEASON = 2.0


@dataclass(frozen=True)
class Catalogue:
    """Both are by week, and use only sales from before any forecast of that week."""

    season: Array  # in logs
    volatility: Array  # the variance of a product's weekly move

    @classmethod
    def learn(cls, mean_sales: Array) -> Self:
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
        return cls(season * season**2 / (season**2 + 2 * noise + 0.03**2), move**2)
