"""How large a forecast's error will be: a regression that corrects the model's own figure by past errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array

_LARGEST_SIZE = 8.0  # times the fitted size; a wilder error counts as this
_PRIOR = 25.0  # errors' worth of belief in the coefficients that are expected
_FACTOR_RANGE = -1.0, 0.5  # in logs
_MARGIN = 0.3  # how far past the range seen a feature is followed


@dataclass(frozen=True)
class Spread:
    """log E[size of error] = offset + coefficients . (1, features - centre)."""

    coefficients: Array
    centre: Array
    low: Array
    high: Array

    @classmethod
    def none(cls, features: int) -> Self:
        return cls(np.zeros(features + 1), *np.zeros((3, features)))

    @classmethod
    def learn(cls, features: Array, sizes: Array, weights: Array, largest: float = _LARGEST_SIZE) -> Self:
        """A gamma regression of (n,) sizes on (features, n). The weights sum to the errors' worth of evidence.

        With a log link the Fisher information does not change between rounds.
        """
        if not weights.any():
            return cls.none(len(features))
        centre = features @ weights / weights.sum()
        found = cls(np.zeros(len(centre) + 1), centre, features.min(axis=1) - _MARGIN, features.max(axis=1) + _MARGIN)
        design = found.design(features)
        weighted, ridge = design * weights, _PRIOR * np.eye(len(design))
        ridge[0, 0] /= 3
        step, coefficients = np.linalg.inv(weighted @ design.T + ridge), found.coefficients
        for _ in range(6):
            excess = np.minimum(sizes * np.exp(-coefficients @ design), largest) - 1
            coefficients += step @ (weighted @ excess - ridge @ coefficients)
        return found

    def design(self, features: Array) -> Array:
        """From (features, n) to (1 + features, n), centred and held near the range seen."""
        design = np.empty((1 + len(features), features.shape[1]))
        design[0], held = 1, features.clip(self.low[:, None], self.high[:, None], out=design[1:])
        held -= self.centre[:, None]
        return design

    def factor(self, features: Array) -> Array:
        """(n,), from (features, n)."""
        factor: Array = np.exp(np.clip(self.coefficients @ self.design(features), *_FACTOR_RANGE))
        return factor
