import numpy as np
import pytest
from scipy.stats import multivariate_normal

from casp.paper.marginal_likelihood import BETAS, SCALES, maximise
from casp.paper.spikes import Spikes, fit_spikes
from tests.statistics.samples import spiked


def draws(sigma, tau, beta, count):
    eigenvalues, vectors = np.linalg.eigh(sigma)
    noise = np.random.default_rng(1).normal(size=(count, len(sigma)))
    return noise * np.sqrt(eigenvalues + tau * eigenvalues**beta) @ vectors.T


def test_picks_the_grid_point_with_the_highest_dense_likelihood():
    sigma = spiked(1, 8, [30, 9])[1] + np.diag(np.linspace(0, 1, 8))
    spikes, x = Spikes.from_covariance(sigma, 2), draws(sigma, 2, 1, 5)
    eigenvalues, vectors = np.linalg.eigh(sigma)

    def likelihood(tau, beta):
        return multivariate_normal.logpdf(x, cov=sigma + tau * (vectors * eigenvalues**beta) @ vectors.T).sum()

    grid = [(scale * spikes.noise ** (1 - beta), beta) for beta in BETAS for scale in SCALES[40:65]]
    assert maximise(spikes, x) == pytest.approx(max(grid, key=lambda point: likelihood(*point)))


@pytest.mark.parametrize(("tau", "beta"), [(0.3, 1), (1, 1.75)])
def test_recovers_the_prior_from_estimated_spikes(tau, beta):
    side, sigma = spiked(150, 200, np.linspace(80, 20, 10))
    spikes, x = fit_spikes(side), draws(sigma, tau, beta, 100)
    assert maximise(spikes, x) == pytest.approx((tau, beta), rel=0.3)
    assert maximise(spikes, x, tau=tau) == (tau, beta)
    assert maximise(spikes, x, beta=1.1)[1] == 1.1


def test_units_change_only_the_units_of_tau():
    side, sigma = spiked(60, 1200, [900, 300])
    x = draws(sigma[:400, :400], 0.5, 0.5, 1)[0]
    tau, beta = maximise(fit_spikes(side[:, :400]), x)
    assert tau > 0
    assert maximise(fit_spikes(side[:, :400] * 1e4), x * 1e4) == pytest.approx((tau * 1e8 ** (1 - beta), beta))


def test_without_spikes_tau_is_the_excess_variance_of_what_was_seen():
    spikes = fit_spikes(spiked(50, 100)[0])
    x = np.where(np.arange(100) < 50, np.nan, 2.0)
    assert maximise(spikes, x) == pytest.approx((4 - spikes.noise, 0), rel=0.13)
    assert maximise(spikes, 0 * x)[0] == 0
