"""How errors grow and last over the coming weeks, from the baseline's past errors up to a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Groups, ratio, zero_gaps
from casp.model.baseline.eta import Baseline
from casp.model.hierarchy import Sums
from casp.model.uncertainty.joint import PERSISTENCES, week_correlation
from casp.model.uncertainty.side import LARGEST_ERROR, summed_variance

SUM_WEEKS, FAR_WEEK = 4, 8
_ORIGINS, _STRIDE = 32, 3
_PRIOR_ORIGINS = 12.0  # the weight of the catalogue beside a product's own origins
_SERIES_TO_COUNT = 4  # a product's series err together, so many count for no more than this
_SUM_VARIANCES = np.array([week_correlation(value, SUM_WEEKS).mean() * SUM_WEEKS for value in PERSISTENCES])


@dataclass(frozen=True)
class Horizons:
    """(2, products) arrays: first for a product's stores, then for its sums."""

    sum_variance: Array  # that of the sum of `SUM_WEEKS` standardised errors, over what it would be if independent
    growth: Array  # the log size of standardised errors `FAR_WEEK` ahead, over that in the first weeks
    evidence: Array

    @classmethod
    def of(cls, baseline: Baseline, sums: Sums) -> Self:
        divided = baseline.divided
        origins = np.arange(divided.learnt - 1 - FAR_WEEK, 2, -_STRIDE)[:_ORIGINS]
        stores, above = [], []
        for ahead in (*range(1, SUM_WEEKS + 1), FAR_WEEK):
            expected = baseline.expected(origins, ahead)
            errors = divided.cleaned.units[origins + ahead] - expected.mean
            known = ~np.isnan(errors) & divided.demand.opened[origins] & ~divided.demand.steady[origins]
            stores.append(np.where(known, errors / np.sqrt(expected.variance), np.nan))
            deviation = np.sqrt(summed_variance(sums, expected, known))
            above.append(sums.sum(np.where(known, errors, 0)) / np.where(deviation > 0, deviation, np.nan))
        found = _measure(np.array(stores), divided.block.by_product), _measure(np.array(above), sums.by_product)
        return cls(*np.stack(found, axis=1))

    def pooled(self) -> Self:
        """As one product."""
        means = (
            ratio(np.vecdot(values, self.evidence) + typical, self.evidence.sum(axis=1) + 1)
            for values, typical in ((self.sum_variance, 1.5), (self.growth, 0))
        )
        sum_variance, growth = (mean[:, None] for mean in means)
        return type(self)(sum_variance, growth, np.ones((2, 1)))

    def toward(self, catalogue: Self) -> Self:
        trust = self.evidence / (self.evidence + _PRIOR_ORIGINS)
        pairs = (self.sum_variance, catalogue.sum_variance), (self.growth, catalogue.growth)
        sum_variance, growth = (usual + trust * (own - usual) for own, usual in pairs)
        return type(self)(sum_variance, growth, self.evidence)

    @property
    def persistence(self) -> Array:
        persistence: Array = np.interp(self.sum_variance, _SUM_VARIANCES, PERSISTENCES)
        return persistence


def _measure(errors: Array, by_product: Groups) -> Array:
    """(3, products) from standardised (weeks ahead, origins, series) errors."""
    whole = ~np.any(np.isnan(errors), axis=0)
    errors = np.clip(zero_gaps(errors), -LARGEST_ERROR, LARGEST_ERROR) * whole

    def total(values: Array) -> Array:
        return by_product.sum(values.sum(axis=0))

    weekly = errors[:SUM_WEEKS]
    growth = np.log((total(np.abs(errors[-1])) + 1) / (total(np.abs(weekly[:2]).mean(axis=0)) + 1))
    evidence = np.minimum(by_product.sum(whole), _SERIES_TO_COUNT).sum(axis=0)
    return np.array([(total(weekly.sum(axis=0) ** 2) + 1) / (total((weekly**2).sum(axis=0)) + 1), growth, evidence])
