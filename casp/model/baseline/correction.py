"""One correction of the structural forecast for all products, learnt from its past errors.

A ridge regression, and then boosted trees on what is left, are fitted to each half of the weeks. Each is believed as
far as it forecast the other half, so with little data, or nothing to find, the correction is next to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import TINY, Array, Groups, Mask, ratio, sample
from casp.model.baseline.eta import Baseline, Expected
from casp.model.baseline.features import Features
from casp.model.tuning import CorrectionTuning

_FOLD_WEEKS = 4
_ROWS_FOR_TREES = 4000
_LARGEST_ERROR = 3.0  # standard deviations
_LARGEST_CORRECTION = 1.5  # in logs
_TRUST_PRIOR = 4.0  # squared t statistic at which a part counts half
_PLACES = 1024  # features are rounded to this many steps in 1, so that rounding errors cannot change a tree


@dataclass(frozen=True)
class Cells:
    """The (origins, pairs) cells that have a forecast, as rows. A product's stores at one origin lie together."""

    chosen: Mask
    linear: Array  # (rows, features)
    table: NDArray[np.float32]  # (rows, features), with the context
    together: Groups
    size: Array

    @classmethod
    def of(cls, baseline: Baseline, expected: Expected, features: Features) -> Self:
        divided = baseline.divided
        chosen, products = divided.demand.opened[expected.origins] & ~expected.supplied, divided.block.by_product
        cells = np.flatnonzero(chosen)
        columns = [*features.linear.values(), *features.context.values()]
        table = np.rint(np.array([np.ravel(column)[cells] for column in columns]).T * _PLACES) / _PLACES
        count, noise = expected.mean / divided.demand.grain[expected.origins], expected.variance / expected.mean**2
        # The best coefficients differ between slow and fast sellers, and between quiet and noisy ones.
        own = np.array([np.ones(len(cells)), *(np.ravel(column)[cells] for column in features.linear.values())]).T
        linear = np.hstack(
            [own, own * (noise / (noise + 0.2) - 0.5).ravel()[cells, None], features.response.ravel()[cells, None]]
        )
        key = cells // chosen.shape[1] * len(products) + products.of[cells % chosen.shape[1]]
        together = Groups(np.cumsum(np.diff(key, prepend=key[:1]) > 0))
        regular = count / np.exp(expected.lift)
        return cls(chosen, linear, table.astype(np.float32), together, regular.ravel()[cells])

    def split(self, values: Array) -> tuple[Array, Array]:
        """The part of (rows,) values that a product's stores share at an origin, and the rest."""
        shared = self.together.spread(self.together.mean(values, self.size))
        return shared, values - shared


@dataclass(frozen=True)
class _Half:
    coefficients: Array
    trees: Any  # a lightgbm.Booster, or None

    def parts(self, cells: Cells, rows: Mask) -> Array:
        """(2, rows): the regression's part and the trees'."""
        table = cells.table[rows]
        boosted = self.trees.predict(table, num_threads=1) if self.trees and len(table) else np.zeros(len(table))
        return np.array([cells.linear[rows, :-1] @ self.coefficients, boosted])


@dataclass(frozen=True)
class Correction:
    halves: tuple[_Half, _Half]
    trust: Array  # in the regression's shared and own parts, in the trees', and in the pair's response to drivers

    def logs(self, cells: Cells) -> Array:
        """(origins, pairs): what to add to log demand."""
        rows = np.ones(len(cells.size), dtype=bool)
        return _combined(cells, np.mean([half.parts(cells, rows) for half in self.halves], axis=0), self.trust)

    @classmethod
    def learn(
        cls, examples: Sequence[tuple[Cells, Expected, Array]], tuning: CorrectionTuning
    ) -> tuple[Self, list[Array]]:
        """From cells and their (origins, pairs) outcomes. Also returns each one's correction by the other half."""
        rows = [_Rows.of(*example, tuning) for example in examples]
        first, second = (_fit_half(examples, rows, fold, tuning) for fold in (0, 1))
        parts = [np.zeros((2, len(part.errors))) for part in rows]
        for (cells, _, _), part, found in zip(examples, rows, parts, strict=True):
            for fold, other in enumerate((second, first)):
                found[:, part.fold == fold] = other.parts(cells, part.fold == fold)
        design = np.vstack(
            [part.whiten(_terms(ex[0], found)) for ex, part, found in zip(examples, rows, parts, strict=True)]
        )
        errors = np.concatenate([part.whiten(part.errors[:, None])[:, 0] for part in rows])
        squares, products = (design**2).sum(axis=0), errors @ design
        noise = errors @ errors / max(np.count_nonzero(errors), 1)
        trust = np.clip(ratio(products, squares), 0, 1) * ratio(
            products**2, products**2 + _TRUST_PRIOR * noise * squares
        )
        return cls((first, second), trust), [
            _combined(ex[0], found, trust) for ex, found in zip(examples, parts, strict=True)
        ]


