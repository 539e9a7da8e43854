"""Each product's driver effects: a regression of its own, drawn toward its category's and the catalogue's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Groups, Index, nearby, ratio, zero_gaps
from casp.model.baseline.drivers import Regressors
from casp.model.tuning import EffectTuning

_ROUNDS = 2
_DISPERSION = 0.1  # with a Poisson's variance, this sets the weights of slow and fast sellers
_NOISE_PRIOR = 6.0  # weeks' worth of belief in that variance


@dataclass(frozen=True)
class EffectPrior:
    mean: Array  # (terms,)
    variance: Array  # (terms,)
    by_category: dict[str, Array]  # means

    @classmethod
    def built_in(cls, regressors: Regressors, tuning: EffectTuning) -> Self:
        terms = list(regressors.terms())
        elasticity = tuning.elasticity / max(len(regressors.prices), 1)
        mean = np.array([elasticity if term.role == "level" else 0.0 for term in terms])
        return cls(mean, np.array([term.deviation**2 for term in terms]), {})

    def means(self, categories: list[str | None]) -> Array:
        return np.array([self.by_category.get(category or "", self.mean) for category in categories])


@dataclass(frozen=True)
class Evidence:
    """Each product's log likelihood of its effects b, as b'score - b'information b / 2."""

    information: Array  # (products, terms, terms)
    score: Array  # (products, terms)

    def posterior(self, means: Array, variance: Array) -> Array:
        precision = self.information + np.diag(1 / variance)
        return np.linalg.solve(precision, (self.score + means / variance)[:, :, None])[:, :, 0]

    def prior(self, built_in: EffectPrior, categories: list[str | None], tuning: EffectTuning) -> EffectPrior:
        """Empirical Bayes: the variances by EM, and the means by generalised least squares."""
        mean, variance = built_in.mean, built_in.variance / 2
        for _ in range(4):
            covariance = np.linalg.inv(self.information + np.diag(1 / variance))
            # With a product's own effects integrated out, this is its evidence about their mean.
            pooled = Evidence(
                (np.eye(len(mean)) - covariance / variance) / variance[:, None],
                np.matvec(covariance, self.score) / variance,
            )
            mean = pooled._of(slice(None)).posterior(built_in.mean, built_in.variance)[0]
            squares = (self.posterior(mean, variance) - mean) ** 2
            informed = 1 - np.diagonal(covariance, axis1=1, axis2=2) / variance
            variance = (squares.sum(axis=0) + tuning.prior_products * built_in.variance / 2) / (
                informed.sum(axis=0) + tuning.prior_products
            )
        names = np.array([category or "" for category in categories])
        by_category = {
            str(name): pooled._of(np.flatnonzero(names == name)).posterior(mean, variance / tuning.category_products)[0]
            for name in np.unique(names[names != ""])
        }
        return EffectPrior(mean, variance, by_category)

    def _of(self, products: Index | slice) -> "Evidence":
        return Evidence(self.information[products].sum(axis=0)[None], self.score[products].sum(axis=0)[None])


def weigh_evidence(
    regressors: Regressors, counts: Array, by_product: Groups, means: Array, variance: Array, tuning: EffectTuning
) -> Evidence:
    """From (weeks, pairs) `counts`, NaN where unknown, by reweighted least squares under the given prior.

    Log sales and regressors are both taken against their nearby weeks, which removes each pair's moving level. What
    all stores did in a week is one piece of evidence, so weekly means and stores' departures from them are weighed
    apart, each by its own noise.
    """
    terms, products = len(variance), len(by_product)
    evidence = Evidence(np.zeros((products, terms, terms)), np.zeros((products, terms)))
    eligible = (counts > 0).any(axis=0)
    stride = by_product.spread(np.ceil(by_product.sum(eligible) / tuning.stores).clip(1).astype(int))
    pairs = np.flatnonzero(eligible & (by_product.rank(eligible) % stride == 0))
    if not len(pairs):
        return evidence
    learning, group_of = np.unique(by_product.of[pairs], return_inverse=True)
    groups, regressors, counts = Groups(group_of), regressors.of_pairs(len(counts), pairs), counts[:, pairs]
    seen, counts = ~np.isnan(counts), zero_gaps(counts)
    support = nearby(seen, tuning.retention)
    usable, share = seen & (support > 0.5), 1 / np.maximum(support, 0.5)

    def against_nearby(values: Array) -> Array:
        return values - nearby(values * seen, tuning.retention) * share

    table = np.empty((len(pairs), terms + 1, len(counts)))
    for index, term in enumerate(regressors.terms()):
        table[:, index] = against_nearby(regressors.column(term)).T
    effects = means[learning]
    for _ in range(_ROUNDS):
        lift = np.clip(np.vecmat(effects[groups.of], table[:, :terms]).T, -3, 3)
        factor = np.exp(lift)
        expected = factor * (nearby(counts, tuning.retention) + 0.1) / (nearby(seen * factor, tuning.retention) + 0.01)
        table[:, terms] = (lift + against_nearby(log_departure(counts, expected))).T
        weights = usable / (1 / expected + _DISPERSION) * factor**tuning.lift_weight
        found = _weighed(table, np.ascontiguousarray(weights.T), groups, means[learning], variance, tuning)
        effects = found.posterior(means[learning], variance)
    evidence.information[learning], evidence.score[learning] = found.information, found.score
    return evidence


def log_departure(counts: Array, expected: Array) -> Array:
    """log(counts / expected) for large counts, and counts / expected - 1 for small ones, whose log is of no use."""
    offset = 2 + 0.02 * expected
    departure: Array = (1 + offset / expected) * np.log((counts + offset) / (expected + offset))
    return np.minimum(departure, 2 + np.log1p(counts / expected))


def _weighed(
    table: Array, weights: Array, groups: Groups, means: Array, variance: Array, tuning: EffectTuning
) -> Evidence:
    """`table` is (pairs, terms + 1, weeks), with the response last; `weights` is (pairs, weeks)."""
    weighted = table * weights[:, None]
    by_week, stores = groups.sum(weights, axis=0), groups.sum(weights > 0, axis=0)
    weekly = groups.sum(weighted, axis=0) / np.maximum(by_week, 1e-12)[:, None]
    within = groups.sum(weighted @ table.mT, axis=0) - (weekly * by_week[:, None]) @ weekly.mT
    # Weeks of few stores count for less, but those of many for no more than their correlation allows.
    shared = 1 + tuning.store_correlation * np.maximum(stores - 1, 0)
    between = (weekly * (by_week / shared)[:, None]) @ weekly.mT
    weeks = (stores > 0).sum(axis=1)
    cells = stores.sum(axis=1) - weeks
    parts = (between, weeks, np.ones(len(weeks))), (within, cells, 1 / shared.max(axis=1))
    effects = means
    for _ in range(3):
        residual, gram = np.column_stack([-effects, np.ones(len(effects))]), np.zeros_like(within)
        for part, count, trust in parts:
            noise = (np.vecdot(residual, np.matvec(part, residual)) + _NOISE_PRIOR / 2) / (count + _NOISE_PRIOR)
            gram += part * ratio(trust, noise)[:, None, None]
        evidence = Evidence(gram[:, :-1, :-1], gram[:, :-1, -1])
        effects = evidence.posterior(means, variance)
    return evidence
