"""Lumpy and very slow sellers, whose own past sales say more about the shape of demand than pooled errors do.

Where the forecast moves little beside a unit's noise, its past weeks are close to a sample of the coming one:
mostly nothing, say, and now and then one case. Its quantiles are then drawn toward that sample's.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from casp.model.arrays import TINY, Array, Index, ratio
from casp.model.uncertainty.distribution import SCORES, Distribution

WEEKS_OF_RECORD = 104
DOUBT = 20  # weeks' worth of belief in the pooled shape
FLAT = 0.25  # the forecast's variance as a share of the errors', at which the record counts half
MOST = 0.8
LEAST = 0.05
_SAMPLED = np.clip(np.arange(len(SCORES)), *np.searchsorted(SCORES, [-2.01, 1.99]))  # no record reaches further out


@dataclass(frozen=True)
class Record:
    """The past of those units whose forecasts have been flat enough."""

    units: Index
    quantiles: Array  # (units, len(SCORES)), of sales
    weeks: Array
    level: Array  # the mean log centre
    movement: Array  # its variance
    noise: Array  # the variance of log errors

    @classmethod
    def learn(cls, came: Array, centre: Array, offset: Array, lag: int) -> Self:
        """Arrays are (origins, units), offset included; sums over `lag` weeks overlap, and so count for less."""
        came, centre, offset = came[-WEEKS_OF_RECORD:], centre[-WEEKS_OF_RECORD:], offset[-WEEKS_OF_RECORD:]
        seen = came > 0
        count = seen.sum(axis=0)
        logs = np.log(np.where(seen, centre, 1.0))
        level = ratio(logs.sum(axis=0), count)
        movement = ratio((logs**2).sum(axis=0), count) - level**2
        noise = ratio(((np.log(np.where(seen, came, 1.0)) - logs) ** 2).sum(axis=0), count)
        units = np.flatnonzero(_weight(count / lag, movement, noise) > LEAST)
        ordered = np.sort(np.where(seen[:, units], came[:, units] - offset[:, units], np.nan), axis=0)
        rank = np.minimum(ndtr(SCORES[_SAMPLED])[:, None] * count[units], count[units] - 1).astype(int)
        quantiles = np.take_along_axis(ordered, rank, axis=0).T
        return cls(units, quantiles, count[units] / lag, level[units], movement[units], noise[units])

    def blend(self, pooled: Distribution) -> Distribution:
        """Give these units' (origins, units) forecasts shapes of their own. Means stay, so that they add up."""
        away = np.log(pooled.centre[:, self.units] + 1e-300) - self.level
        weight = _weight(self.weeks, self.movement + away**2, self.noise)
        rows, own = np.nonzero((weight > LEAST) & (pooled.spread[:, self.units] > 0))
        cells = rows, self.units[own]
        centre, spread, offset = (values[cells][:, None] for values in (pooled.centre, pooled.spread, pooled.offset))
        amounts = centre * np.exp(spread * pooled.shapes[pooled.group[cells]])
        recorded = (self.quantiles[own] + offset) * amounts / amounts[:, _SAMPLED]
        amounts += weight[rows, own, None] * (recorded - amounts)
        group = pooled.group.copy()
        group[cells] = len(pooled.shapes) + np.arange(len(rows))
        return replace(pooled, group=group, shapes=np.concatenate([pooled.shapes, np.log(amounts / centre) / spread]))


def _weight(weeks: Array, movement: Array, noise: Array) -> Array:
    return MOST * weeks / (weeks + DOUBT) / (1 + (movement / (FLAT * noise + TINY)) ** 2) * (noise > TINY)
