"""One correction of the structural forecast for all products, learnt from its past errors.

A ridge regression, and then boosted trees on what is left, are fitted to each half of the weeks. Each is believed as
far as it forecast the other half, so with little data, or nothing to find, the correction is next to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import TINY, Array, Groups, Index, Mask, ratio, sample
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.eta import Baseline, Expected
from casp.model.baseline.features import Features
from casp.model.baseline.trees import ROWS_FOR_TREES, Trees, dataset, grow, predict, rounded
from casp.model.tuning import CorrectionTuning
from casp.threads import side_by_side

_RESPONSE = 0.8  # the share of a pair's own response to the lift that is believed
_FOLD_WEEKS = 4
_RANGE_FOLLOWED = 1.5  # times the range seen
_MIDDLING_NOISE = 0.2  # a relative variance
_LARGEST_TO_LEARN_FROM = 3.0  # standard deviations
_LARGEST_CORRECTION = 1.5  # in logs
_TRUST_PRIOR = 2.5  # the squared t statistic up to which a part counts for nothing


@dataclass(frozen=True)
class Cells:
    """The (origins, pairs) cells that have a forecast. A product's stores at one origin lie together."""

    chosen: Mask
    table: NDArray[np.float32]  # (features, cells): the linear ones, and then the context
    linear: int  # how many of them are
    noisiness: NDArray[np.float32]  # from -1/2 to 1/2
    response: Array
    together: Groups
    size: Array

    @classmethod
    def of(cls, baseline: Baseline, expected: Expected, features: Features) -> Self:
        divided = baseline.divided
        chosen, products = divided.demand.opened[expected.origins] & ~expected.supplied, divided.block.by_product
        columns = [*features.linear.values(), *features.context.values()]
        table = np.empty((len(columns), np.count_nonzero(chosen)), dtype=np.float32)
        for row, column in zip(table, columns, strict=True):
            row[:] = rounded(column[chosen])
        origins, pairs = np.nonzero(chosen)
        key = origins * len(products) + products.of[pairs]
        together = Groups(np.cumsum(np.diff(key, prepend=key[:1]) > 0))
        regular, grain = (
            (expected.mean / to_factor(expected.lift))[chosen],
            divided.demand.grain[expected.origins][chosen],
        )
        noise = grain / regular + divided.levels.dispersion[expected.origins][chosen]
        noisiness = rounded(noise / (noise + _MIDDLING_NOISE) - 0.5)
        return cls(chosen, table, len(features.linear), noisiness, features.response[chosen], together, regular / grain)

    def design(self, bounds: Array) -> Array:
        """(terms, cells): the linear features within their (2, features) bounds, alone and times the noisiness."""
        design = np.empty((2, self.linear + 1, len(self.size)))
        design[0, 0] = 1
        np.clip(self.table[: self.linear], *bounds[:, :, None], out=design[0, 1:])
        np.multiply(design[0], self.noisiness, out=design[1])
        return design.reshape(2 * self.linear + 2, -1)

    def terms(self, parts: Array) -> Array:
        """(4, cells): each of two parts split into what a product's stores share, and the rest."""
        shared = self.together.spread(self.together.mean(parts, self.size))
        return np.vstack([shared, parts - shared])

    def logs(self, parts: Array, trust: Array) -> Array:
        logs = np.zeros(self.chosen.shape)
        if len(self.size):
            logs[self.chosen] = np.clip(
                _RESPONSE * self.response + trust @ self.terms(parts), -_LARGEST_CORRECTION, _LARGEST_CORRECTION
            )
        return logs


