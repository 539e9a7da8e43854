import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from casp.errors import InputError
from casp.paper.spikes import fit_spikes
from tests.statistics import dense
from tests.statistics.samples import GOLDEN, golden, spiked

WEEK, STORE = np.indices((80, 200))
RANDOM = np.random.default_rng(7)
GAPS = {
    "empty weeks": WEEK % 4 == 0,
    "scattered": RANDOM.random(WEEK.shape) < 0.25,
    "a region shut": (WEEK >= 30) & (WEEK < 55) & (STORE < 40),
    "most stores opened late": (WEEK < 50) & (STORE < 140),
    "stores opening one by one": RANDOM.integers(-40, 78, 200) > WEEK,
    "weeks half reported": RANDOM.random(WEEK.shape) < RANDOM.random((80, 1)) ** 2,
}


def total_variance(spikes):
    return spikes.apply(lambda x: x, np.ones(len(spikes.vectors))).sum()


@pytest.mark.parametrize("name", GOLDEN)
def test_matches_the_authors_package(name):
    case = golden(name)
    spikes = fit_spikes(case["input"]["side"])
    for field, expected in case["spikes"].items():
        assert_allclose(getattr(spikes, field), expected, rtol=1e-10)


@pytest.mark.parametrize("seed", range(30))
def test_many_weak_spikes_are_counted_as_in_the_dense_transcription(seed):
    rng = np.random.default_rng(seed)
    weeks, stores = rng.integers(10, 100, 2)
    side, _ = spiked(weeks, stores, 200 * rng.uniform(0.3, 0.95) ** np.arange(stores), seed)
    spikes, expected = fit_spikes(side), dense.fit_spikes(side)
    assert spikes.k == expected.k
    assert_allclose([spikes.noise, *spikes.eigenvalues], [expected.noise, *expected.eigenvalues], rtol=1e-8)
    assert (spikes.sample_eigenvalues > spikes.thresholds)[: spikes.k].all()


@pytest.mark.parametrize(
    "shape", [(2, 2), (3, 3), (4, 20), (7, 7), (12, 4), (50, 2), (200, 10), (40, 40), (10, 50), (8, 3000), (2, 500)]
)
def test_pure_noise_has_no_spikes_at_any_shape(shape):
    fits = [fit_spikes(np.random.default_rng(seed).normal(size=shape)) for seed in range(200)]
    assert sum(fit.k for fit in fits) <= 1
    assert np.mean([fit.noise for fit in fits]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("pattern", GAPS)
def test_gaps_invent_no_spikes(pattern):
    spikes = fit_spikes(np.where(GAPS[pattern], np.nan, 50 + spiked(80, 200)[0]))
    assert (spikes.k, spikes.noise) == (0, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("pattern", GAPS)
def test_gaps_neither_multiply_nor_weaken_real_spikes(pattern):
    side = spiked(80, 200, [200, 60])[0] + np.random.default_rng(1).normal(size=(80, 1))
    spikes = fit_spikes(np.where(GAPS[pattern], np.nan, side))
    assert (spikes.k, spikes.noise) == (3, pytest.approx(1, abs=0.1))
    assert total_variance(spikes) == pytest.approx(total_variance(fit_spikes(side)), rel=0.2)
    assert_allclose(spikes.vectors.T @ spikes.vectors, np.eye(3), atol=1e-12)
    assert_allclose(fit_spikes(np.where(GAPS[pattern], np.nan, 1e6 * side)).eigenvalues, 1e12 * spikes.eigenvalues)


def test_constant_and_empty_stores_leave_the_others_as_they_were():
    side, _ = spiked(60, 30, [40, 20])
    idle = np.tile([0, 0.1, np.nan], (60, 10))
    alone, together = fit_spikes(side), fit_spikes(np.hstack([side, idle]))
    assert_allclose([together.noise, *together.eigenvalues], [alone.noise, *alone.eigenvalues])
    assert_array_equal(together.vectors[30:], 0)


@pytest.mark.parametrize(
    ("side", "noise"),
    [
        (np.empty((0, 4)), 1),
        ([[1, 2, 3]], 1),
        (np.full((5, 3), np.nan), 1),
        (np.full((9, 3), 5), 0),
        (np.zeros((9, 3)), 0),
        ([[1, 5], [3, 9]], 5),
        ([[1], [2], [6]], 7),
        ([[1, np.nan], [3, np.nan], [np.nan, 5], [np.nan, 7]], 2),
    ],
)
def test_too_little_data_gives_no_spikes_and_the_plain_variance(side, noise):
    spikes = fit_spikes(side)
    assert (spikes.k, spikes.noise) == (0, pytest.approx(noise))
    assert spikes.noise > 0


def test_spikes_near_the_phase_transition_are_kept_only_with_a_margin():
    fits = [
        fit_spikes(spiked(50, 200, [strength], seed)[0], k=2) for seed, strength in enumerate(np.linspace(1, 5, 60))
    ]
    assert {fit.k for fit in fits} >= {0, 1}
    assert min(fit.zeta.min(initial=1) for fit in fits) ** 2 >= 0.1


def test_fixed_k_and_data_of_low_rank():
    side, _ = spiked(60, 30, [40, 20, 10])
    assert [fit_spikes(side, k=k).k for k in (0, 2)] == [0, 2]
    for k in (None, 1000):
        spikes = fit_spikes(spiked(60, 30, [40, 20, 10], noise=0)[0], k=k)
        assert spikes.k < 3
        assert spikes.noise > 0.1


def test_uncorrected_spikes_are_the_samples_own():
    side, _ = spiked(30, 90, [80, 40])
    spikes, sample = fit_spikes(side, corrected=False), np.linalg.eigvalsh(np.cov(side.T))[::-1]
    assert_allclose([*spikes.eigenvalues, spikes.noise, *spikes.zeta], [*sample[:2], sample[2:].mean(), 1, 1])


def test_fewer_degrees_of_freedom_allow_for_a_removed_trend():
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, 30), 10)).Q
    side = spiked(30, 600)[0]
    spikes = fit_spikes(side - trends @ trends.T @ side, df=20)
    assert (spikes.k, spikes.noise) == (0, pytest.approx(1, abs=0.03))


@pytest.mark.parametrize(
    ("side", "k", "message"),
    [([1, 2], None, "weeks x stores"), ([[1], [np.inf]], None, "infinite"), ([[1]], -1, "k = -1")],
)
def test_mistakes_are_named(side, k, message):
    with pytest.raises(InputError, match=message):
        fit_spikes(side, k=k)