def _terms(cells: Cells, parts: Array) -> Array:
    return np.array([*cells.split(parts[0]), *cells.split(parts[1]), cells.linear[:, -1]]).T


def _combined(cells: Cells, parts: Array, trust: Array) -> Array:
    logs = np.zeros(cells.chosen.shape)
    if len(cells.size):
        logs[cells.chosen] = np.clip(_terms(cells, parts) @ trust, -_LARGEST_CORRECTION, _LARGEST_CORRECTION)
    return logs


@dataclass(frozen=True)
class _Rows:
    errors: Array  # relative, with the largest held in
    weights: Array  # 0 where the outcome is unknown
    fold: Array
    together: Groups
    discount: Array  # the share of their mean to take from a product's stores, so that their errors are uncorrelated

    @classmethod
    def of(cls, cells: Cells, expected: Expected, actual: Array, tuning: CorrectionTuning) -> Self:
        mean, noise = expected.mean[cells.chosen], (expected.variance / expected.mean**2)[cells.chosen]
        errors = np.minimum(actual[cells.chosen] / mean - 1, _LARGEST_ERROR * np.sqrt(noise) + noise)
        known = ~np.isnan(errors)
        weights = known * (mean / (mean.mean() if len(mean) else 1)) ** tuning.size_weight / np.sqrt(noise + 0.01)
        weights *= ratio(known.sum(), weights.sum())
        shared = expected.shared_variance[cells.chosen]
        evidence = cells.together.spread(cells.together.sum(known * shared / np.maximum(noise - shared, TINY)))
        fold = (expected.origins // _FOLD_WEEKS % 2)[np.nonzero(cells.chosen)[0]]
        return cls(
            np.nan_to_num(errors), weights, fold, cells.together, (1 - (1 + evidence) ** -0.5) * (known.sum() > 0)
        )

    def whiten(self, columns: Array) -> Array:
        """(rows, columns) as generalised least squares wants them."""
        weight = self.together.sum(self.weights)[:, None]
        means = ratio(self.together.sum(columns * self.weights[:, None], axis=0), weight)[self.together.of]
        white: Array = (columns - self.discount[:, None] * means) * np.sqrt(self.weights)[:, None]
        return white


def _fit_half(
    examples: Sequence[tuple[Cells, Expected, Array]], rows: Sequence[_Rows], fold: int, tuning: CorrectionTuning
) -> _Half:
    gram = sum(
        (white := part.whiten(np.column_stack([cells.linear[:, :-1], part.errors]))[part.fold == fold]).T @ white
        for (cells, _, _), part in zip(examples, rows, strict=True)
    )
    assert isinstance(gram, np.ndarray)
    count = sum(np.count_nonzero(part.weights[part.fold == fold]) for part in rows)
    ridge = (gram[-1, -1] / max(count, 1) + TINY) * tuning.ridge
    coefficients = np.linalg.solve(gram[:-1, :-1] + ridge * np.eye(len(gram) - 1), gram[:-1, -1])
    if count < _ROWS_FOR_TREES or not tuning.trees:
        return _Half(coefficients, None)
    table, left, weights = [], [], []
    for (cells, _, _), part in zip(examples, rows, strict=True):
        chosen = sample((part.fold == fold) & (part.weights > 0), tuning.rows // 2 // len(rows))
        table.append(cells.table[chosen])
        left.append(part.errors[chosen] - cells.linear[chosen, :-1] @ coefficients)
        weights.append(part.weights[chosen])
    return _Half(coefficients, _boost(*map(np.concatenate, (table, left, weights)), tuning))


def _boost(table: NDArray[np.float32], errors: Array, weights: Array, tuning: CorrectionTuning) -> Any:
    import lightgbm  # slow to import, and a small catalogue has no use for it

    settings = {
        "objective": "l2",
        "learning_rate": tuning.learning_rate,
        "num_leaves": tuning.leaves,
        "min_data_in_leaf": 100,
        "lambda_l2": 50,
        "feature_fraction": 0.5,
        "max_bin": 31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    labels, weights = (np.rint(values * _PLACES) / _PLACES for values in (errors, weights))
    return lightgbm.train(settings, lightgbm.Dataset(table, labels, weight=weights), tuning.trees)
