import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from casp.errors import InputError
from casp.paper.prediction import Prediction, predict
from casp.paper.spikes import Spikes, fit_spikes
from tests.statistics import dense
from tests.statistics.samples import GOLDEN, chains, golden, spiked

SIDE, SIGMA = spiked(50, 40, [60, 30, 15])
SPIKES = fit_spikes(SIDE)
X, ETA = np.random.default_rng(1).normal(size=(2, 40))
CHAINS = chains(40, 5)
LEVELS = pytest.mark.parametrize("a", [None, CHAINS], ids=["stores", "chains"])


def forecast(a=None, **changes):
    return predict(**{"spikes": SPIKES, "x": X, "eta": ETA, "tau": 0.5, "beta": 0.25, "aggregation": a} | changes)


@pytest.mark.parametrize("name", GOLDEN)
@pytest.mark.parametrize(
    ("level", "form"), [("store", None), ("aggregate", np.array), ("aggregate", sparse.coo_matrix)]
)
def test_matches_the_authors_package(name, level, form):
    case = golden(name)
    given, expected = case["input"], case[level]
    side, a = given.pop("side"), given.pop("aggregation")
    result = predict(fit_spikes(side), **given, aggregation=form and form(a))
    assert_allclose(result.shrinkage, expected["shrinkage"], rtol=1e-10)
    assert_allclose(result.quantile(0.95), expected["quantile_95"], rtol=1e-10)
    assert_allclose(result.linex(expected["linex_a"]), expected["linex"], rtol=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_matches_the_dense_transcription(seed):
    rng = np.random.default_rng(seed)
    weeks, stores, rows = rng.integers(20, 80), rng.integers(15, 90), rng.integers(1, 12)
    side, _ = spiked(weeks, stores, rng.uniform(1, 60, seed % 7), seed)
    a = [None, chains(stores, rows) * rng.uniform(1, 9, stores), rng.normal(size=(rows, stores))][seed % 3]
    x, eta = rng.normal(size=(2, stores))
    options = {"eta": eta, "tau": rng.lognormal(), "beta": rng.uniform(0, 2), "aggregation": a, "m0": 1 + seed % 4}
    result = predict(fit_spikes(side), x, **options)
    expected = dense.predict(dense.fit_spikes(side), x, **options)
    assert_allclose([result.mean, result.variance, result.shrinkage], expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("a", [None, CHAINS, np.random.default_rng(0).normal(size=(6, 40))])
def test_a_dense_covariance_gives_the_exact_bayes_rule(a):
    sigma = SIGMA + np.diag(np.linspace(0, 2, 40))
    result = forecast(a, spikes=Spikes.from_covariance(sigma, 3))
    expected = dense.bayes_rule(sigma, X, eta=ETA, tau=0.5, beta=0.25, aggregation=np.eye(40) if a is None else a)
    assert_allclose([result.mean, result.variance], expected, rtol=1e-9)


@LEVELS
@pytest.mark.parametrize("beta", [0, 1, 4])
def test_zero_and_infinite_tau_are_the_limits(a, beta):
    matrix = np.eye(40) if a is None else a
    sampling = np.diag(matrix @ SPIKES.apply(lambda x: x, matrix).T)
    certain, flat = forecast(a, tau=0, beta=beta), forecast(a, tau=np.inf, beta=beta)
    assert_allclose([certain.mean, certain.variance], [matrix @ ETA, sampling])
    assert_allclose([flat.mean, flat.variance], [matrix @ X, 2 * sampling])
    assert_allclose(certain.shrinkage, forecast(a, tau=1e-18, beta=beta).shrinkage, rtol=1e-6)


@LEVELS
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_change_nothing_else(a, unit):
    plain = forecast(a)
    scaled = forecast(a, spikes=fit_spikes(SIDE * unit), x=X * unit, eta=ETA * unit, tau=0.5 * unit**1.5)
    assert_allclose(scaled.quantile(0.9), plain.quantile(0.9) * unit)
    assert_allclose(scaled.shrinkage, plain.shrinkage)


@LEVELS
def test_step_one_and_the_naive_rule_have_no_shrinkage_factors(a):
    assert forecast(a).shrinkage.min() < 1
    assert_array_equal(forecast(a, shrink=False).shrinkage, 1)
    assert_array_equal(forecast(a, spikes=fit_spikes(SIDE, corrected=False)).shrinkage, 1)


@LEVELS
def test_many_x_at_once_and_gaps_in_x(a):
    both = forecast(a, x=np.stack([X, np.where(X > 0, np.nan, X)]))
    assert_allclose(both.mean, [forecast(a).mean, forecast(a, x=np.where(X > 0, ETA, X)).mean])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("weights", [np.zeros(5), np.eye(5)[2], np.ones(5)], ids=["empty", "repeated", "total"])
def test_a_dependent_row_is_the_same_sum_of_the_others(form, weights):
    alone, extended = (
        forecast(CHAINS, shrink=False),
        forecast(form(np.vstack([CHAINS, weights @ CHAINS])), shrink=False),
    )
    assert_allclose(extended.mean, [*alone.mean, weights @ alone.mean])
    assert_allclose(extended.variance[:5], alone.variance)
    assert (extended.variance[5] > 0) == weights.any()


@pytest.mark.parametrize("side", [np.ones((0, 3)), np.ones((1, 3)), SIDE[:2, :3], SIDE[:, :1], np.zeros((9, 3))])
@pytest.mark.parametrize("beta", [0, 1, 4])
def test_without_spikes_each_store_moves_part_way_to_x(side, beta):
    n = side.shape[1]
    spikes = fit_spikes(side)
    gain = 1 / (1 + spikes.noise ** (1 - beta))
    for a, size in [(None, 1), (np.ones((1, n)), n), (sparse.csr_array(np.ones((1, n))), n)]:
        result = predict(spikes, np.ones(n), eta=0, tau=1, beta=beta, aggregation=a)
        assert_allclose(result.mean, size * gain)
        assert_allclose(result.variance, size * spikes.noise * (1 + gain))


def test_a_large_partition_needs_no_square_matrix():
    rng = np.random.default_rng(0)
    side = rng.normal(size=(20, 20_000)) + rng.normal(size=(20, 1))
    a = sparse.csr_array((np.ones(20_000), (np.arange(20_000) // 5, np.arange(20_000))))
    tracemalloc.start()
    result = predict(fit_spikes(side), side[0], eta=0, tau=1, beta=1, aggregation=a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * side.nbytes
    assert_allclose(result.mean, a @ side[0] / 2)


def test_each_forecast_minimises_its_own_loss():
    result = Prediction(np.array([10.0, -3.0]), np.array([4.0, 0.25]), np.ones(2))
    outcomes = stats.norm.ppf(np.linspace(0, 1, 100_001)[1:-1, None], result.mean, np.sqrt(result.variance))
    shortage, holding, a = np.array([4, 1]), np.array([1, 3]), np.array([-0.5, 1])
    for best, loss in [
        (result.check(shortage, holding), lambda over: np.maximum(holding * over, -shortage * over)),
        (result.linex(a), lambda over: np.exp(a * over) - a * over - 1),
    ]:
        risks = [loss(best + step - outcomes).mean(axis=0) for step in (-0.02, 0, 0.02)]
        assert_array_equal(np.argmin(risks, axis=0), 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: forecast(tau=-1), "negative"),
        (lambda: forecast(x=X[:3]), "each of 40 stores"),
        (lambda: forecast(eta=np.nan), "finite"),
        (lambda: forecast(CHAINS.T), "one column for each"),
        (lambda: forecast(CHAINS * np.nan), "finite"),
        (lambda: forecast().quantile(95), "between 0 and 1"),
        (lambda: forecast().check(-4, -1), "positive"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
