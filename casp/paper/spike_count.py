"""How many eigenvalues stand out from the noise (Kritchman and Nadler, 2009)."""

import math

import numpy as np

from casp.paper.spectrum import ROUNDING, Array

LEVEL = 0.0005
_TRACY_WIDOM_QUANTILE = (-1.5 * math.log(4 * math.sqrt(math.pi) * LEVEL)) ** (2 / 3)
# The test takes the noise level as known. With fewer degrees of freedom than this to measure it, it often finds spikes
# in pure noise, so the threshold is raised, at a rate chosen by simulation.
_AMPLE_NOISE_DF, _SMALL_SAMPLE_RATE = 2000, 25
_TOLERANCE = 1e-4  # on the last of Newton's steps, whose error is about its square
_LEAST_NEWTON_SLOPE = 0.25
_MAX_ITERATIONS = 200


def count_spikes(eigenvalues: Array, stores: int, df: float) -> tuple[int, Array]:
    """K, and the threshold that each eigenvalue had to pass; after the last test its threshold is repeated."""
    k = np.arange(1, int(min(stores, df, len(eigenvalues))) // 2 + 1, dtype=float)
    if not len(k):
        return 0, np.full(len(eigenvalues), eigenvalues[0])
    root_df, root_rest = math.sqrt(df - 0.5), np.sqrt(stores - k - 0.5)
    centre = (root_df + root_rest) ** 2 / df
    edge = centre + _TRACY_WIDOM_QUANTILE * np.sqrt(centre / df) * np.cbrt(1 / root_df + 1 / root_rest)
    edge *= np.exp(_SMALL_SAMPLE_RATE * np.maximum(1 / ((stores - k) * (df - k)) - 1 / _AMPLE_NOISE_DF, 0))
    start = (eigenvalues.sum() - np.cumsum(eigenvalues[: len(k)])) / (stores - k)
    # The correction only raises the noise level, so nothing after the first failure without it needs testing.
    tested = min(_passes(eigenvalues, start * edge) + 1, len(k))
    thresholds = edge[:tested] * _corrected_noise(eigenvalues[:tested], start[:tested], stores - k[:tested], df)
    count = _passes(eigenvalues, thresholds)
    return count, thresholds[np.minimum(np.arange(len(eigenvalues)), min(count, tested - 1))]


def _passes(eigenvalues: Array, thresholds: Array) -> int:
    failed = eigenvalues[: len(thresholds)] <= thresholds
    return int(failed.argmax()) if failed.any() else len(thresholds)


def _corrected_noise(leading: Array, start: Array, rest: Array, df: float) -> Array:
    """The fixed point of the noise level for every k at once: row k - 1 takes the first k eigenvalues as spikes.

    The paper's update is convex in the noise level, so Newton's steps climb to its fixed point and never past it.
    """
    is_spike, count = np.tri(len(leading)), np.arange(1, len(leading) + 1)
    spike_sum, lower_edge = np.cumsum(leading), (1 + np.sqrt(rest / df)) ** 2
    slope, floor = 1 - rest / df, (ROUNDING * leading) ** 2
    noise = start
    for _ in range(_MAX_ITERATIONS):
        linear = leading + (noise * slope)[:, None]
        root = np.sqrt(np.maximum(linear * linear - np.multiply.outer(4 * noise, leading), floor))
        updated = start + (spike_sum - np.vecdot(is_spike, linear + root) / 2) / rest
        rate = (np.vecdot(is_spike, (2 * leading - linear * slope[:, None]) / root) - count * slope) / (2 * rest)
        # A row stops once its smallest root turns complex.
        step = (leading > noise * lower_edge) * (updated - noise) / np.maximum(1 - rate, _LEAST_NEWTON_SLOPE)
        noise = noise + step
        if (step <= _TOLERANCE * noise).all():
            break
    return noise
