"""The papers' formulas, transcribed naively with dense n x n matrices: the reference for tests and benchmarks."""

from typing import NamedTuple

import numpy as np


class DenseSpikes(NamedTuple):
    k: int
    eigenvalues: np.ndarray
    noise: float
    zeta: np.ndarray
    vectors: np.ndarray


def count_spikes(lam, n, df):
    s = (-1.5 * np.log(4 * np.sqrt(np.pi) * 0.0005)) ** (2 / 3)
    cap = min(n, df) // 2
    for k in range(1, cap + 1):
        sigma2 = (lam.sum() - lam[:k].sum()) / (n - k)
        for _ in range(200):
            b = lam[:k] + sigma2 - sigma2 * (n - k) / df
            discriminant = b**2 - 4 * lam[:k] * sigma2
            if (discriminant < 0).any():
                break
            previous, sigma2 = sigma2, (lam.sum() - ((b + np.sqrt(discriminant)) / 2).sum()) / (n - k)
            if abs(sigma2 - previous) < 1e-10 * sigma2:
                break
        mu = (np.sqrt(df - 0.5) + np.sqrt(n - k - 0.5)) ** 2 / df
        spread = np.sqrt(mu / df) * (1 / np.sqrt(df - 0.5) + 1 / np.sqrt(n - k - 0.5)) ** (1 / 3)
        small_sample = np.exp(25 * max(1 / ((n - k) * (df - k)) - 1 / 2000, 0))
        if lam[k - 1] <= sigma2 * (mu + s * spread) * small_sample:
            return k - 1
    return cap


def fit_spikes(side) -> DenseSpikes:
    m, n = side.shape
    rho = n / (m - 1)
    lam, p = np.linalg.eigh(np.cov(side, rowvar=False))
    lam, p = lam[::-1], p[:, ::-1]

    def psi(values, l0):
        t = values / l0 + 1 - rho
        return l0 * (t + np.sqrt(t**2 - 4 * values / l0)) / 2

    for k in range(count_spikes(lam, n, m - 1), -1, -1):
        plain = (lam.sum() - lam[:k].sum()) / (n - k)
        noise = plain * (1 + rho * (k + (1 / (psi(lam[:k], plain) / plain - 1)).sum()) / (n - k))
        if (lam[:k] > noise * (1 + np.sqrt(rho)) ** 2).all():
            x = psi(lam[:k], noise) / noise
            zeta2 = (1 - rho / (x - 1) ** 2) / (1 + rho / (x - 1))
            if (zeta2 >= 0.1).all():
                break
    return DenseSpikes(k, x * noise, noise, np.sqrt(zeta2), p[:, :k])


def predict(spikes, x, *, eta, tau, beta, aggregation=None, m0=1):
    """Mean, variance and shrinkage factors."""
    n, l0 = len(x), spikes.noise
    terms = list(zip(spikes.eigenvalues, spikes.zeta, spikes.vectors.T, strict=True))

    def big_h(h):
        return h(l0) * np.eye(n) + sum((h(ell) - h(l0)) / zeta**2 * np.outer(p, p) for ell, zeta, p in terms)

    def g(ell):
        return 1 / (1 + ell ** (1 - beta) / tau)

    excess = np.zeros((n, n)) + sum(((g(ell) - g(l0)) / zeta**2) ** 2 * np.outer(p, p) for ell, zeta, p in terms)
    if aggregation is None:
        a = np.eye(n)
        gain, c = big_h(g), big_h(lambda ell: ell)
        signal, posterior = big_h(lambda ell: tau * ell**beta * g(ell)), big_h(lambda ell: ell * g(ell))
    else:
        a = aggregation
        c, b = a @ big_h(lambda ell: ell) @ a.T, tau * a @ big_h(lambda ell: ell**beta) @ a.T
        gain = b @ np.linalg.inv(b + c)
        signal, posterior, excess = gain @ b, gain @ c, a @ excess @ a.T
    f = np.clip(np.diag(signal) / np.diag(signal + (l0 + tau * l0**beta) * excess), 0, 1)
    return a @ eta + f * (gain @ (a @ (x - eta))), np.diag(posterior + c / m0), f


def bayes_rule(sigma, x, *, eta, tau, beta, aggregation):
    """Mean and variance of A Y given A X, when the covariance is known."""
    lam, p = np.linalg.eigh(sigma)
    a = aggregation
    c, b = a @ sigma @ a.T, tau * a @ (p * lam**beta) @ p.T @ a.T
    posterior = np.linalg.inv(np.linalg.inv(c) + np.linalg.inv(b))
    return a @ eta + posterior @ np.linalg.solve(c, a @ (x - eta)), np.diag(posterior + c)
