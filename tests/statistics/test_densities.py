from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from casp import densities
from casp.errors import InputError

X = np.array([3.0, -1, 2, 0, 1, 3])
V_X, V_Y = 2.0, 0.5
FAMILY = {
    "james-stein": densities.empirical_bayes,
    "subspace": partial(densities.empirical_bayes, subspace=np.vander(np.arange(6), 2)),
    "mixture": partial(densities.multiple_shrinkage, targets=[0, 2, X], weights=[2, 1, 1]),
    "harmonic": densities.harmonic,
}


@pytest.mark.parametrize(
    ("build", "mean", "variance"),
    [
        (densities.empirical_bayes, X * 2 / 3, V_Y + V_X * 2 / 3),
        (densities.marginal_mle, X / 2, V_Y + V_X / 2),
        (densities.flat, X, V_X + V_Y),
        (densities.plug_in, X, V_Y),
        (partial(densities.oracle, theta=2), X * 2 / 3, V_Y + V_X * 2 / 3),
        (partial(densities.empirical_bayes, k=100, target=1), np.ones(6), V_Y),
        (partial(densities.empirical_bayes, target=1), 1 + (X - 1) * 3 / 7, V_Y + V_X * 3 / 7),
        (partial(densities.empirical_bayes, separate_variance=True), X * 2 / 3, V_Y + V_X * 7 / 9),
    ],
)
def test_normal_densities_against_worked_values(build, mean, variance):
    density, y = build(X, V_X, V_Y), np.arange(12.0).reshape(2, 6)
    assert_allclose(density.log_density(y), stats.multivariate_normal(mean, variance).logpdf(y))
    assert_allclose(density.quantile(0.9), stats.norm.ppf(0.9, mean, np.sqrt(variance)))


def test_a_subspace_is_left_unshrunk():
    density = densities.empirical_bayes(X, V_X, V_Y, subspace=np.ones((6, 2)))
    kept, along = 1 - 3 * V_X / (6 * X.var()), np.full((6, 6), 1 / 6)
    expected = stats.multivariate_normal(
        X.mean() + kept * (X - X.mean()), (V_Y + kept * V_X) * np.eye(6) + (1 - kept) * V_X * along
    )
    assert_allclose(density.log_density(-X), expected.logpdf(-X))


def test_james_stein_factor():
    factor = densities.james_stein_factor
    assert [factor(X), factor([*X, np.nan]), factor(X, k=6)] == pytest.approx([5 / 6, 5 / 6, 3 / 4])
    assert [factor(0 * X), factor([0, 0]), factor([])] == [0, 1, 1]


@pytest.mark.parametrize("name", FAMILY)
def test_samples_come_from_the_density(name):
    """Importance weights from the flat prior's density average 1, and give the samples' moments."""
    density, proposal = FAMILY[name](X, V_X, V_Y), densities.flat(X, V_X, 1.5)
    y = proposal.sample(100_000, 0)
    weights = np.exp(density.log_density(y) - proposal.log_density(y))
    draws = density.sample(20_000, 1)
    assert weights.mean() == pytest.approx(1, abs=0.02)
    assert_allclose(draws.mean(axis=0), np.average(y, axis=0, weights=weights), atol=0.06)
    assert_allclose(np.cov(draws.T), np.cov(y.T, aweights=weights), atol=0.1)
    if name != "harmonic":
        assert_allclose((draws <= density.quantile(0.8)).mean(axis=0), 0.8, atol=0.01)


@pytest.mark.parametrize(("p", "scale"), [(3, 1), (6, 0), (6, 3), (400, 0.01), (400, 1)])
def test_harmonic_density_is_a_mixture_over_normal_priors(p, scale):
    x, y = scale * np.random.default_rng(0).normal(size=(2, p))
    density = densities.harmonic(x, V_X, V_Y)

    def posterior(shrunk):
        return shrunk ** (p / 2 - 2) * np.exp((1 - shrunk) * (x @ x) / (2 * V_X))

    def joint(shrunk):
        normal = stats.norm.logpdf(y, (1 - shrunk) * x, np.sqrt(V_Y + (1 - shrunk) * V_X)).sum()
        return posterior(shrunk) * np.exp(normal - log_density)

    log_density = density.log_density(y)
    assert integrate.quad(joint, 0, 1)[0] == pytest.approx(integrate.quad(posterior, 0, 1)[0], rel=1e-5)
    assert np.isfinite(density.sample(3, 0)).all()


