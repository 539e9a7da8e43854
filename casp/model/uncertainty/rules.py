"""The methods: how each estimates the stores' covariance, and how far it moves from eta toward the latest errors."""

import math
from dataclasses import dataclass

import numpy as np

from casp.model.arrays import TINY, Array, discounted
from casp.model.baseline.targets import NAIVE_METHODS
from casp.options import Options
from casp.paper.spikes import Spikes, fit_spikes

DENSE_METHODS = ("poet", "bcv", "factmle")
RETENTIONS = (0.3, 0.8)  # X is the last week or two of errors, or the last month or two
TAUS = np.array([0.0, 0.003, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.35, 0.6, 1.0, 2.0])
BETAS = np.array([0.0, 0.5, 1.0, 1.25, 1.5, 2.0])
CAUTION = 300.0  # weeks' worth of belief that the latest errors say nothing
CLEAR_T_SQUARED = 10.0


@dataclass(frozen=True)
class Prior:
    """`relative_tau` is tau in units of the noise level, so it keeps its meaning from week to week."""

    retention: float
    relative_tau: float
    beta: float
    fixed_tau: float | None = None

    def tau(self, spikes: Spikes) -> float:
        if self.fixed_tau is not None:
            return self.fixed_tau
        return float(self.relative_tau * spikes.noise ** (1 - self.beta))


def fit_covariance(method: str, side: Array, options: Options) -> Spikes:
    """`side` is (weeks, stores) of standardised errors."""
    k = 0 if "covariance" in options.without else options.k
    if method not in DENSE_METHODS or "covariance" in options.without or len(side) < 3:
        return fit_spikes(side, k=k, corrected=method != "naive-factor")
    from casp import covariance  # only these comparisons need it

    if method == "bcv":
        return Spikes.from_covariance(*covariance.bcv(side))
    factors = fit_spikes(side).k if k is None else k
    return Spikes.from_covariance(*(covariance.poet if method == "poet" else covariance.factmle)(side, factors))


def latest_errors(errors: Array, retention: float) -> Array:
    """X at each origin: a weighted mean of the one-week errors known by then."""
    return (1 - retention) * discounted(errors, retention, 1)


def choose_prior(method: str, spikes: Spikes, news: dict[float, Array], following: Array, options: Options) -> Prior:
    """The X, tau and beta that would have forecast the `following` errors best; `news` is X for each retention."""
    if method in NAIVE_METHODS or "shrinkage" in options.without:
        return Prior(RETENTIONS[0], 0.0, 1.0)
    if method in ("unshrunk", "james-stein"):
        return Prior(RETENTIONS[0], math.inf, 1.0)
    if options.prior == "marginal-likelihood":
        learnt = _most_likely(spikes, news[RETENTIONS[0]])
    else:
        betas = BETAS if options.beta is None else np.array([options.beta])
        _, learnt = min(
            (_best_on_pairs(spikes, x, following, betas, rate) for rate, x in news.items()), key=lambda c: c[0]
        )
    beta = learnt.beta if options.beta is None else options.beta
    tau = learnt.relative_tau if options.tau is None else options.tau * spikes.noise ** (beta - 1)
    return Prior(learnt.retention, tau, beta, options.tau)


def _as_one_week(x: Array, retention: float) -> Array:
    """A mean of several weeks' errors, scaled up to the variance of one, which is what the model takes X to have."""
    return x * math.sqrt((1 + retention) / (1 - retention))


def _most_likely(spikes: Spikes, news: Array) -> Prior:
    from casp.paper.marginal_likelihood import maximise

    if not len(news):
        return Prior(RETENTIONS[0], 0.0, 1.0)
    tau, beta = maximise(spikes, _as_one_week(news[-1], RETENTIONS[0]))
    return Prior(RETENTIONS[0], tau * spikes.noise ** (beta - 1), beta)


def james_stein_prior(spikes: Spikes, x: Array, prior: Prior) -> Prior:
    """Xu and Zhou's density is the Bayes rule for beta = 1 and a gain read off this week's X."""
    from casp.densities import james_stein_factor

    whitened = spikes.apply(lambda eigenvalues: eigenvalues**-0.5, _as_one_week(x, prior.retention))
    gain = james_stein_factor(whitened) if x.any() else 0.0
    return Prior(prior.retention, gain / (1 - gain) if gain < 1 else math.inf, 1.0)


def _best_on_pairs(spikes: Spikes, x: Array, following: Array, betas: Array, retention: float) -> tuple[float, Prior]:
    """Step 1's squared error over the whole grid at once, from a few sums in the basis of the spikes."""
    x, following = x * ~np.isnan(following), np.nan_to_num(following)
    along, then = x @ spikes.vectors, following @ spikes.vectors
    strength = np.append(1, spikes.eigenvalues / spikes.noise)
    signal = TAUS[:, None, None] * strength ** (betas[:, None] - 1)
    gains = signal / (1 + signal)
    plain = gains[..., 0]
    tilted = plain[..., None] + (gains[..., 1:] - plain[..., None]) / spikes.zeta**2
    squares, products = (along**2).sum(axis=0), (along * then).sum(axis=0)
    # A spike gives one pair a week, where stores give many: only a clear correlation along it is believed.
    t_squared = len(x) * products**2 / np.maximum(squares * (then**2).sum(axis=0) - products**2, TINY)
    caution = 1 + CAUTION / (max(len(x), 1) * (1 + t_squared / CLEAR_T_SQUARED))
    loss = plain**2 * (np.vdot(x, x) - squares.sum()) + tilted**2 @ (caution * squares)
    loss -= 2 * (plain * (np.vdot(x, following) - products.sum()) + tilted @ products)
    loss = np.round(loss, 6)  # ties go to the first, not to rounding error
    tau, beta = np.unravel_index(loss.argmin(), loss.shape)
    return float(loss[tau, beta]), Prior(retention, float(TAUS[tau]), float(betas[beta]))
