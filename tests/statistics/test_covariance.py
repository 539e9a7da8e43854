from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.decomposition import FactorAnalysis

from casp.covariance import MAX_DENSE_STORES, bcv, factmle, poet
from casp.covariance.factmle import steps
from casp.errors import InputError
from tests.statistics.samples import GOLDEN, golden, spiked

ESTIMATORS = pytest.mark.parametrize(
    "estimator", [lambda side: poet(side, 2), bcv, lambda side: factmle(side, 2)], ids=["poet", "bcv", "factmle"]
)


def unequal_noise(weeks, stores, k, seed=0):
    rng = np.random.default_rng(seed)
    noise, loadings = np.exp(rng.uniform(-1.5, 1.5, stores)), rng.normal(size=(k, stores))
    side = rng.normal(size=(weeks, k)) @ loadings + np.sqrt(noise) * rng.normal(size=(weeks, stores))
    return side + 100, loadings.T @ loadings + np.diag(noise)


@pytest.mark.parametrize("name", GOLDEN)
def test_poet_matches_the_r_package(name):
    case = golden(name)
    sigma, _ = poet(case["input"]["side"], case["spikes"]["k"])
    a = case["input"]["aggregation"]
    assert_allclose(np.diag(sigma), case["poet"]["diagonal"], rtol=1e-10)
    assert_allclose(a @ sigma @ a.T, case["poet"]["aggregated"], rtol=1e-9)


def test_poet_raises_its_threshold_until_positive_definite():
    sigma, _ = poet(spiked(10, 150, [500, 400, 300])[0], 0)
    assert np.linalg.eigvalsh(sigma)[0] > 0
    assert np.count_nonzero(sigma) > 150


@pytest.mark.parametrize(("weeks", "stores", "k"), [(60, 50, 0), (60, 50, 4), (25, 300, 0), (25, 300, 3), (200, 25, 2)])
def test_bcv_finds_a_planted_rank_under_unequal_noise(weeks, stores, k):
    side, truth = unequal_noise(weeks, stores, k)
    sigma, found = bcv(side)
    assert found == k
    assert_allclose(np.diag(sigma), side.var(axis=0, ddof=1))
    assert np.corrcoef(np.log(np.diag(np.linalg.inv(sigma))), np.log(np.diag(np.linalg.inv(truth))))[0, 1] > 0.9


def test_factmle_agrees_with_scikit_learn():
    side, _ = unequal_noise(300, 20, 3)
    expected = FactorAnalysis(3, tol=1e-10, svd_method="lapack").fit(side).get_covariance()
    assert_allclose(factmle(side, 3)[0], expected, atol=1e-3)


@pytest.mark.parametrize(("weeks", "stores"), [(100, 12), (15, 40)])
def test_factmle_likelihood_never_falls(weeks, stores):
    side, _ = unequal_noise(weeks, stores, 3)
    values = side - side.mean(axis=0)
    models = list(islice(steps(values, 5), 30))
    likelihoods = np.array([multivariate_normal(cov=model.covariance).logpdf(values).mean() for model in models])
    assert (np.diff(likelihoods) > -1e-9).all()
    assert likelihoods[-1] > likelihoods[0] + 0.1
    assert_allclose([model.deviance for model in models], -2 * likelihoods - stores * np.log(2 * np.pi))


def test_factmle_without_factors_is_the_diagonal():
    side, _ = unequal_noise(20, 6, 1)
    assert_allclose(factmle(side, 0)[0], np.diag(side.var(axis=0)))


@ESTIMATORS
def test_gaps_and_constant_stores_change_little(estimator):
    side, _ = unequal_noise(80, 30, 2)
    damaged = np.column_stack([side, np.full(80, 5)])
    damaged[:30, :8] = damaged[50] = np.nan
    (expected, _), (sigma, k) = estimator(side), estimator(damaged)
    assert k == 2
    assert np.linalg.norm(sigma[:30, :30] - expected) < 0.15 * np.linalg.norm(expected)
    assert np.flatnonzero(sigma[30]).tolist() == [30]


@ESTIMATORS
@pytest.mark.parametrize("stores", [1, 2, 3, 12])
@pytest.mark.parametrize("weeks", [0, 1, 2, 3, 4, 12])
def test_tiny_and_degenerate_data_give_a_positive_definite_matrix(estimator, weeks, stores):
    rng = np.random.default_rng(0)
    side = rng.normal(size=(weeks, stores))
    for case in (side, 0 * side, side[:, [0] * stores], side > 1, np.where(side > 0.5, np.nan, side)):
        sigma, k = estimator(case)
        assert np.linalg.eigvalsh(sigma)[0] > 0
        assert 0 <= k < stores


@ESTIMATORS
def test_units_change_nothing_else(estimator):
    side, _ = unequal_noise(30, 20, 2)
    assert_allclose(estimator(side * 1e6)[0], estimator(side)[0] * 1e12, rtol=1e-6)


@ESTIMATORS
def test_too_many_stores_are_refused(estimator):
    with pytest.raises(InputError, match="at most 3,000 stores"):
        estimator(np.zeros((3, MAX_DENSE_STORES + 1)))
