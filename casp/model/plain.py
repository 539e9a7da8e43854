"""Forecasts by a plain baseline, with normal errors as large as its past ones. They need no fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from casp.lazy import lazy
from casp.model.arrays import Array, Mask, decay, delay, ratio, zero_gaps
from casp.model.demand.block import Block
from casp.model.demand.reading import Demand
from casp.model.demand.status import Status
from casp.model.forecasting import Forecast
from casp.model.hierarchy import Sums
from casp.model.uncertainty.joint import JointDemand
from casp.model.uncertainty.marginals import SCORES

_ERROR_RETENTION = 0.98
_FIRST_VARIATION = 0.4  # the deviation over the mean that is assumed until there are errors, with the weight of one


@dataclass(frozen=True)
class PlainModel:
    baseline: Callable[[Array, int], Array]
    block: Block
    demand: Demand
    sums: Sums
    weeks: int

    @lazy
    def _by_week(self) -> list[tuple[Array, Array]]:
        """For each coming week: (origins, pairs) forecasts, and (weeks, series) errors by the week forecast."""
        demand, found = self.demand, []
        is_off = demand.weeks_off(self.block.by_product, slice(None)) > 0
        units = np.where(is_off, 0, demand.units)
        for ahead in range(1, self.weeks + 1):
            forecasts = self.baseline(units, ahead)
            errors = units - delay(np.where(demand.opened, forecasts, np.nan), ahead, np.nan)
            found.append((forecasts, np.hstack([errors, self.sums.sum_reported(errors)])))
        return found

    def forecast(self, origin: int, status: Status, reported: Mask | None) -> Forecast:
        weights, products = decay(np.array([origin]), len(self.block.units), _ERROR_RETENTION)[0], self.block.by_product
        means = np.array([forecasts[origin] for forecasts, _ in self._by_week]) * status.allowed
        errors = np.array([zero_gaps(errors) for _, errors in self._by_week])
        squares, counts = weights @ errors**2, np.array([weights @ ~np.isnan(errors) for _, errors in self._by_week])
        step = self.demand.step[origin]
        step = np.append(products.spread(step), self.sums.by_product.spread(step) * (self.sums.levels >= 0))
        persistence = np.zeros(len(step))
        if self.weeks > 1:  # between the errors of two weeks that were forecast together
            persistence = ratio(weights @ (delay(errors[0], 1, 0) * errors[1]), np.sqrt(squares[0] * squares[1]))

        def joint(included: Mask) -> JointDemand:
            mean, is_open = (np.hstack([v, self.sums.sum(v * included)]) for v in (means, status.allowed))
            deviation = np.sqrt((squares + (_FIRST_VARIATION * mean) ** 2 * (counts < 4)) / (counts + (counts < 4))) * (
                is_open > 0
            )
            return JointDemand(mean.T[:, :, None] + deviation.T[:, :, None] * SCORES, mean.T, step, persistence)

        demand = joint(status.allowed)
        return Forecast(demand, demand if reported is None else joint(reported), {"base": means.T})
