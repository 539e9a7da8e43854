"""CASP: how far to move from eta toward X, the latest errors. The prior is N(eta, tau Sigma^beta)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from casp.model.arrays import TINY, Array, Index, decay, ratio, zero_gaps
from casp.model.hierarchy import Sums
from casp.model.tuning import UncertaintyTuning
from casp.model.uncertainty.covariances import Covariances
from casp.options import Options
from casp.paper.prediction import predict
from casp.paper.spikes import Spikes

RETENTIONS = (0.3, 0.8)  # X is the last week or two of errors, or the last month or two
TAUS = np.array([0.0, 0.003, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.35, 0.6, 1.0, 2.0])
BETAS = np.array([0.0, 0.5, 1.0, 1.25, 1.5, 2.0])
_LARGEST_X = 3.0
_CLEAR_T = 2.0
_CLEAR_T_SQUARED = 10.0  # along one spike
_LARGEST_DENSE = 100_000  # cells of an aggregation; up to here a dense one is the quicker


@dataclass(frozen=True)
class Prior:
    """`relative_tau` is tau in units of the noise level, so it keeps its meaning across products and weeks."""

    retention: float = RETENTIONS[0]
    relative_tau: float = 0.0
    beta: float = 1.0
    fixed_tau: float | None = None

    def tau(self, noise: Any) -> Any:
        return self.relative_tau * noise ** (1 - self.beta) if self.fixed_tau is None else self.fixed_tau + 0 * noise


@dataclass(frozen=True)
class PastPairs:
    """Errors that followed some origins, for learning the prior."""

    standard: Array  # (weeks, pairs): the side information
    origins: Index
    following: Array  # (origins, pairs), standardised; NaN where unknown


# A method's prior is learnt once for the catalogue, and may then be revised by each product's own X.
PriorLearner = Callable[[Covariances, Sequence[PastPairs], Options, UncertaintyTuning], Prior]
PriorReviser = Callable[[Spikes, Array, Prior], Prior]


def latest_errors(standard: Array, origins: Index, retention: float) -> Array:
    """(origins, pairs): X, a weighted mean of the one-week errors known at each origin. A gap is no error."""
    weeks = origins.max(initial=0) + 1
    return (
        (1 - retention)
        * decay(origins, weeks, retention)
        @ np.clip(zero_gaps(standard[:weeks]), -_LARGEST_X, _LARGEST_X)
    )


def flat_prior(*_: object) -> Prior:
    return Prior(relative_tau=math.inf)


def no_prior(*_: object) -> Prior:
    return Prior()


def best_on_past_weeks(
    covariances: Covariances, past: Sequence[PastPairs], options: Options, tuning: UncertaintyTuning
) -> Prior:
    """The X, tau and beta that would have forecast the following errors best, but for what the options fix."""
    betas = BETAS if options.beta is None else np.array([options.beta])
    following, found = np.concatenate([part.following for part in past]), []
    for retention in RETENTIONS:
        x = np.concatenate([latest_errors(part.standard, part.origins, retention) for part in past])
        loss = _step_one_loss(covariances, x * ~np.isnan(following), zero_gaps(following), betas, tuning.spike_prior)
        # Weeks are the independent pieces of evidence, and one odd run of them is not enough.
        weekly = np.vecdot(x, zero_gaps(following))
        loss[1:] += np.inf if weekly.sum() <= _CLEAR_T * np.sqrt(weekly @ weekly) else 0
        tau, beta = np.unravel_index(loss.argmin(), loss.shape)
        found.append((loss[tau, beta], Prior(retention, float(TAUS[tau]), float(betas[beta]), options.tau)))
    return min(found, key=lambda candidate: candidate[0])[1]


def _step_one_loss(covariances: Covariances, x: Array, following: Array, betas: Array, spike_prior: float) -> Array:
    """(taus, betas): step 1's squared error over the whole grid at once, from a few sums in the basis of the spikes."""
    products = covariances.by_product
    along, then = (
        np.concatenate(
            [values[:, pairs] @ covariances.vectors[pairs] for pairs in map(products.members, range(len(products)))],
            axis=1,
        )
        for values in (x, following)
    )
    strength = np.append(1, covariances.eigenvalues / covariances.noise[:, None])
    signal = TAUS[:, None, None] * strength ** (betas[:, None] - 1)
    gains = signal / (1 + signal)
    plain = gains[..., 0]
    tilted = plain[..., None] + (gains[..., 1:] - plain[..., None]) / covariances.zeta.ravel() ** 2
    squares, crossed = (along**2).sum(axis=0), (along * then).sum(axis=0)
    # A spike gives one pair a week, where stores give many: only a clear correlation along it is believed.
    t_squared = len(x) * crossed**2 / np.maximum(squares * (then**2).sum(axis=0) - crossed**2, TINY)
    caution = 1 + spike_prior / (max(len(x), 1) * len(products) * (1 + t_squared / _CLEAR_T_SQUARED))
    loss = plain**2 * (np.vdot(x, x) - squares.sum()) + tilted**2 @ (caution * squares)
    loss -= 2 * (plain * (np.vdot(x, following) - crossed.sum()) + tilted @ crossed)
    rounded: Array = np.round(loss, 6)  # ties go to the first, not to rounding error
    return rounded