@pytest.mark.parametrize(
    ("p", "v", "signal", "expected"),
    [
        (10, 1, 0, (0, 0.544298, 3.465736)),
        (10, 1, 10, (2.027326, 2.480329, 3.465736)),
        (20, 1, 80, (5.877867, 6.064935, 6.931472)),
        (20, 0.5, 20, (6.931472, 7.800811, 10.986123)),
        (100, 2, 100, (11.157178, 11.433316, 20.273255)),
    ],
)
def test_risks_match_independent_values(p, v, signal, expected):
    risks = densities.oracle_risk(p, v, signal), densities.kl_risk(p, v, signal), densities.flat_risk(p, v)
    assert risks == pytest.approx(expected, abs=1e-6)
    assert densities.kl_risk(p, v, signal, k=0) == pytest.approx(expected[2])


@pytest.mark.parametrize(
    ("build", "risk"),
    [
        (densities.harmonic, densities.harmonic_risk),
        (densities.plug_in, lambda p, v, _: densities.plug_in_risk(p, v)),
        (densities.marginal_mle, partial(densities.kl_risk, k=6)),
        (
            partial(densities.empirical_bayes, separate_variance=True),
            partial(densities.kl_risk, separate_variance=True),
        ),
    ],
)
def test_risks_match_simulation(build, risk):
    rng, theta = np.random.default_rng(0), X / 2
    truth = densities.plug_in(theta, V_X, V_Y)
    # Sobol points keep the simulation small.
    past = stats.qmc.MultivariateNormalQMC(theta, V_X * np.eye(6), rng=rng).random(1024)
    futures = truth.sample(1024 * 40, rng).reshape(1024, 40, 6)
    losses = [truth.log_density(y) - build(x, V_X, V_Y).log_density(y) for x, y in zip(past, futures, strict=True)]
    assert np.mean(losses) == pytest.approx(risk(6, V_Y / V_X, theta @ theta / V_X), rel=0.015)


@pytest.mark.parametrize("v", [0.2, 1, 5])
@pytest.mark.parametrize("p", [3, 10, 100, 2000])
def test_oracle_inequality(p, v):
    for signal in p * np.array([0, 0.01, 0.3, 1, 10, 1000]):
        excess = densities.kl_risk(p, v, signal) - densities.oracle_risk(p, v, signal)
        assert 0 <= excess <= densities.oracle_gap(v)


@pytest.mark.parametrize(("p", "v"), [(11, 1), (30, 0.5), (8, 5), (200, 0.2)])
def test_minimax_range_solves_inequality_16_and_beats_the_flat_prior(p, v):
    for k in densities.minimax_range(p, v):
        assert (1 + 2 * v) / (1 + v) * p - 4 - k == pytest.approx((4 * k + 6) / (k * v) + 8 / (k * v**2))
        assert max(densities.kl_risk(p, v, signal, k) for signal in (0, p, 5 * p, 100 * p)) < densities.flat_risk(p, v)


def test_no_minimax_range_below_the_least_dimension():
    assert [densities.minimax_range(p, v) for p, v in [(10, 1), (1, 0.01)]] == [None, None]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: densities.flat(X, -1), "positive"),
        (lambda: densities.flat([X, X]), "one vector"),
        (lambda: densities.flat(X).log_density([1, 2]), "6 values"),
        (lambda: densities.empirical_bayes(X, k=-1), "at least 0"),
        (lambda: densities.empirical_bayes(X, target=[1, 2]), "6 of them"),
        (lambda: densities.empirical_bayes(X, subspace=np.ones((2, 6))), "columns"),
        (lambda: densities.multiple_shrinkage(X, targets=[0, 1], weights=[1]), "a weight for each"),
        (lambda: densities.harmonic([1, 2]), "3 dimensions"),
        (lambda: densities.kl_risk(5, 0, 1), "v > 0"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
