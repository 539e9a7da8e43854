"""The side information: past one-week errors, each divided by its own spread, and the records of their size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import TINY, Array, Mask, discounted, ratio
from casp.model.baseline.eta import Baseline, Expected
from casp.model.hierarchy import Sums
from casp.model.tuning import UncertaintyTuning
from casp.options import Options

LARGEST_ERROR = 5.0
_RECENT_RETENTION = 0.8


def expected_miss(mean: Array, variance: Array) -> Array:
    """About the mean absolute error: a normal's, but never over twice the mean, as for a very slow seller."""
    normal = 2 / np.pi * variance
    miss: Array = np.sqrt(normal / np.sqrt((normal / (mean**2 * 4 + TINY * normal + 1e-300)) ** 2 + 1))
    return miss


def summed_variance(sums: Sums, expected: Expected, included: Mask) -> Array:
    """(origins, sums): the baseline's own variance, in which all of a product's stores share one error."""
    shared = np.sqrt(expected.shared_variance) * expected.mean * included
    return sums.sum_variances(expected.variance * included - shared**2) + sums.sum(shared) ** 2


def _unskewed(errors: Array, variation: Array) -> Array:
    """Standardised errors z as log(1 + c z) / c + c / 2: much like log errors, but finite for a week of no sales."""
    bend = variation / (variation**2 * 2 + 1)
    unskewed: Array = np.log(np.maximum(bend * errors + 1, 0.1)) / bend + bend / 2
    return unskewed


def _after(first: float, weeks: Array) -> Array:
    """With a row for the first week, which nothing forecast."""
    return np.concatenate([np.full((1, weeks.shape[1]), first), weeks])


@dataclass(frozen=True)
class PastErrors:
    """(weeks, ...) arrays. A record is the running size of errors beside what the baseline expected, drawn toward 1."""

    standard: Array  # (weeks, pairs); NaN where there is none
    record: Array  # (weeks, pairs)
    upper_record: Array  # (weeks, pairs): of the errors above the forecast, squared
    product_record: Array  # (weeks, products)
    recent_record: Array  # (weeks, products), of the last few weeks
    summed: Array  # (weeks, sums): errors in units of sales
    summed_record: Array
    recent_summed_record: Array
    regular: Array  # (weeks, pairs): sales without the drivers' lift
    summed_regular: Array

    @classmethod
    def of(cls, baseline: Baseline, sums: Sums, tuning: UncertaintyTuning) -> Self:
        def running(sizes: Array, weights: Mask, retention: float = tuning.record_retention) -> Array:
            """`sizes` are 0 where `weights` are."""
            prior = tuning.record_prior * (1 if retention >= tuning.record_retention else 0.25)
            return _after(1, (discounted(sizes, retention) + prior) / (discounted(weights, retention) + prior))

        past, demand, cleaned = baseline.past, baseline.divided.demand, baseline.divided.cleaned
        products, deviation = baseline.divided.block.by_product, np.sqrt(past.variance)
        errors = cleaned.units[1:] - past.mean
        errors[(~demand.opened | demand.steady)[:-1]] = np.nan
        known, standard = ~np.isnan(errors), _unskewed(errors / deviation, deviation / past.mean)
        errors[~known] = 0
        sizes = np.minimum(np.abs(errors) / expected_miss(past.mean, past.variance), 2 * LARGEST_ERROR)
        stores = products.sum(known)
        weekly, weeks = ratio(products.sum(sizes), stores), stores > 0
        record = running(sizes, known)
        summed, counted = sums.sum(errors), sums.sum(known) > 0
        miss = expected_miss(sums.sum(past.mean * known), summed_variance(sums, past, known))
        summed_sizes = np.minimum(np.abs(summed) / np.where(counted, miss, 1), 2 * LARGEST_ERROR)
        regular = cleaned.units / cleaned.factor
        return cls(
            _after(np.nan, np.clip(standard / record[:-1], -LARGEST_ERROR, LARGEST_ERROR)),
            record,
            np.sqrt(running(np.minimum(sizes, 6) ** 2 * (errors > 0) * (4 / np.pi), known, 0.985)),
            running(weekly, weeks),
            running(weekly, weeks, _RECENT_RETENTION),
            _after(np.nan, np.where(counted, summed, np.nan)),
            running(summed_sizes, counted),
            running(summed_sizes, counted, _RECENT_RETENTION),
            regular,
            sums.sum_reported(regular),
        )

    def side(self, origin: int, options: Options) -> Array:
        """The latest `window` errors known at an origin, leaving out the last `lag`."""
        stop = max(origin + 1 - options.lag, min(origin + 1, 3))
        start = max(stop - options.window, 1)
        if stop <= start:
            return self.standard[:0]
        # One scale a store for the whole window: a changing one would bend its loadings, and so invent spikes.
        scales = self.record[start - 1 : stop - 1]
        side: Array = self.standard[start:stop] * scales / scales.mean(axis=0)
        return side
