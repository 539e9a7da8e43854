"""Simulated side information, and the golden cases from the authors' R packages (casp 1.0.0 and POET)."""

import json
from pathlib import Path

import numpy as np

GOLDEN = ["dense_a", "equal_chains", "tall", "wide"]


def golden(name):
    def arrays(fields):
        return {key: np.array(value) if isinstance(value, list) else value for key, value in fields.items()}

    return json.loads((Path(__file__).parent / "golden" / f"{name}.json").read_text(), object_hook=arrays)


def spiked(weeks, stores, spikes=(), seed=0, noise=1.0):
    """Side information whose covariance is that of the noise plus the given spikes, and that covariance."""
    rng = np.random.default_rng(seed)
    loadings = np.linalg.qr(rng.normal(size=(stores, len(spikes)))).Q * np.sqrt(spikes)
    side = rng.normal(size=(weeks, len(spikes))) @ loadings.T + np.sqrt(noise) * rng.normal(size=(weeks, stores))
    return side, loadings @ loadings.T + noise * np.eye(stores)


def chains(stores, count):
    return (np.arange(stores) % count == np.arange(count)[:, None]).astype(float)
