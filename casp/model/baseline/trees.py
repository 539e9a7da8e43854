"""Boosted trees on a (features, cells) table, grown so that the same table always gives the same trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import Array

ROWS_FOR_TREES = 8000
_PLACES = 1024


def rounded(values: Array) -> NDArray[np.float32]:
    """To so few places that rounding errors, as from other units or batches, cannot change a tree."""
    return (np.rint(values * _PLACES) / _PLACES).astype(np.float32)


def dataset(table: NDArray[np.float32], labels: Array, weights: Array | None = None) -> Any:
    import lightgbm  # slow to import, and a small catalogue has no use for it

    return lightgbm.Dataset(table.T, rounded(labels), weight=None if weights is None else rounded(weights))


def grow(examples: Any, trees: int, leaves: int, learning_rate: float, settings: dict[str, Any]) -> Any:
    """A lightgbm.Booster that never falls as the last feature rises."""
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
    return lightgbm.train(shared | settings, examples, trees)


def predict(trees: Any, table: NDArray[np.float32]) -> Array:
    """(cells,); 0 if there are no trees."""
    if trees is None or not table.size:
        return np.zeros(table.shape[1])
    found: Array = trees.predict(table.T, num_threads=1)
    return found
