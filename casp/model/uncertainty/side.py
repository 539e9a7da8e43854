"""The side information: a target's past errors, each divided by its own spread."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array
from casp.model.baseline.eta import Baseline
from casp.model.baseline.targets import Target
from casp.model.demand.reading import Demand
from casp.model.uncertainty.spread import LARGEST_ERROR, learn_spread
from casp.options import Options

NEW_STORE_DOUBT = 2.0


@dataclass(frozen=True)
class Errors:
    target: Target
    scale: Array  # (origins, stores)
    standard: Array
    known: int  # the origins whose outcome had come when the baseline was fitted

    @classmethod
    def of(cls, target: Target, baseline: Baseline, demand: Demand) -> Self:
        weeks_seen = baseline.weeks_seen
        errors = np.where((weeks_seen > 0) & ~demand.steady, target.errors, np.nan)
        newness = np.sqrt(1 + NEW_STORE_DOUBT / np.maximum(np.arange(len(errors) + 1), 1))
        size = np.log(baseline.size / baseline.size[baseline.importance > 0].mean())
        lift = np.log(target.centre / target.offset) + np.log(baseline.share / (1 + baseline.share))
        features = [size, np.log(target.deviation), lift, np.maximum(lift, 0)]
        known = max(baseline.learnt - target.lag, 0)
        expected = target.deviation * newness[weeks_seen]
        scale = learn_spread(errors, expected, features, baseline.importance, known, target.lag)
        return cls(target, scale, errors / scale, known)

    def between(self, start: int, stop: int) -> Array:
        """Standardised errors, with the wildest held in."""
        return np.clip(self.standard[start:stop], -LARGEST_ERROR, LARGEST_ERROR)

    def side(self, origin: int, options: Options) -> Array:
        """The latest `window` errors known at an origin, leaving out the last `lag`."""
        known = max(origin - self.target.lag + 1, 0)
        stop = max(known - options.lag, min(known, 2))
        return self.between(max(stop - options.window, 0), stop)
