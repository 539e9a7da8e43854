"""The model's numerical parts against plain transcriptions of their formulas."""

import numpy as np
import pytest
from scipy import optimize, sparse, stats

from casp.model.arrays import Groups
from casp.model.baseline.kriging import NO_DATA, krige
from casp.model.baseline.prototypes import learn_mixture
from casp.model.demand.steps import own_steps
from casp.model.hierarchy import Sums
from casp.model.tuning import SeriesTuning, UncertaintyTuning
from casp.model.uncertainty.covariances import Covariances
from casp.model.uncertainty.joint import JointDemand, week_correlation
from casp.model.uncertainty.marginals import SCORES, Distribution, with_chance
from casp.model.uncertainty.shapes import Moments, Shapes
from casp.model.uncertainty.shrinkage import Prior, step_one
from casp.model.uncertainty.spread import Spread
from casp.paper.prediction import predict
from casp.paper.spikes import fit_spikes

APART = np.abs(np.subtract.outer(np.arange(30), np.arange(30)))


@pytest.mark.parametrize("seed", range(3))
def test_kriging_is_the_conditional_normal_given_the_weeks_seen(seed):
    random = np.random.default_rng(seed)
    covariance = 0.5 * np.eye(30) + np.exp(-APART / 5) + 2
    series = np.linalg.cholesky(covariance) @ random.normal(size=30)
    noise = np.where((random.random(30) < 0.2) & (np.arange(30) > 0), NO_DATA, random.random(30))
    found = krige(series, covariance.copy(), noise, 1.0, None, 4, 0, SeriesTuning(surprise=1e3))
    for origin, ahead in ((0, 1), (9, 1), (9, 4), (25, 3)):
        past, target = np.flatnonzero(noise[: origin + 1] < NO_DATA), origin + ahead
        gains = np.linalg.solve((covariance + np.diag(noise))[np.ix_(past, past)], covariance[past, target])
        assert found.forecast[ahead - 1, origin] == pytest.approx(gains @ series[past], abs=1e-5)
        expected = covariance[target, target] - gains @ covariance[past, target]
        assert found.variance[ahead - 1, origin] == pytest.approx(expected, abs=1e-5)


def test_the_mix_of_patterns_is_the_likeliest():
    apart = np.abs(np.subtract.outer(np.arange(80), np.arange(80)))
    stack = np.array([np.eye(80), np.exp(-apart / 8)])
    series = np.linalg.cholesky(stack[0] + 6 * stack[1]) @ np.random.default_rng(0).normal(size=80)
    shares, scale = learn_mixture(stack, np.ones(3), series, np.zeros(80), SeriesTuning(rounds=40, prior_weight=1e-6))

    def deviance(logs):
        return -stats.multivariate_normal(cov=np.tensordot(np.exp(logs), stack, 1) + 1e4).logpdf(series)

    assert scale * shares[:2] == pytest.approx(
        np.exp(optimize.minimize(deviance, [0, 0], method="Nelder-Mead").x), rel=0.05
    )


def test_the_spread_is_a_gamma_regression():
    random = np.random.default_rng(0)
    features = random.normal(size=(2, 4000))
    sizes = random.gamma(4, np.exp(-0.2 + 0.12 * features[0] - 0.06 * features[1]) / 4)
    design = np.vstack([np.ones(4000), features])
    best = optimize.minimize(lambda b: np.mean(b @ design + sizes * np.exp(-b @ design)), np.zeros(3)).x
    assert Spread.learn(features, sizes, np.full(4000, 100.0)).factor(features) == pytest.approx(
        np.exp(best @ design), rel=0.01
    )


@pytest.mark.parametrize(
    "truth",
    [stats.t(4, 100, 7), stats.lognorm(0.5, scale=90), stats.nbinom(2, 0.5), stats.poisson(0.2)],
    ids=lambda d: d.dist.name,
)
def test_shapes_give_the_quantiles_of_the_outcomes(truth):
    count, whole = 20_000, hasattr(truth, "pmf")
    moments = Moments(
        *(np.full(count, value) for value in (truth.mean(), truth.var(), 1 if whole else 1e-3, 1.0 * whole))
    )
    shapes = Shapes.learn(
        moments, np.ones((1, count)), truth.rvs(count, random_state=0), np.ones(count), UncertaintyTuning()
    )
    one = moments.select([0])
    found = Distribution(shapes.knots(one), one.centre, one.step)
    for probability in (0.05, 0.3, 0.6, 0.95, 0.99):
        assert found.quantile(probability)[0] == pytest.approx(truth.ppf(probability), rel=0.03)


