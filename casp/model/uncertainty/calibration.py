"""From eta to the distribution of one coming week, for stores and for their sums; and how that is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from casp.model.arrays import TINY, Array, Groups, Mask
from casp.model.baseline.eta import Baseline, Expected
from casp.model.baseline.features import Features
from casp.model.hierarchy import Sums
from casp.model.tuning import UncertaintyTuning
from casp.model.uncertainty.covariances import Covariances
from casp.model.uncertainty.horizons import FAR_WEEK, Horizons
from casp.model.uncertainty.shapes import Moments, Shapes
from casp.model.uncertainty.side import PastErrors, expected_miss, summed_variance
from casp.model.uncertainty.spread import Spread

_CONTEXT = ("dispersion", "level variance", "shared variance", "dry weeks", "zeros", "weeks seen", "unknown", "ahead")
_LEAST_CENTRE = 0.2  # of eta: shrinkage moves no further down
_STORES_TO_COUNT, _SUMS_TO_COUNT = 6, 2  # a product's errors in one week are correlated, so many count as these few


@dataclass(frozen=True)
class Eta:
    """The corrected baseline of the week that lies `ahead` of each origin. Arrays are (origins, pairs)."""

    baseline: Baseline
    sums: Sums
    errors: PastErrors
    expected: Expected
    mean: Array
    deviation: Array  # as the baseline and the pair's record have it
    context: Array  # (features, origins, pairs), for the spread
    growth: Array  # (2, products): see `Horizons`

    @classmethod
    def of(
        cls,
        baseline: Baseline,
        sums: Sums,
        errors: PastErrors,
        horizons: Horizons | None,
        expected: Expected,
        features: Features,
        correction: Array,
    ) -> Self:
        origins, spread = expected.origins, baseline.divided.block.by_product.spread
        mean, grain = expected.mean * np.exp(correction), baseline.divided.demand.grain[origins]
        counting = grain / mean
        variance = counting + expected.variance / expected.mean**2 - grain / expected.mean
        growth = np.zeros((2, len(sums.by_product)))
        if horizons is not None:
            growth = horizons.growth * np.log(expected.ahead) / np.log(FAR_WEEK)
        promotion = (expected.lift - baseline.divided.cleaned.lift.resting[origins]).clip(0, 2)
        records = (
            errors.record[origins],
            spread(errors.product_record[origins]),
            spread(errors.recent_record[origins]),
        )
        context = [
            *(features.context[name] for name in _CONTEXT),
            *map(np.log, records),
            np.log(variance),
            counting / variance,
            np.log(counting + 0.01) / 2,
            np.sqrt(promotion),
            np.abs(features.linear["level 0.5"]),
            np.abs(features.linear["sales 0.9"]),
            np.abs(features.linear["product error 0.0"]),
            np.abs(features.linear["family move"]),
            features.linear["sales 0.9"],
            np.broadcast_to(spread(growth[0]), mean.shape),
        ]
        deviation = mean * np.sqrt(variance) * errors.record[origins] * np.exp(spread(growth[0]))
        return cls(baseline, sums, errors, expected, mean, deviation, np.array(context), growth)

    def at(self, row: int) -> Self:
        """One origin."""
        rows, old = slice(row, row + 1), self.expected
        arrays = (old.mean, old.lift, old.planned, old.supplied, old.shared_variance, old.variance)
        expected = Expected(old.origins[rows], old.ahead, *(values[rows] for values in arrays))
        return replace(
            self, expected=expected, mean=self.mean[rows], deviation=self.deviation[rows], context=self.context[:, rows]
        )

    def of_stores(self, shift: Array, spread: Spread) -> Moments:
        """With CASP's (origins, pairs) shift; the result is flat."""
        demand, origins = self.baseline.divided.demand, self.expected.origins
        centre = np.maximum(self.mean + self.deviation * shift, _LEAST_CENTRE * self.mean)
        variance = (self.deviation * spread.factor(self.context)) ** 2 * centre / self.mean
        step = self.baseline.divided.block.by_product.spread(demand.step[origins])
        return Moments(centre.ravel(), variance.ravel(), demand.grain[origins].ravel(), step.ravel())

    def of_sums(self, mean: Array, deviation: Array, covariances: Covariances) -> tuple[Moments, Array]:
        """The sums of (origins, pairs) forecasts, which are 0 for a pair left out, and the features of their spread."""
        sums, origins, demand = self.sums, self.expected.origins, self.baseline.divided.demand
        products, included = self.baseline.divided.block.by_product, deviation > 0
        centre, variance = sums.sum(mean), covariances.summed_variance(sums, deviation)
        grain = sums.by_product.spread(demand.grain[origins][:, products.starts])
        floor = TINY * grain**2
        own = (
            summed_variance(sums, self.expected, included)
            * (centre / (sums.sum(self.expected.mean * included) + TINY * grain)) ** 2
        )
        record, growth = np.log(self.errors.summed_record[origins]), sums.by_product.spread(self.growth[1])
        context = [
            np.log((own + floor) / (variance + floor)) / 2 + record + growth,
            record,
            np.log(self.errors.recent_summed_record[origins]) - record,
            np.log((variance + floor) / (sums.sum_variances(deviation**2) + floor)) / 2,
            np.log((variance + floor) / (centre**2 + floor)) / 2,
            np.log1p(sums.sum(included)) / 2,
            sums.sum(self.context[_PROMOTION] * mean) / (centre + TINY * grain),
            np.full(centre.shape, np.log(self.expected.ahead)),
        ]
        if covariances.are_independent:  # these would bring the covariance back in
            context[:6] = np.zeros((6, *centre.shape))
        step = sums.by_product.spread(demand.step[origins]) * (sums.levels >= 0)
        return Moments(centre.ravel(), variance.ravel(), grain.ravel(), step.ravel()), np.reshape(
            context, (len(context), -1)
        )