@dataclass(frozen=True)
class Correction:
    bounds: Array  # (2, linear features): they are not followed past the range that was learnt from
    coefficients: Array
    trees: tuple[Trees | None, ...]  # for each half
    trust: Array  # in each of `Cells.terms`

    def logs(self, cells: Cells) -> Array:
        """(origins, pairs): what to add to log demand."""
        boosted = np.mean([predict(trees, cells.table) for trees in self.trees], axis=0)
        return cells.logs(np.array([self.coefficients @ cells.design(self.bounds), boosted]), self.trust)

    @classmethod
    def learn(
        cls, examples: Sequence[tuple[Cells, Expected, Array]], tuning: CorrectionTuning
    ) -> tuple[Self, list[Array]]:
        """From cells and their (origins, pairs) outcomes. Also returns each one's correction by the other half."""
        sets = [_Examples.of(*example, tuning) for example in examples]
        seen = np.hstack([part.cells.table[: part.cells.linear, sample(part.weights, 5000)] for part in sets])
        bounds = _RANGE_FOLLOWED * np.quantile(
            np.column_stack([seen, np.zeros(len(seen))]), [0.002, 0.998], axis=1
        ).astype(float)
        designs = [part.cells.design(bounds) for part in sets]
        grams = np.sum([part.grams(design) for part, design in zip(sets, designs, strict=True)], axis=0)
        count = sum(np.count_nonzero(part.weights) for part in sets)
        ridge = (grams[:, -1, -1].sum() / max(count, 1) + TINY) * tuning.ridge * np.eye(len(designs[0]))
        coefficients = np.linalg.solve(grams[:, :-1, :-1] + ridge, grams[:, :-1, -1:])[:, :, 0]
        linear = [coefficients @ design for design in designs]
        parts = [
            np.array([np.where(part.half, *by_half), np.zeros(len(part.half))])
            for part, by_half in zip(sets, linear, strict=True)
        ]

        def boost(half: int) -> Trees | None:
            """One half's trees, whose forecasts of the other half go into `parts`."""
            trees = _boost(sets, linear, half, tuning)
            for part, found in zip(sets, parts, strict=True):
                found[1, part.half != half] = predict(trees, part.cells.table.compress(part.half != half, axis=1))
            return trees

        trees = tuple(side_by_side(boost, (0, 1))) if count >= ROWS_FOR_TREES and tuning.trees else (None, None)
        scores, squares = [], np.zeros(4)
        for part, found in zip(sets, parts, strict=True):
            if part.weights.any():
                white = part.whiten(np.vstack([part.cells.terms(found), part.errors]))
                scores.append(Groups(part.origins).sum(white[:-1] * white[-1]))
                squares += np.vecdot(white[:-1], white[:-1])
        # The weeks are the independent pieces of evidence, however many stores each has.
        weekly = np.hstack([np.zeros((4, 1)), *scores])
        products, noise = weekly.sum(axis=1), (weekly**2).sum(axis=1)
        trust = np.clip(ratio(products, squares), 0, 1) * np.clip(1 - ratio(_TRUST_PRIOR * noise, products**2), 0, 1)
        logs = [part.cells.logs(found, trust) for part, found in zip(sets, parts, strict=True)]
        return cls(bounds, coefficients.mean(axis=0), trees, trust), logs


@dataclass(frozen=True)
class _Examples:
    """Cells with their outcomes. Arrays are (cells,)."""

    cells: Cells
    errors: Array  # relative, with the largest held in
    weights: Array  # 0 where the outcome is unknown
    origins: Index
    half: Index
    discount: Array  # the share of their mean to take from a product's stores, so that their errors are uncorrelated

    @classmethod
    def of(cls, cells: Cells, expected: Expected, actual: Array, tuning: CorrectionTuning) -> Self:
        mean, noise = expected.mean[cells.chosen], (expected.variance / expected.mean**2)[cells.chosen]
        errors = np.minimum(actual[cells.chosen] / mean - 1, _LARGEST_TO_LEARN_FROM * np.sqrt(noise) + noise)
        errors -= _RESPONSE * cells.response
        known = ~np.isnan(errors)
        weights = known * (mean / (mean.mean() if len(mean) else 1)) ** tuning.size_weight / np.sqrt(noise + 0.01)
        weights *= ratio(known.sum(), weights.sum())
        shared, origins = expected.shared_variance[cells.chosen], np.nonzero(cells.chosen)[0]
        evidence = cells.together.spread(cells.together.sum(known * shared / np.maximum(noise - shared, TINY)))
        half = expected.origins[origins] // _FOLD_WEEKS % 2
        return cls(cells, np.nan_to_num(errors), weights, origins, half, 1 - (1 + evidence) ** -0.5)

    def whiten(self, rows: Array) -> Array:
        """(rows, cells) as generalised least squares wants them; they are overwritten."""
        together, root = self.cells.together, np.sqrt(self.weights)
        for row in rows:
            row -= self.discount * together.spread(together.mean(row, self.weights))
            row *= root
        return rows

    def grams(self, design: Array) -> Array:
        """(2, terms + 1, terms + 1): for each half, with the errors last."""
        white, grams = self.whiten(np.vstack([design, self.errors])), np.zeros((2, len(design) + 1, len(design) + 1))
        runs = Groups(np.cumsum(np.diff(self.half, prepend=self.half[:1]) != 0))
        for cells in map(runs.members, range(len(runs))):
            grams[self.half[cells.start]] += white[:, cells] @ white[:, cells].T
        return grams


def _boost(sets: Sequence[_Examples], linear: Sequence[Array], half: int, tuning: CorrectionTuning) -> Trees | None:
    """Trees on what one half's regression leaves of its errors."""
    chosen = [sample((part.half == half) & (part.weights > 0), tuning.rows // 2 // len(sets)) for part in sets]
    table = np.hstack([part.cells.table[:, cells] for part, cells in zip(sets, chosen, strict=True)])
    left = [part.errors[cells] - found[half, cells] for part, found, cells in zip(sets, linear, chosen, strict=True)]
    weights = [part.weights[cells] for part, cells in zip(sets, chosen, strict=True)]
    if not table.size:
        return None
    examples = dataset(table, np.concatenate(left), np.concatenate(weights))
    settings = {"objective": "l2", "lambda_l2": 50, "feature_fraction": 0.5}
    return grow(examples, tuning.trees, tuning.leaves, tuning.learning_rate, settings)
