"""Boosted trees on a (features, cells) table, grown so that the same table always gives the same trees."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import Array, Index

ROWS_FOR_TREES = 8000
_PLACES = 1024
_CELLS_AT_ONCE = 4096  # so that the work stays in the processor's cache


def rounded(values: Array) -> NDArray[np.float32]:
    """To so few places that rounding errors, as from other units or batches, cannot change a tree."""
    return (np.rint(values * _PLACES) / _PLACES).astype(np.float32)


def _in_places(values: Array | NDArray[np.float32]) -> NDArray[np.int16]:
    return np.floor(values * _PLACES).clip(-(2**15), 2**15 - 1).astype(np.int16)


@dataclass(frozen=True)
class Trees:
    """LightGBM's trees as (splits, trees) arrays. It takes one cell at a time through them, which is far slower.

    A cell above a split's threshold rules out the leaves on its left, and ends in the first leaf that none rules out.
    """

    features: Index
    thresholds: NDArray[np.int16]
    left: NDArray[Any]  # a bit for each of those leaves
    values: Array  # (trees, leaves), from left to right

    @classmethod
    def of(cls, booster: Any) -> Self:
        roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
        leaves = booster.params["num_leaves"]
        features, thresholds = np.zeros((leaves - 1, len(roots)), np.intp), np.zeros((leaves - 1, len(roots)))
        left, values = np.zeros(features.shape, np.min_scalar_type(2**leaves - 1)), np.zeros((len(roots), leaves))

        def read(tree: int, node: dict[str, Any], first: int) -> int:
            """From the number of the node's first leaf to that of the leaf after its last."""
            if "leaf_value" in node:
                values[tree, first] = node["leaf_value"]
                return first + 1
            middle = read(tree, node["left_child"], first)
            split = middle - 1, tree
            features[split], thresholds[split] = node["split_feature"], node["threshold"]
            left[split] = 2**middle - 2**first
            return read(tree, node["right_child"], middle)

        for tree, root in enumerate(roots):
            read(tree, root, 0)
        return cls(features, _in_places(thresholds), left, values)

    def summed(self, table: NDArray[np.float32]) -> Array:
        cells = np.ascontiguousarray(_in_places(table))
        out = np.zeros((len(self.values), cells.shape[1]), self.left.dtype)
        for features, thresholds, left in zip(self.features, self.thresholds, self.left, strict=True):
            out |= (cells.take(features, axis=0) > thresholds[:, None]) * left[:, None]
        leaves = np.bitwise_count(out & ~(out + 1)).astype(np.intp)
        leaves += np.arange(0, self.values.size, self.values.shape[1])[:, None]
        sums: Array = self.values.take(leaves).sum(axis=0)
        return sums


def dataset(table: NDArray[np.float32], labels: Array, weights: Array | None = None) -> Any:
    import lightgbm  # slow to import, and a small catalogue has no use for it

    return lightgbm.Dataset(table.T, rounded(labels), weight=None if weights is None else rounded(weights))


def grow(examples: Any, trees: int, leaves: int, learning_rate: float, settings: dict[str, Any]) -> Trees:
    """Their sum never falls as the last feature rises."""
    import lightgbm

    shared = {
        "learning_rate": learning_rate,
        "num_leaves": leaves,
        "min_data_in_leaf": 100,
        "extra_trees": True,
        "monotone_constraints": [0] * (examples.data.shape[1] - 1) + [1],
        "max_bin": 31,
        "bin_construct_sample_cnt": 5000,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    return Trees.of(lightgbm.train(shared | settings, examples, trees, keep_training_booster=True))


def predict(trees: Trees | None, table: NDArray[np.float32]) -> Array:
    """(cells,), from a `rounded` table; 0 if there are no trees."""
    if trees is None or not table.size:
        return np.zeros(table.shape[1])
    chunks = np.array_split(table, -(-table.shape[1] // _CELLS_AT_ONCE), axis=1)
    return np.concatenate([trees.summed(chunk) for chunk in chunks])
