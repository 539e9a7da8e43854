"""Each product's driver effects: a regression of its own, drawn toward its category's and the catalogue's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from casp.model.arrays import Array, Groups, Index, nearby
from casp.model.baseline.drivers import Regressors
from casp.model.tuning import EffectTuning

_PAIRS_AT_ONCE = 384
_MOST_LEVERAGE = 0.7
_MOST_ROUNDS, _SETTLED = 3, 1.0  # a product whose effects move less than this, in built-in deviations, is done
_DISPERSION = 0.1  # with a Poisson's variance, this sets the weights of slow and fast sellers
_NOISE_PRIOR = 6.0  # weeks' worth of belief in that variance


@dataclass(frozen=True)
class EffectPrior:
    mean: Array  # (terms,)
    variance: Array  # (terms,)
    by_category: dict[str, Array]  # means
    largest: Array  # (drivers,): the values whose effects these are

    @classmethod
    def built_in(cls, regressors: Regressors, largest: Array, tuning: EffectTuning) -> Self:
        terms = list(regressors.terms())
        elasticity = tuning.elasticity / max(len(regressors.prices), 1)
        mean = np.array([elasticity if term.role == "level" else 0.0 for term in terms])
        return cls(mean, np.array([term.deviation**2 for term in terms]), {}, largest)

    def means(self, categories: list[str | None]) -> Array:
        return np.array([self.by_category.get(category or "", self.mean) for category in categories])


@dataclass(frozen=True)
class Evidence:
    """Each product's log likelihood of its effects b, as b'score - b'information b / 2."""

    information: Array  # (products, terms, terms)
    score: Array  # (products, terms)

    def posterior(self, means: Array, variance: Array) -> Array:
        precision = self.information + np.diag(1 / variance)
        return np.linalg.solve(precision, (self.score + means / variance)[:, :, None])[:, :, 0].astype(float)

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
        return EffectPrior(mean, variance, by_category, built_in.largest)

    def _of(self, products: Index | slice) -> "Evidence":
        return Evidence(self.information[products].sum(axis=0)[None], self.score[products].sum(axis=0)[None])


def weigh_evidence(
    regressors: Regressors,
    counts: Array,
    by_product: Groups,
    calendar: Array,
    means: Array,
    variance: Array,
    tuning: EffectTuning,
) -> tuple[Evidence, Array]:
    """From (weeks, pairs) `counts`, NaN where unknown, by reweighted least squares from (products, terms) `means`.

    Log sales and regressors are both taken against their nearby weeks, which removes each pair's moving level. What
    all stores did in a week is one piece of evidence, so weekly means and stores' departures from them are weighed
    apart, each by its own noise. `calendar` whitens the weekly means against feasts and paydays.

    Also returns the (weeks, products) optimism: how much of each week's lift is fitted only because that week is in
    the regression. For a residual r of leverage h it is r h / (1 - h).
    """
    terms, products = len(variance), len(by_product)
    evidence = Evidence(np.zeros((products, terms, terms)), np.zeros((products, terms)))
    optimism = np.zeros((products, len(counts)))
    eligible = np.any(counts > 0, axis=0)
    stride = by_product.spread(np.ceil(by_product.sum(eligible) / tuning.stores).clip(1).astype(int))
    pairs = np.flatnonzero(eligible & (by_product.rank(eligible) % stride == 0))
    if not len(pairs):
        return evidence, optimism.T
    effects, deviations = means, np.array([term.deviation for term in regressors.of_pairs(3, pairs[:1]).terms()])
    for _ in range(_MOST_ROUNDS):
        # A few products at a time, so that the table stays in the processor's cache.
        chunks = np.searchsorted(by_product.of[pairs], by_product.of[pairs]) // _PAIRS_AT_ONCE
        for chunk in np.split(pairs, np.flatnonzero(np.diff(chunks)) + 1):
            learning, group_of = np.unique(by_product.of[chunk], return_inverse=True)
            table, weights = _regression(
                regressors.of_pairs(len(counts), chunk),
                counts.take(chunk, axis=1),
                effects[by_product.of[chunk]],
                tuning,
            )
            found = _weighed(table, weights, group_of, calendar, means[learning], variance, tuning.store_correlation)
            evidence.information[learning], evidence.score[learning], optimism[learning] = found
        before, effects = effects, evidence.posterior(means, variance)
        is_unsettled = np.abs((effects - before) / deviations).max(axis=1) > _SETTLED
        if not len(pairs := pairs[is_unsettled[by_product.of[pairs]]]):
            break
    return evidence, optimism.T


