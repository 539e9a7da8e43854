"""Fitting the spikes and predicting, beside the dense formulas and beside the least that any fit must do."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import casp
from benchmarks.bench import Bench
from benchmarks.table import Table, at_least, at_most
from benchmarks.timing import seconds
from tests.statistics import dense, samples

WEEKS, SPIKES, CHAINS = 100, 26, 31


def run(bench: Bench) -> Iterator[Table]:
    stores, repeats = bench.size((1200, 300), quick=(300, 20))
    side, _ = samples.spiked(WEEKS, stores, np.linspace(600, 60, SPIKES))
    x, levels = np.random.default_rng(1).normal(size=stores), (None, samples.chains(stores, CHAINS))

    def ours() -> int:
        spikes = casp.fit_spikes(side)
        for level in levels:
            casp.predict(spikes, x, eta=0, tau=0.5, beta=0.25, aggregation=level)
        return spikes.k

    def transcribed() -> None:
        spikes = dense.fit_spikes(side)
        for level in levels:
            dense.predict(spikes, x, eta=np.zeros(stores), tau=0.5, beta=0.25, aggregation=level)

    with threadpool_limits(1):
        fast, slow, bare = (
            1000 * seconds(ours, repeats),
            1000 * seconds(transcribed, 2),
            1000 * seconds(lambda: np.linalg.eigh(side @ side.T), repeats),
        )
    yield Table(
        f"Fit {ours()} spikes to {stores:,} stores and {WEEKS} weeks, then predict the stores and {CHAINS} chains",
        [
            {"beside": "the dense transcription", "its ms": slow, "CASP's ms": fast} | at_least(slow / fast, 100),
            {"beside": "the Gram matrix and its eigenvectors", "its ms": bare, "CASP's ms": fast}
            | at_most(fast / bare, 3),
        ],
        "One thread; the fastest of several runs.",
    )
