"""Weeks that look mistyped: far above the store's level, after its drivers and beside the other stores."""

import numpy as np

from casp.model.arrays import Array, Mask, delay, discounted, ratio

JUMP = np.log(12.0)
RETENTION = 0.9
STORES_TO_COMPARE = 3
JUMPS_TO_BE_REAL = 3  # a store that keeps having them is lumpy, not careless


def find_suspects(adjusted: Array, observed: Mask, learnt: int) -> Mask:
    """Suspect cells of `adjusted`, which is log sales less the drivers' lift.

    Within the first `learnt` weeks a store's level is taken from both sides, so its very first week can be caught.
    """

    def nearby(values: Array | Mask) -> Array:
        sums = discounted(values, RETENTION, 1)
        sums[:learnt] += discounted(values[:learnt][::-1], RETENTION, 1)[::-1]
        return sums

    support = nearby(observed)
    judged = observed & (support > 1e-3)
    jump = (adjusted - ratio(nearby(adjusted * observed), support)) * judged
    for week in np.flatnonzero((jump > JUMP).any(axis=1)):
        if judged[week].sum() >= STORES_TO_COMPARE:
            jump[week] -= max(np.median(jump[week, judged[week]]), 0)
    suspect: Mask = jump > JUMP
    stores = np.flatnonzero(suspect.any(axis=0))
    high = suspect[:, stores].astype(float)
    suspect[:, stores] &= (delay(high, 1, 0.0) == 0) & (np.cumsum(high, axis=0) < JUMPS_TO_BE_REAL + 1)
    return suspect
