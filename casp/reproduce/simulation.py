"""Each rule's risk above the Bayes rule's, with tau and beta known.

Only the side information is simulated. Given it, a rule is linear in X, so its error is normal and its risk over
theta, X and Y has a closed form. That takes tens of repetitions where simulating everything takes hundreds.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from casp.covariance import bcv, factmle, poet
from casp.paper.prediction import predict
from casp.paper.spectrum import Array
from casp.paper.spikes import Spikes, fit_spikes
from casp.reproduce.experiments import STORES, Experiment

RULES = ("casp", "casp-step1", "naive-factor", "poet", "bcv", "factmle", "unshrunk")
REFERENCE = "casp-step1"


class World:
    """One draw of an experiment's covariance, aggregation and costs."""

    def __init__(self, experiment: Experiment, rng: np.random.Generator) -> None:
        self.experiment = experiment
        self.truth = Spikes.from_covariance(experiment.covariance(rng), 0)
        self.aggregation = experiment.aggregation(rng) if experiment.aggregation else None
        rows = np.eye(STORES) if self.aggregation is None else self.aggregation
        self.costs = rng.uniform(*experiment.loss_range, len(rows))
        self._cross = self.truth.apply(self._prior, rows)  # Cov(V, X)
        self._target_variance = np.vecdot(self.truth.apply(self._marginal, rows), rows)

    def side_information(self, weeks: int, rng: np.random.Generator) -> Array:
        return self.truth.apply(np.sqrt, rng.normal(size=(weeks, STORES)))

    def risk(self, spikes: Spikes, **changes: Any) -> float:
        """The mean loss over coordinates of the rule that `predict` makes of these spikes."""
        options: dict[str, Any] = {"tau": self.experiment.tau, "beta": self.experiment.beta} | changes
        # The forecasts from the unit vectors are the columns of the rule's matrix.
        columns = predict(spikes, np.eye(STORES), eta=0, aggregation=self.aggregation, **options)
        matrix, at_zero, costs = columns.mean.T, replace(columns, mean=np.zeros(len(self.costs))), self.costs
        variance = self._target_variance + np.vecdot(self.truth.apply(self._marginal, matrix) - 2 * self._cross, matrix)
        if self.experiment.loss == "linex":
            exponent = costs * at_zero.linex(costs)
            return float(np.mean(np.exp(exponent + costs**2 * variance / 2) - exponent - 1))
        margin, spread = at_zero.check(costs, 1 - costs), np.sqrt(variance)
        z = margin / spread
        return float(np.mean(spread * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) + margin * (ndtr(z) - costs)))

    def _prior(self, eigenvalues: Array) -> Array:
        return self.experiment.tau * eigenvalues**self.experiment.beta

    def _marginal(self, eigenvalues: Array) -> Array:
        return eigenvalues + self._prior(eigenvalues)


def excess_risks(
    experiment: Experiment, weeks: int, repetitions: int, seed: int, rules: Sequence[str] = RULES
) -> pl.DataFrame:
    """One row for each rule: its mean K, its excess risk, and that over step 1's, with a standard error."""
    with threadpool_limits(1):
        world, rng = World(experiment, np.random.default_rng(seed)), np.random.default_rng([seed, weeks])
        trials = [row for _ in range(repetitions) for row in _trial(world, world.side_information(weeks, rng), rules)]
        bayes = world.risk(world.truth)
    excess, reference = pl.col("risk") - bayes, pl.col("reference_risk") - bayes
    ratio = excess.mean() / reference.mean()
    return (
        pl.DataFrame(trials, ["method", "k", "risk", "reference_risk"], orient="row")
        .group_by("method", maintain_order=True)
        .agg(
            pl.col("k").mean(),
            excess_risk=excess.mean(),
            ratio=ratio,
            standard_error=(excess - ratio * reference).std() / reference.mean() / math.sqrt(repetitions),
        )
        .select(pl.lit(experiment.name).alias("experiment"), pl.lit(weeks).alias("m"), pl.all())
    )


def _trial(world: World, side: Array, rules: Sequence[str]) -> Iterator[tuple[str, int, float, float]]:
    spikes = fit_spikes(side)
    fits = {
        "naive-factor": lambda: fit_spikes(side, corrected=False),
        "poet": lambda: Spikes.from_covariance(*poet(side, spikes.k)),
        "bcv": lambda: Spikes.from_covariance(*bcv(side)),
        "factmle": lambda: Spikes.from_covariance(*factmle(side, spikes.k)),
    }
    changes: dict[str, dict[str, Any]] = {REFERENCE: {"shrink": False}, "unshrunk": {"tau": math.inf}}
    reference = world.risk(spikes, **changes[REFERENCE])
    for rule in rules:
        fit = fits.get(rule, lambda: spikes)()
        yield rule, fit.k, world.risk(fit, **changes.get(rule, {})), reference
