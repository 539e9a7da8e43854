"""Eta for one coming week, with the moments of stores and of their sums before calibration."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from casp.lazy import lazy
from casp.model.arrays import TINY, Array, Index, decay, zero_gaps
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.eta import Baseline, Expected
from casp.model.baseline.features import Features
from casp.model.hierarchy import Sums
from casp.model.uncertainty.covariances import Covariances
from casp.model.uncertainty.horizons import FAR_WEEK, Horizons
from casp.model.uncertainty.shapes import Moments
from casp.model.uncertainty.side import PastErrors, summed_variance

_CONTEXT = ("dispersion", "level variance", "shared variance", "dry weeks", "zeros", "weeks seen", "unknown", "ahead")
_MOVES = ("level 0.5", "sales 0.9", "product error 0.0", "family move")
_LARGEST_MOVE_SEEN = 0.3  # in logs
# These do not move with the price, but for the last, whose coefficient has a floor.
_OF_SKEW = ("dispersion", "level variance", "shared variance", "record", "ahead", "promotion")
_OF_SUMS = ("dry weeks", "zeros", "weeks seen", "correction", "upper record", "own zeros, squared")
_OWN_RETENTION, _NOISY = 0.98, 0.3  # the second is a relative variance
_LARGEST_MOVE = 3.0  # the factor by which shrinkage can move eta


def _lumpiness(sales: Array, origins: Index, mean: Array, variation: Array) -> dict[str, Array]:
    """How the level, spread, peaks and zeros of (weeks, series) sales differ from what (origins, series) forecasts say.

    They count as far as a series is noisy: its own past is then close to a sample of its coming weeks.
    """
    weights, seen, sales = decay(origins, len(sales), _OWN_RETENTION), ~np.isnan(sales), zero_gaps(sales)
    weeks, squares = weights @ seen + TINY, sales * sales
    level, zeros = weights @ sales / weeks / mean, weights @ (seen & (sales == 0)) / weeks
    deviation = np.sqrt(np.maximum(weights @ squares / weeks / mean**2 - level**2, 0))
    peak = np.sqrt(weights @ (squares * sales) / weeks / mean**3 / (level + TINY))
    pairs = {
        "own level": (level, np.ones(())),
        "own spread": (deviation, variation),
        "own peak": (peak, 1 + 1.5 * variation),
    }
    found = {name: np.log((own + 0.1) / (said + 0.1)).clip(-1, 1) for name, (own, said) in pairs.items()}
    found |= {"own zeros": zeros, "own zeros, squared": zeros**2}
    return {name: 3 * variation**2 / (variation**2 + _NOISY) * values for name, values in found.items()}


@dataclass(frozen=True)
class Eta:
    """The corrected baseline of the week that lies `ahead` of each origin. Arrays are (origins, pairs)."""

    baseline: Baseline
    sums: Sums
    errors: PastErrors
    expected: Expected
    mean: Array
    deviation: Array  # as the baseline and the pair's record have it
    context: dict[str, Array]  # what may tell of the size of its error
    growth: Array  # (2, products): see `Horizons`
    tilts: Array  # (2, origins, pairs + sums): see `Tilts`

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
        variation = np.sqrt(variance) * errors.record[origins]
        context = {name: features.context[name] for name in _CONTEXT} | {
            "record": np.log(errors.record[origins]),
            "product's record": np.log(spread(errors.product_record[origins])),
            "recent record": np.log(spread(errors.recent_record[origins])),
            "variance": np.log(variance),
            "counting's share": counting / variance,
            "counting": np.log(counting + 0.01) / 2,
            "promotion": promotion,
            "promotion's root": np.sqrt(promotion),
            # A move counts only so far: one Christmas must not set a slope for all weeks.
            **{name: np.minimum(np.abs(features.linear[name]), _LARGEST_MOVE_SEEN) for name in _MOVES},
            "recent sales": features.linear["sales 0.9"],
            **_lumpiness(errors.regular, origins, mean / to_factor(expected.lift), variation),
            "upper record": np.log(errors.upper_record[origins]),
            "correction": correction,
            "growth": np.broadcast_to(spread(growth[0]), mean.shape),
        }
        deviation = mean * variation * np.exp(spread(growth[0]))
        return cls(baseline, sums, errors, expected, mean, deviation, context, growth, np.zeros((2, len(mean), 0)))

    def at(self, row: int) -> Self:
        """One origin."""
        rows = slice(row, row + 1)
        arrays = {name: values[rows] for name, values in vars(self.expected).items() if name != "ahead"}
        return replace(
            self,
            expected=replace(self.expected, **arrays),
            mean=self.mean[rows],
            deviation=self.deviation[rows],
            tilts=self.tilts[:, rows],
            context={name: values[rows] for name, values in self.context.items()},
        )

    @lazy
    def features(self) -> Array:
        """(features, cells), for the spread and the shape."""
        return np.array([values.ravel() for values in self.context.values()])

    @property
    def skew_features(self) -> Index:
        """The rows of `features` that the mean may depend on."""
        return np.array([list(self.context).index(name) for name in _OF_SKEW])

    def of_stores(self, shift: Array) -> Moments:
        """With CASP's (origins, pairs) shift; the result is flat."""
        demand, origins = self.baseline.divided.demand, self.expected.origins
        centre = np.clip(self.mean + self.deviation * shift, self.mean / _LARGEST_MOVE, self.mean * _LARGEST_MOVE)
        variance = self.deviation**2 * centre / self.mean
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
        regular = sums.sum(mean / to_factor(self.expected.lift)) + 1e-6 * grain
        context = [
            np.log((own + floor) / (variance + floor)) / 2 + record + growth,
            record,
            np.log(self.errors.recent_summed_record[origins]) - record,
            np.log((variance + floor) / (sums.sum_variances(deviation**2) + floor)) / 2,
            np.log((variance + floor) / (centre**2 + floor)) / 2,
            np.log1p(sums.sum(included)) / 2,
            sums.sum(self.context["promotion"] * mean) / (centre + TINY * grain),
            np.full(centre.shape, np.log(self.expected.ahead)),
            *(sums.sum(self.context[feature] * mean) / (centre + TINY * grain) for feature in _OF_SUMS),
            *_lumpiness(
                self.errors.summed_regular, origins, regular, np.sqrt(variance) / (centre + 1e-6 * grain)
            ).values(),
        ]
        if covariances.are_independent:  # these would bring the covariance back in
            context[:6] = np.zeros((6, *centre.shape))
        step = sums.by_product.spread(demand.step[origins]) * (sums.levels >= 0)
        return Moments(centre.ravel(), variance.ravel(), grain.ravel(), step.ravel()), np.reshape(
            context, (len(context), -1)
        )