@pytest.mark.parametrize("mean", [0.02, 0.4, 3, 14, 900])
@pytest.mark.parametrize("dispersion", [0.01, 0.3, 1.0])
def test_weeks_sums_and_paths_are_those_of_independent_negative_binomials(mean, dispersion):
    demand = JointDemand.negative_binomial(np.full((1, 4), float(mean)), dispersion)
    week, four = (stats.nbinom(weeks / dispersion, 1 / (1 + dispersion * mean)) for weeks in (1, 4))
    for probability in (0.5, 0.8, 0.95):
        below, up_to = week.cdf(demand.week(0).quantile(probability)[0] - [1, 0])
        assert below - 0.01 <= probability <= up_to + 0.01
        assert demand.total(4).quantile(probability)[0] == pytest.approx(four.ppf(probability), rel=0.04, abs=1)
    assert demand.paths(4, 1024).mean(axis=2) == pytest.approx(np.full((4, 1), mean), rel=0.03)


@pytest.mark.parametrize("persistence", [-0.3, 0.5, 1.0])
def test_paths_have_the_stated_correlation(persistence):
    paths = JointDemand.negative_binomial(np.full((1, 6), 1e4), 0.001, persistence).paths(6, 1024)
    assert np.corrcoef(paths[:, 0]) == pytest.approx(week_correlation(persistence, 6), abs=0.02)


def test_a_chance_of_being_off_sale_is_a_mass_at_zero():
    found = Distribution(with_chance(100 + 10 * SCORES[None], np.array([0.4])), np.array([40.0]), np.zeros(1))
    assert [found.quantile(p)[0] for p in (0.5, 0.8, 0.96)] == pytest.approx(
        [0, 100, 100 + 10 * stats.norm.ppf(0.9)], rel=0.01
    )


def test_a_blocks_covariances_give_the_papers_step_one_and_the_dense_variance_of_a_sum():
    random = np.random.default_rng(0)
    side = random.normal(size=(80, 25)) + random.normal(size=(80, 1))
    products, x, deviations = Groups(np.repeat([0, 1], [20, 5])), random.normal(size=25), random.random(25)
    found = Covariances.fit(
        side, products, np.ones(25, bool), np.array([True, False]), np.full(2, 0.5), lambda s, k: fit_spikes(s), None
    )
    sums = Sums(
        sparse.csr_array(1.0 * (products.of == [[0], [1]])), np.zeros(2, int), np.zeros(2, int), Groups(np.arange(2))
    )
    prior = Prior(relative_tau=0.4, beta=0.5)
    for product in (0, 1):
        pairs, spikes = products.members(product), found.spikes(product)
        paper = predict(spikes, x[pairs], eta=0, tau=prior.tau(spikes.noise), beta=0.5, shrink=False)
        assert step_one(found, prior, x)[pairs] == pytest.approx(paper.mean)
        dense = spikes.apply(lambda eigenvalues: eigenvalues, np.eye(len(paper.mean)))
        weights = deviations[pairs] / np.sqrt(np.diag(dense))
        assert found.summed_variance(sums, deviations[None])[0, product] == pytest.approx(weights @ dense @ weights)
    assert 1 - found.noise[1] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("unit", [1, 0.001, 12, 3.3e6])
def test_the_step_is_the_greatest_common_divisor(unit):
    random = np.random.default_rng(0)
    amounts = np.column_stack([random.poisson(40, 30), 6 * random.poisson(3, 30), random.gamma(2, 10, 30)])
    assert own_steps(unit * amounts, Groups(np.arange(3)))[0][-1] == pytest.approx([unit, 6 * unit, 0])