def _as_one_week(x: Array, retention: float) -> Array:
    """A mean of several weeks' errors, scaled up to the variance of one, which is what the model takes X to have."""
    return x * math.sqrt((1 + retention) / (1 - retention))


def most_likely(spikes: Spikes, x: Array, prior: Prior, beta: float | None = None) -> Prior:
    from casp.paper.marginal_likelihood import maximise

    tau, beta = maximise(spikes, _as_one_week(x, prior.retention), tau=prior.fixed_tau, beta=beta)
    return replace(prior, relative_tau=tau * spikes.noise ** (beta - 1), beta=beta)


def james_stein(spikes: Spikes, x: Array, prior: Prior) -> Prior:
    """Xu and Zhou's density is the Bayes rule for beta = 1 and a gain read off this week's X."""
    from casp.densities import james_stein_factor

    whitened = spikes.apply(lambda eigenvalues: eigenvalues**-0.5, _as_one_week(x, prior.retention))
    gain = james_stein_factor(whitened) if x.any() else 0.0
    return Prior(prior.retention, gain / (1 - gain) if gain < 1 else math.inf, 1.0)


@dataclass(frozen=True)
class Shrunk:
    shift: Array  # (pairs,), in standard deviations
    factors: Array  # (pairs + sums,): the paper's coordinate-wise shrinkage factors
    tau: Array  # (products,)
    beta: Array


def step_one(covariances: Covariances, prior: Prior, x: Array) -> Array:
    """H[g] X for every product at once, with g(l) = 1 / (1 + l^(1 - beta) / tau); `x` is (..., pairs)."""
    products, tau = covariances.by_product, prior.tau(covariances.noise)
    if not tau.any():
        return np.zeros(x.shape)
    plain = 1 / (1 + covariances.noise ** (1 - prior.beta) / tau)
    gains = 1 / (1 + covariances.eigenvalues ** (1 - prior.beta) / tau[:, None])
    shift: Array = products.spread(plain) * x
    for vector, tilt in zip(covariances.vectors.T, ((gains - plain[:, None]) / covariances.zeta**2).T, strict=True):
        shift += vector * products.spread(tilt * products.sum(x * vector))
    return shift


def shrink(
    covariances: Covariances,
    prior: Prior,
    revise: PriorReviser | None,
    x: Array,
    sums: Sums,
    weights: Array,
    *,
    factors: bool,
) -> Shrunk:
    """One origin's move from eta. `weights` are the pairs' standard deviations, by which A adds them up.

    A thin product's eigenvector is given, not estimated, so step 1 is its exact Bayes rule.
    """
    count = len(covariances.noise)
    found = Shrunk(
        step_one(covariances, prior, x),
        np.ones(len(x) + len(sums.units)),
        prior.tau(covariances.noise),
        np.full(count, prior.beta),
    )
    for product in range(count) if revise else covariances.own if found.tau.any() else ():
        pairs, spikes, rows = covariances.pairs(product), covariances.spikes(product), sums.by_product.members(product)
        if not len(pairs):
            continue
        own = revise(spikes, x[pairs], prior) if revise else prior
        found.tau[product], found.beta[product] = own.tau(spikes.noise), own.beta
        matrix, scale = sums.matrix[rows], weights[pairs] / (weights[pairs].max() or 1)
        is_small = matrix.shape[0] * matrix.shape[1] < _LARGEST_DENSE
        matrix = matrix.toarray()[:, pairs] * scale if is_small else (matrix[:, pairs] * scale).tocsr()
        found.shift[pairs], found.factors[pairs], found.factors[len(x) :][rows] = _reconciled(
            spikes, own, x[pairs], matrix, sums.levels[rows], factors
        )
    return found


def _reconciled(
    spikes: Spikes, prior: Prior, x: Array, matrix: Any, levels: Index, factors: bool
) -> tuple[Array, Array, Array]:
    """Stores' shifts and shrinkage factors, and the sums' factors.

    Each level has its own estimate of the shift. The stores meet them all part of the way, and every level's mean is
    then the sum of its stores'.
    """
    settings: dict[str, Any] = {"eta": 0.0, "tau": prior.tau(spikes.noise), "beta": prior.beta, "shrink": factors}
    own, above = predict(spikes, x, **settings), np.ones(len(levels))
    shifts = [own.mean]
    for level in np.unique(levels).tolist():
        rows = matrix[levels == level]
        summed = predict(spikes, x, aggregation=rows, **settings)
        above[levels == level] = summed.shrinkage
        if level >= 0:
            shifts.append(own.mean + ratio(summed.mean - rows @ own.mean, cast(Array, rows * rows).sum(axis=1)) @ rows)
    return np.mean(shifts, axis=0), own.shrinkage, above