_PROMOTION = len(_CONTEXT) + 6


@dataclass(frozen=True)
class Calibration:
    spread: Spread
    shapes: Shapes
    summed_spread: Spread
    summed_shapes: Shapes

    def of_sums(self, eta: Eta, mean: Array, deviation: Array, covariances: Covariances) -> Moments:
        moments, context = eta.of_sums(mean, deviation, covariances)
        return replace(moments, variance=moments.variance * self.summed_spread.factor(context) ** 2)

    @classmethod
    def learn(
        cls,
        examples: Sequence[tuple[Eta, Array, Array]],
        covariances: Covariances,
        tuning: UncertaintyTuning,
        *,
        plain: bool,
    ) -> Self:
        """Each example is eta, its shift, and the outcomes, NaN where unknown. `plain` learns no shapes."""

        def fitted(
            moments: list[Moments], context: list[Array], actual: list[Array], weights: list[Array]
        ) -> tuple[Spread, Shapes]:
            known = np.flatnonzero(np.concatenate(weights) > 0)
            whole = Moments(
                *(np.concatenate([getattr(part, name) for part in moments])[known] for name in vars(moments[0]))
            )
            features, came, weight = (
                np.hstack(context)[:, known],
                np.concatenate(actual)[known],
                np.concatenate(weights)[known],
            )
            spread = Spread.learn(
                features, np.abs(came - whole.centre) / expected_miss(whole.centre, whole.variance), weight
            )
            whole = replace(whole, variance=whole.variance * spread.factor(features) ** 2)
            return spread, Shapes.plain() if plain else Shapes.learn(whole, came, weight, tuning.shape_prior)

        def weights(eta: Eta, centre: Array, counted: Mask, groups: Groups, most: int) -> Array:
            """By size and recency, and in all the number of errors that they are worth."""
            age = eta.baseline.divided.learnt - eta.expected.origins
            found: Array = (
                counted * np.sqrt(centre.reshape(counted.shape)) * tuning.calibration_retention ** age[:, None]
            )
            return (found * np.minimum(groups.sum(counted), most).sum() / (found.sum() or 1)).ravel()

        none = Spread.none(len(examples[0][0].context))
        stores = [eta.of_stores(shift, none) for eta, shift, _ in examples]
        spread, shapes = fitted(
            stores,
            [eta.context.reshape(len(eta.context), -1) for eta, _, _ in examples],
            [actual.ravel() for _, _, actual in examples],
            [
                weights(eta, part.centre, ~np.isnan(actual), covariances.by_product, _STORES_TO_COUNT)
                for (eta, _, actual), part in zip(examples, stores, strict=True)
            ],
        )
        above: list[tuple[Moments, Array, Array, Array]] = []
        for eta, shift, actual in examples:
            moments, known = eta.of_stores(shift, spread), ~np.isnan(actual)
            mean, deviation = (
                values.reshape(known.shape) * known for values in (shapes.mean(moments), np.sqrt(moments.variance))
            )
            summed, context = eta.of_sums(mean, deviation, covariances)
            counted = eta.sums.sum_variances(1.0 * known) > 1
            above.append(
                (
                    summed,
                    context,
                    eta.sums.sum_reported(actual).ravel(),
                    weights(eta, summed.centre, counted, eta.sums.by_product, _SUMS_TO_COUNT),
                )
            )
        return cls(spread, shapes, *fitted(*map(list, zip(*above, strict=True))))
