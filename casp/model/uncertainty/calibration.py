"""Calibration: the spread, shape and mean of forecasts, learnt from the errors of past ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from casp.model.arrays import Array, Groups, Index, Mask
from casp.model.tuning import UncertaintyTuning
from casp.model.uncertainty.covariances import Covariances
from casp.model.uncertainty.marginals import interpolation, read_at
from casp.model.uncertainty.moments import Eta
from casp.model.uncertainty.shapes import TILT_WEIGHTS, TILTED, Moments, Shapes
from casp.model.uncertainty.side import expected_miss
from casp.model.uncertainty.spread import Spread

_STORES_TO_COUNT, _SUMS_TO_COUNT = 6, 2  # a product's errors in one week are correlated, so many count as these few
_SIZE_WEIGHT = 0.35  # a power of the forecast
_LEAST_PROMOTION_SKEW = -0.1
_LARGEST_FOR_THE_MEAN = 12.0  # standard deviations, as far as it raises the mean
_LEAST_SKEW, _LARGEST_SKEW = 0.97, 1.3


@dataclass(frozen=True)
class Past:
    """n past forecasts and what came of them."""

    moments: Moments
    features: Array  # (features, n)
    actual: Array
    weights: Array  # they sum to the number of independent errors that these are worth
    cells: Index  # their places in the flat (origins, series)
    age: Index  # in weeks, at the fit

    @classmethod
    def of(
        cls,
        eta: Eta,
        moments: Moments,
        features: Array,
        actual: Array,
        counted: Mask,
        groups: Groups,
        most: int,
        retention: float,
    ) -> Self:
        """`counted` is (origins, series). Large and recent forecasts weigh more."""
        rows = np.flatnonzero(counted)
        age = (eta.baseline.divided.learnt - eta.expected.origins)[rows // counted.shape[1]]
        weights = moments.centre[rows] ** _SIZE_WEIGHT * retention**age
        weights *= np.minimum(groups.sum(counted), most).sum() / (weights.sum() or 1)
        return cls(moments.select(rows), features.take(rows, axis=1), actual.ravel()[rows], weights, rows, age)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        moments = Moments(*np.hstack([list(vars(part.moments).values()) for part in parts]))
        return cls(moments, *(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(cls)[1:]))


@dataclass(frozen=True)
class Errors:
    """The size and shape of the errors of stores, or of sums."""

    spread: Spread
    shapes: Shapes

    @classmethod
    def learn(cls, past: Past, tuning: UncertaintyTuning, *, plain: bool) -> Self:
        moments = past.moments
        sizes = np.abs(past.actual - moments.centre) / expected_miss(moments.centre, moments.variance)
        found = cls(Spread.learn(past.features, sizes, past.weights), Shapes.plain())
        if plain:
            return found
        design = found.spread.design(past.features)
        return replace(
            found, shapes=Shapes.learn(found.scaled(moments, past.features), design, past.actual, past.weights, tuning)
        )

    def scaled(self, moments: Moments, features: Array) -> Moments:
        return replace(moments, variance=moments.variance * self.spread.factor(features) ** 2)

    def knots(self, scaled: Moments, features: Array, tilts: Array | None = None) -> Array:
        """`tilts` are (2, n) moves of the `TILTED` quantiles, in standard deviations."""
        knots = self.shapes.knots(scaled, self.spread.design(features))
        if tilts is None:
            return knots
        return np.maximum.accumulate(knots + (tilts * np.sqrt(scaled.variance)).T @ TILT_WEIGHTS, axis=1)

    def misses(self, past: Past, rows: Index) -> Array:
        """(2, rows): how far outcomes lay above the `TILTED` quantiles, in standard deviations."""
        features = past.features.take(rows, axis=1)
        scaled = self.scaled(past.moments.select(rows), features)
        knots = self.knots(scaled, features)
        actual = read_at(knots, scaled.scores(knots, past.actual[rows])[:, None])
        misses: Array = (actual - knots @ interpolation(ndtri(TILTED))).T / np.sqrt(scaled.variance)
        return misses


@dataclass(frozen=True)
class Calibration:
    stores: Errors
    skew: Spread  # a store's mean over its centre, which was learnt with the largest errors held in
    sums: Errors

    def of_stores(self, eta: Eta, shift: Array) -> tuple[Moments, Array]:
        """The moments and the means, both flat."""
        moments = self.stores.scaled(eta.of_stores(shift), eta.features)
        # Only the largest errors were held in, so the model's centre is not above the mean; a user's own may be.
        least = np.where(eta.expected.supplied.ravel(), 1 / _LARGEST_SKEW, _LEAST_SKEW)
        return moments, moments.centre * self.skew.factor(eta.features[eta.skew_features]).clip(least, _LARGEST_SKEW)

    @classmethod
    def learn(
        cls,
        examples: Sequence[tuple[Eta, Array, Array]],
        covariances: Covariances,
        tuning: UncertaintyTuning,
        *,
        plain: bool,
    ) -> tuple[Self, list[tuple[Past, Past]]]:
        """Each example is eta, its shift, and the outcomes, NaN where unknown. `plain` learns no shapes.

        Also returns each example's past forecasts, of stores and of sums.
        """
        retention, products = tuning.calibration_retention, covariances.by_product
        below = [
            Past.of(
                eta,
                eta.of_stores(shift),
                eta.features,
                actual,
                ~np.isnan(actual),
                products,
                _STORES_TO_COUNT,
                retention,
            )
            for eta, shift, actual in examples
        ]
        past = Past.joined(below)
        # Weighed by their units, the means add up to what was sold.
        sized = past.weights * past.moments.centre ** (1 - _SIZE_WEIGHT)
        sized *= past.weights.sum() / (sized.sum() or 1)
        variation = np.sqrt(past.moments.variance) / past.moments.centre
        ratios = np.minimum(past.actual / past.moments.centre, 1 + _LARGEST_FOR_THE_MEAN * variation + variation**2)
        skew = Spread.learn(past.features[examples[0][0].skew_features], ratios, sized, np.inf)
        skew.coefficients[-1] = max(skew.coefficients[-1], _LEAST_PROMOTION_SKEW)
        stores = Errors.learn(past, tuning, plain=plain)
        found, above = cls(stores, skew, stores), []
        for eta, shift, actual in examples:
            (moments, mean), known, sums = found.of_stores(eta, shift), ~np.isnan(actual), eta.sums
            mean, deviation = (values.reshape(known.shape) * known for values in (mean, np.sqrt(moments.variance)))
            summed, counted = eta.of_sums(mean, deviation, covariances), sums.sum_variances(1.0 * known) > 1
            above.append(
                Past.of(eta, *summed, sums.sum_reported(actual), counted, sums.by_product, _SUMS_TO_COUNT, retention)
            )
        sums_errors = Errors.learn(Past.joined(above), tuning, plain=plain)
        return replace(found, sums=sums_errors), list(zip(below, above, strict=True))
