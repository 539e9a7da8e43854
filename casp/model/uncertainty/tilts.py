"""Boosted trees that move the median and the 0.95 quantile, where the calibration's few features cannot.

One model serves stores and sums. A sum's features are the means of its stores', weighted by their regular sales.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import TINY, Array, Index
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.features import Features
from casp.model.baseline.trees import ROWS_FOR_TREES, Trees, dataset, grow, predict, rounded
from casp.model.tuning import TiltTuning
from casp.model.uncertainty.calibration import Calibration, Past
from casp.model.uncertainty.moments import Eta
from casp.model.uncertainty.shapes import TILTED
from casp.threads import side_by_side

# By tilted quantile, in standard deviations: the density of errors there, and the width of the loss's rounded tip.
_DENSITIES, _WIDTHS = (0.4, 0.1), (0.3, 0.6)
_LARGEST_WEIGHT = 100  # times the mean

Table = NDArray[np.float32]


def _tables(eta: Eta, features: Features) -> tuple[Table, Table]:
    """(features, origins, pairs) and (features, origins, sums). The price is the last."""
    demand, origins, sums = eta.baseline.divided.demand, eta.expected.origins, eta.sums
    records = [values for name, values in eta.context.items() if name.endswith("record")]
    columns = [*records, *features.recent.values(), *features.linear.values(), *features.context.values()]
    on_sale = demand.opened[origins] & (demand.weeks_off(eta.baseline.divided.block.by_product, origins) == 0)
    regular = eta.expected.mean / to_factor(eta.expected.lift) * on_sale
    total = sums.sum(regular)
    total += total == 0
    of_stores, of_sums = (np.zeros((1 + len(columns), *shape), np.float32) for shape in (regular.shape, total.shape))
    of_sums[0] = rounded(-np.log(sums.sum_variances(regular**2) / total**2 + TINY))  # as if so many equal stores
    for row, column in enumerate(columns, 1):
        of_stores[row], of_sums[row] = rounded(column), rounded(sums.sum(column * regular) / total)
    return of_stores, of_sums


def _draw(weights: Array, most: int) -> tuple[Index, Array]:
    """About `most` cells, each with a chance in proportion to its weight, and weights for them whose mean is 1."""
    weights = np.minimum(weights, _LARGEST_WEIGHT * weights.sum() / max(np.count_nonzero(weights), 1))
    chance = np.minimum(weights * most / (weights.sum() or 1), 1) if np.count_nonzero(weights) > most else weights > 0
    cells = np.flatnonzero(np.cumsum(weights > 0) * np.sqrt(2) % 1 < chance)
    weights = weights[cells] / chance[cells]
    return cells, weights * len(cells) / (weights.sum() or 1)


@dataclass(frozen=True)
class Tilts:
    trees: tuple[Trees, ...]  # for each of `TILTED`, or none

    def of(self, eta: Eta, features: Features) -> Array:
        """(2, origins, pairs + sums): moves of the quantiles, in standard deviations."""
        shape = len(TILTED), len(eta.mean), sum(eta.sums.matrix.shape)
        if not self.trees:
            return np.zeros(shape)
        table = np.concatenate(_tables(eta, features), axis=2)
        return np.reshape([predict(trees, table.reshape(len(table), -1)) for trees in self.trees], shape)

    @classmethod
    def learn(
        cls,
        calibration: Calibration,
        pasts: Sequence[tuple[Past, Past]],
        forecasts: Sequence[tuple[Eta, Features]],
        tuning: TiltTuning,
    ) -> Self:
        """By the check loss, in units of sales, of the quantiles that the calibration gave its past forecasts."""
        if sum(len(stores.cells) for stores, _ in pasts) < ROWS_FOR_TREES or not tuning.trees:
            return cls(())
        examples, most = [], tuning.rows // len(pasts)
        for both, forecast in zip(pasts, forecasts, strict=True):
            levels = zip(
                (calibration.stores, calibration.sums), both, _tables(*forecast), (most, most // 2), strict=True
            )
            for errors, past, table, count in levels:
                rows, worth = _draw(np.sqrt(past.moments.variance) * tuning.retention**past.age, count)
                examples.append((table.reshape(len(table), -1)[:, past.cells[rows]], errors.misses(past, rows), worth))
        table, misses, weights = (rounded(np.concatenate(parts, axis=-1)) for parts in zip(*examples, strict=True))

        def tilt(which: int) -> Trees:
            def check_loss(moves: Array, _: object) -> tuple[Array, Any]:
                below = np.clip((moves - misses[which]) / _WIDTHS[which] + 0.5, 0, 1)
                return (below - TILTED[which]) * weights / _DENSITIES[which], weights

            settings = {"objective": check_loss, "feature_fraction": 0.3, "lambda_l2": 200}
            return grow(dataset(table, misses[which]), tuning.trees, tuning.leaves, tuning.learning_rate, settings)

        return cls(tuple(side_by_side(tilt, range(len(TILTED)))))
