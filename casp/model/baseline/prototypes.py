"""Each series' mix of patterns: learnt exactly for a few prototypes, and taken by the others from those like them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import softmax

from casp.model.arrays import Array, nearby, ratio, zero_gaps
from casp.model.baseline.kriging import NO_DATA, UNKNOWN_LEVEL, cholesky
from casp.model.baseline.patterns import SEASONAL, TYPICAL
from casp.model.tuning import SeriesTuning

_PROMOTION_NOISE = 0.5  # the typical share of that pattern
_TYPICAL_SCALE = 0.075**2
_SCALE_PRIOR = 2.0  # weeks' worth of belief in it
_OVERSHOOT = 1.7  # plain multiplicative updates creep; this halves the rounds needed
_WIDEST_CHANGE = 7.0  # in logs; keeps the covariance well conditioned when sales are exactly regular
_TEMPER = 0.5  # of log likelihoods, so that several prototypes have a say
# Kinds of series that a sample may lack, as multiples of the typical shares.
_ARCHETYPES: tuple[dict[str, float], ...] = (
    {},
    {"noise": 8},
    {"time_of_year": 40},
    {"time_of_year": 300, "same_week": 10},
    {"same_week": 30},
    {"year_end": 30, "time_of_year": 10},
    {"easter": 50, "holidays": 50, "fasts": 50},
    {"drift": 30, "trend": 100},
    {"fortnight": 2000},
)


def _typical(names: Sequence[str]) -> Array:
    return np.array([*((TYPICAL | SEASONAL)[name] for name in names), _PROMOTION_NOISE])


@dataclass(frozen=True)
class Prototypes:
    """A series' covariance is `scale * sum(shares * patterns)`."""

    keys: dict[str, int]  # the rows that were learnt from a series of that name
    shares: Array  # (prototypes, patterns + 1): the last is that of the series' promotion noise
    scales: Array  # (prototypes,)

    @classmethod
    def learn(
        cls, patterns: Mapping[str, Array], series: Mapping[str, tuple[Array, Array, float]], tuning: SeriesTuning
    ) -> Self:
        """Each of the `series` is (weeks,) values, NaN in a gap, its promotion noise and its usual count noise."""
        typical, stack = _typical(list(patterns)), np.array(list(patterns.values()))
        # Counting few sales adds noise, and nothing else.
        is_noise = np.arange(len(typical)) == 0
        learnt = [
            learn_mixture(stack, typical + is_noise * counting / tuning.usual_noise, values, promotions, tuning)
            for values, promotions, counting in series.values()
        ]
        scale = float(np.median([scale for _, scale in learnt])) if learnt else _TYPICAL_SCALE
        learnt += [(typical * [kind.get(name, 1) for name in (*patterns, "")], scale) for kind in _ARCHETYPES]
        shares, scales = zip(*learnt, strict=True)
        return cls({key: row for row, key in enumerate(series)}, np.array(shares), np.array(scales))

    def whiteners(self, patterns: Mapping[str, Array], weeks: int) -> Array:
        """(prototypes, weeks, weeks): inverse Cholesky factors with time reversed, which serve any first week."""
        stack = np.array([pattern[weeks - 1 :: -1, weeks - 1 :: -1] for pattern in patterns.values()])
        covariances = np.tensordot(self.shares[:, :-1], stack, 1) + UNKNOWN_LEVEL
        return np.array([lapack.dtrtri(cholesky(covariance), lower=1)[0] for covariance in covariances])

    def mixtures(self, whiteners: Array, series: Array, keys: Sequence[str]) -> tuple[Array, Array]:
        """(series, patterns) shares and (series,) scales for (weeks, series) values: means over the posterior.

        A prototype's likelihood has the scale integrated out, under an inverse gamma prior about its own.
        """
        seen = ~np.isnan(series)
        values = np.where(seen, series, ratio(nearby(zero_gaps(series), 0.7), nearby(seen, 0.7)))
        lived = np.logical_or.accumulate(seen, axis=0)[::-1]
        values = ((values - values[-1]) * lived[::-1])[::-1]
        squares = np.array([((whitener @ values) ** 2 * lived).sum(axis=0) for whitener in whiteners])
        squares += _SCALE_PRIOR * self.scales[:, None]
        likelihood = np.log(np.diagonal(whiteners, axis1=1, axis2=2))[:, 1:] @ lived[1:]
        likelihood += _SCALE_PRIOR / 2 * np.log(self.scales)[:, None]
        likelihood -= (lived[1:].sum(axis=0) + _SCALE_PRIOR) / 2 * np.log(squares)
        likelihood[len(self.keys) + 1 :] -= 4  # the odder archetypes
        weights = softmax(_TEMPER * likelihood, axis=0)
        shares = np.exp(weights.T @ np.log(self.shares))
        scales = np.exp((weights * np.log(squares)).sum(axis=0)) / (np.maximum(seen.sum(axis=0) - 1, 0) + _SCALE_PRIOR)
        for column, key in enumerate(keys):
            if (row := self.keys.get(key)) is not None:
                shares[column], scales[column] = self.shares[row], self.scales[row]
        return shares, scales


def learn_mixture(
    stack: Array, typical: Array, series: Array, noise: Array, tuning: SeriesTuning
) -> tuple[Array, float]:
    """The shares and scale that make a (weeks,) series likeliest, with each share held loosely to its typical value.

    With K = sum(shares * stack) and a = K^-1 x, a share is multiplied by about a' P a / (scale * trace(K^-1 P)).
    """
    seen = ~np.isnan(series)
    lived = slice(seen.argmax(), len(series))
    seen, values = seen[lived], zero_gaps(series - np.nanmean(series))[lived]
    weeks, stack = (
        len(values),
        np.concatenate([stack[:, lived, lived], np.diag(noise[lived])[None]]).reshape(len(typical), -1),
    )
    shares, scale = typical, _TYPICAL_SCALE
    for remaining in range(tuning.rounds, -1, -1):
        covariance = (shares @ stack).reshape(weeks, weeks) + UNKNOWN_LEVEL
        covariance.flat[:: weeks + 1] += NO_DATA * ~seen
        root = cholesky(covariance)
        white = blas.dtrsv(root, values, lower=1)
        scale = (white @ white + _SCALE_PRIOR * _TYPICAL_SCALE / weeks) / (seen.sum() - 1 + _SCALE_PRIOR / weeks)
        if not remaining:
            break
        solved, inverse = blas.dtrsv(root, white, lower=1, trans=1), lapack.dpotri(root, lower=1)[0].T
        inverse.flat[:: weeks + 1] /= 2  # only one triangle is filled
        found = shares * (stack @ np.outer(solved, solved).ravel()) / scale
        expected = shares * (stack @ inverse.ravel()) * 2
        pull = np.log(typical / shares)
        up, down = (tuning.prior_weight * (1 + np.maximum(side, 0)) for side in (pull, -pull))
        # Only the shares' proportions matter; `scale` carries their size.
        change = _OVERSHOOT * np.log(np.clip((found + up) / (expected + down), 0.2, 5)) - pull
        shares = typical * np.exp(np.clip(change - change.mean(), -_WIDEST_CHANGE, _WIDEST_CHANGE))
    return shares, float(scale)