def _regression(regressors: Regressors, counts: Array, effects: Array, tuning: EffectTuning) -> tuple[Array, Array]:
    """The (pairs, terms + 1, weeks) regressors and, last, the response; and the (pairs, weeks) weights."""

    def near(values: Array) -> Array:
        return tuning.retention * nearby(values, tuning.retention)

    seen, sales = 1.0 * ~np.isnan(counts), np.fmax(counts, 0)
    support = near(seen)
    share = tuning.retention / np.maximum(support, 0.5)

    def against_nearby(columns: Array) -> Array:
        """(weeks, columns, pairs), which are overwritten."""
        sums = nearby((columns * seen[:, None]).reshape(len(seen), -1), tuning.retention).reshape(columns.shape)
        sums *= share[:, None]
        columns -= sums
        return columns

    terms = against_nearby(np.stack([regressors.column(term) for term in regressors.terms()], axis=1))
    lift = np.clip(np.einsum("tp,wtp->wp", effects.T.copy(), terms), -6, 6)
    factor = np.exp(lift)
    expected = factor * (near(sales) + 0.1) / (near(seen * factor) + 0.01)
    # log(sales / expected) for large counts, and sales / expected - 1 for small ones, whose log is of no use.
    offset = 2 + 0.02 * expected
    departure = (1 + offset / expected) * np.log((sales + offset) / (expected + offset))
    large = departure > 2
    departure[large] = np.minimum(departure[large], 2 + np.log1p(sales[large] / expected[large]))
    table = np.empty((len(effects), terms.shape[1] + 1, len(seen)))
    for place, column in enumerate([*terms.swapaxes(0, 1), lift + against_nearby(departure[:, None])[:, 0]]):
        table[:, place] = column.T
    weights = seen * (support > 0.5) / (1 / expected + _DISPERSION) * np.exp(tuning.lift_weight * lift)
    return table, weights.T.copy()


def _weighed(
    table: Array,
    weights: Array,
    product: Index,
    calendar: Array,
    means: Array,
    variance: Array,
    correlation: float,
) -> tuple[Array, Array, Array]:
    """By product: the information and the score, and the (products, weeks) optimism. `table` is overwritten."""
    members, root = sparse.csr_array((np.ones(len(product)), (product, np.arange(len(product))))), np.sqrt(weights)

    def by_product(values: Array) -> Array:
        return np.asarray(members @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])

    by_week, stores = by_product(weights), by_product(np.sign(weights))
    table *= root[:, None]
    within = by_product(table @ table.mT)
    table *= root[:, None]
    # The weekly means, times the roots of their weights.
    weekly = by_product(table) / np.sqrt(np.maximum(by_week, 1e-12))[:, None]
    within -= weekly @ weekly.mT
    # Weeks of few stores count for less, but those of many for no more than their correlation allows.
    shared = 1 + correlation * np.maximum(stores - 1, 0)
    root, weeks = np.sqrt(by_week / shared), (stores > 0).sum(axis=1)
    rows = ((weekly / np.sqrt(shared)[:, None]).reshape(-1, len(calendar)) @ calendar).reshape(weekly.shape)
    parts = (within, stores.sum(axis=1) - weeks, 1 / shared.max(axis=1)), (rows @ rows.mT, weeks, 1)
    effects = means
    for _ in range(3):  # each sum of squares is divided by the noise that the effects leave in it
        residual, gram = np.column_stack([-effects, np.ones(len(effects))]), np.zeros_like(within)
        for part, count, trust in parts:
            noise = (np.vecdot(residual, np.matvec(part, residual)) + _NOISE_PRIOR / 2) / (count + _NOISE_PRIOR)
            gram += part * (trust / noise)[:, None, None]
        evidence = Evidence(gram[:, :-1, :-1], gram[:, :-1, -1])
        effects = evidence.posterior(means, variance)
    covariance = np.linalg.inv(evidence.information + np.diag(1 / variance))
    leverage = np.minimum((rows[:, :-1] * (covariance @ rows[:, :-1])).sum(axis=1) / noise[:, None], _MOST_LEVERAGE)
    misses = (rows[:, -1] - np.vecmat(effects, rows[:, :-1])) / np.where(root > 0, root, np.inf)
    return evidence.information, evidence.score, np.clip(misses * leverage / (1 - leverage), -1, 1)
