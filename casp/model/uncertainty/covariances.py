"""Each product's spiked covariance of stores, from the side information.

A product with many selling stores gets K and its spikes as the paper has them. A thin one cannot show its
eigenvectors, and borrows the one that all products have: its stores moving together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Groups, Index, Mask, ratio, zero_gaps
from casp.model.baseline.eta import Baseline
from casp.model.hierarchy import Sums
from casp.model.tuning import UncertaintyTuning
from casp.model.uncertainty.side import PastErrors
from casp.options import Options
from casp.paper.spikes import Spikes

_CORRELATION_PRIOR = 8.0  # weeks' worth of belief in the baseline's own correlation
_LARGEST_CORRELATION = 0.98

Estimator = Callable[[Array, int | None], Spikes]


@dataclass(frozen=True)
class Covariances:
    """Product p's covariance is `noise[p] I + V diag((eigenvalues[p] - noise[p]) / zeta[p]^2) V'`, on its rows of V."""

    by_product: Groups
    active: Mask  # (pairs,): has had a sale
    noise: Array  # (products,)
    eigenvalues: Array  # (products, k), padded with the noise
    zeta: Array  # (products, k)
    vectors: Array  # (pairs, k), padded with 0
    own: dict[int, Spikes]  # of the products that are not thin, on their active pairs
    weeks: int  # of side information
    are_independent: bool  # because the options say so

    @classmethod
    def fit(
        cls,
        side: Array,
        by_product: Groups,
        active: Mask,
        is_rich: Mask,
        expected: Array,
        estimator: Estimator,
        k: int | None,
    ) -> Self:
        """`side` is (weeks, pairs). `expected` is each product's correlation between stores by the baseline."""
        own = {}
        for product in np.flatnonzero(is_rich).tolist():
            members = by_product.members(product)
            own[product] = estimator(side[:, members][:, active[members]], k)

        values, stores, reporting = zero_gaps(side), by_product.sum(active), by_product.sum(~np.isnan(side))
        squares = by_product.sum(values**2)
        covariance = ratio(by_product.sum(values) ** 2 - squares, reporting * (reporting - 1)) * (reporting > 1)
        variance = ratio(squares, reporting) * (reporting > 1)
        prior = _CORRELATION_PRIOR
        correlation = (covariance.sum(axis=0) + prior * expected) / (variance.sum(axis=0) + prior)
        correlation = np.clip(correlation, 0, _LARGEST_CORRELATION) * (stores > 1) * (k != 0)

        width = max([1, *(len(spikes.eigenvalues) for spikes in own.values())])
        noise, vectors = 1 - correlation, np.zeros((len(active), width))
        eigenvalues, zeta = np.repeat(noise[:, None], width, axis=1), np.ones((len(stores), width))
        eigenvalues[:, 0] += stores * correlation
        vectors[:, 0] = active * by_product.spread(~is_rich / np.sqrt(np.maximum(stores, 1)))
        for product, spikes in own.items():
            count, members = len(spikes.eigenvalues), by_product.members(product)
            noise[product] = eigenvalues[product] = spikes.noise
            eigenvalues[product, :count], zeta[product, :count] = spikes.eigenvalues, spikes.zeta
            vectors[members][active[members], :count] = spikes.vectors
        return cls(by_product, active, noise, eigenvalues, zeta, vectors, own, len(side), k == 0)

    def pairs(self, product: int) -> Index:
        members = self.by_product.members(product)
        return np.flatnonzero(self.active[members]) + int(members.start)

    def spikes(self, product: int) -> Spikes:
        if product in self.own:
            return self.own[product]
        k = int(self.eigenvalues[product, 0] > self.noise[product])
        vectors, noise = self.vectors[self.pairs(product), :k], float(self.noise[product])
        return Spikes(k, self.eigenvalues[product, :k], noise, np.ones(k), vectors, corrected=False)

    def summed_variance(self, sums: Sums, deviations: Array) -> Array:
        """(origins, sums): diag(A D R D A') for each row D of (origins, pairs) deviations, R being the correlation."""
        strengths = (self.eigenvalues - self.noise[:, None]) / self.zeta**2
        noise = self.by_product.spread(self.noise)
        weights = deviations / np.sqrt(noise + np.vecdot(self.vectors**2, strengths[self.by_product.of]))
        strengths = strengths[sums.by_product.of]
        along = [np.vecdot(sums.project(row, self.vectors) ** 2, strengths) for row in weights]
        return np.maximum(sums.sum_variances(noise * weights**2) + np.reshape(along, (len(weights), len(strengths))), 0)


def covariances_at(
    baseline: Baseline,
    errors: PastErrors,
    origin: int,
    estimator: Estimator,
    options: Options,
    tuning: UncertaintyTuning,
) -> Covariances:
    products, demand = baseline.divided.block.by_product, baseline.divided.demand
    active, k = demand.opened[origin], 0 if "covariance" in options.without else options.k
    regular = baseline.expected(np.array([origin]), 1, known_drivers=False)
    selling = products.sum(active & (regular.mean[0] >= demand.grain[origin]))
    is_rich = (selling >= tuning.own_spikes) | (products.sum(active) > 1) & bool(k)
    correlation = products.mean((regular.shared_variance * regular.mean**2 / regular.variance)[0], active)
    return Covariances.fit(errors.side(origin, options), products, active, is_rich, correlation, estimator, k)
