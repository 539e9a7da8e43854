"""The six simulated settings of the CASP paper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from casp.paper.spectrum import Array

STORES, FACTORS, AGGREGATES = 200, 10, 20
SIDE_WEEKS = tuple(range(15, 51, 5))

Draw = Callable[[np.random.Generator], Array]


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    covariance: Draw
    aggregation: Draw | None
    tau: float
    beta: float
    loss: Literal["check", "linex"]
    loss_range: tuple[float, float]  # of each coordinate's shortage cost (holding costs the rest of 1), or asymmetry


def _spiked(largest: float, smallest: float, rng: np.random.Generator) -> Array:
    vectors = np.linalg.qr(rng.normal(size=(STORES, FACTORS))).Q
    return np.asarray(np.eye(STORES) + vectors * (np.linspace(largest, smallest, FACTORS) - 1) @ vectors.T)


def _unequal_noise(loading_size: float, rng: np.random.Generator) -> Array:
    loadings = rng.normal(0, loading_size, (STORES, FACTORS))
    return np.asarray(loadings @ loadings.T + np.diag(rng.uniform(0.5, 1.5, STORES)))


def _autoregressive(_: np.random.Generator) -> Array:
    return np.asarray(0.9 ** np.abs(np.subtract.outer(np.arange(STORES), np.arange(STORES))))


def _averages(density: float, rng: np.random.Generator) -> Array:
    weights = rng.random((AGGREGATES, STORES)) * (rng.random((AGGREGATES, STORES)) < density)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


_DENSE, _SPARSE = partial(_averages, 1), partial(_averages, 0.1)
EXPERIMENTS = (
    Experiment("1a", "spikes 80 to 20, stores", partial(_spiked, 80, 20), None, 0.5, 0.25, "check", (0.9, 0.95)),
    Experiment("1b", "spikes 25 to 5, stores", partial(_spiked, 25, 5), None, 1, 1.75, "linex", (-2, -1)),
    Experiment("2a", "unequal noise, dense A", partial(_unequal_noise, 0.5), _DENSE, 0.5, 0.25, "linex", (1, 2)),
    Experiment("2b", "weaker factors, dense A", partial(_unequal_noise, 0.25), _DENSE, 0.01, 2, "linex", (1, 2)),
    Experiment("3a", "AR(1), sparse A", _autoregressive, _SPARSE, 1, 0.5, "check", (0.9, 0.95)),
    Experiment("3b", "AR(1), sparse A", _autoregressive, _SPARSE, 0.5, 2, "check", (0.9, 0.95)),
)
