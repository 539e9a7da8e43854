"""What the dense estimators share: a limit on size, and complete data to work on."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from casp.errors import InputError
from casp.paper.gaps import fill_gaps
from casp.paper.spectrum import Array, SideInformation

# At this size one matrix takes 72 MB, and a fit holds several.
MAX_DENSE_STORES = 3000
# No store's own noise falls below this share of its variance, so that every estimate is positive definite.
MIN_NOISE_SHARE = 1e-6


def refuse_too_many_stores(method: str, stores: int) -> None:
    if stores > MAX_DENSE_STORES:
        raise InputError(
            f"{method} needs a stores x stores matrix and takes at most {MAX_DENSE_STORES:,} stores, not {stores:,}: "
            "use casp, casp-step1 or naive-factor, which have no such limit"
        )


def estimate(method: str, side: ArrayLike, estimator: Callable[[Array], tuple[Array, int]]) -> tuple[Array, int]:
    """Run an estimator of complete, centred data. Stores that never vary are independent, with a typical variance."""
    data = SideInformation.clean(side)
    refuse_too_many_stores(method, len(data.varies))
    if not data.varies.any():
        return data.idle_variance * np.eye(len(data.varies)), 0
    values, noise = data.values, fill_gaps(data, len(data.values) - 1)
    if data.gaps is not None:
        # Without noise of their own, filled cells would pass for stores that the factors explain perfectly.
        stores, weeks = data.gaps
        values.T[stores] += weeks * np.random.default_rng(0).normal(0, np.sqrt(noise), weeks.shape)
        values -= values.mean(axis=0)
    varying, k = estimator(values)
    sigma = np.median(np.diag(varying)) * np.eye(len(data.varies))
    sigma[np.ix_(data.varies, data.varies)] = varying
    return sigma, k


def usable_rank(k: int, values: Array) -> int:
    """k, or fewer if that many factors would leave no noise."""
    if k < 0:
        raise InputError(f"k = {k}: the number of factors cannot be negative")
    return int(min(k, len(values) - 2, values.shape[1] - 1))
