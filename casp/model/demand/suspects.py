"""Weeks that look mistyped: far above the store's nearby weeks, after its drivers and beside the other stores."""

import numpy as np

from casp.model.arrays import WEEKS_IN_YEAR, Array, Groups, Mask, discounted, ratio

_NEARBY_RETENTION = 0.9
_STORES_TO_COMPARE = 3
_JUMPS_TO_BE_REAL = 3  # a store that keeps having them is lumpy, not careless


def find_suspects(units: Array, lift: Array, grain: Array, by_product: Groups, learnt: int, jump: float) -> Mask:
    """Suspect cells of (weeks, pairs) sales. `lift` is the drivers' factor.

    Within the first `learnt` weeks a store's level is taken from both sides, so its very first week can be caught.
    """

    def around(values: Array | Mask) -> Array:
        sums = discounted(values, _NEARBY_RETENTION, 1)
        sums[:learnt] += discounted(values[:learnt][::-1], _NEARBY_RETENTION, 1)[::-1]
        return sums

    amounts = np.fmax(units, 0)
    # Only weeks with a sale count, so a store that takes a case now and then is compared with its other cases.
    support = around((amounts > 0) * lift)
    usual = ratio(around(amounts), support) * np.maximum(lift, 1)
    suspect: Mask = (amounts > jump * (usual + grain)) & (support > 1e-3)
    for week, pair in zip(*np.divmod(np.flatnonzero(suspect), suspect.shape[1]), strict=True):
        others = by_product.members(by_product.of[pair])
        moves = (amounts[week, others] / (usual[week, others] + grain[week, others]))[support[week, others] > 1e-3]
        shared = np.median(moves) if len(moves) >= _STORES_TO_COMPARE else 1
        years = week + np.add.outer([-WEEKS_IN_YEAR, WEEKS_IN_YEAR], [-1, 0, 1]).ravel()
        other_years = amounts[years[(years >= 0) & (years < max(learnt, week))], pair]
        is_explained = amounts[week, pair] <= jump * shared * usual[week, pair]
        suspect[week, pair] = not is_explained and not (other_years > amounts[week, pair] / 4).any()
    pairs = np.flatnonzero(suspect.any(axis=0))
    suspect[:, pairs] &= np.cumsum(suspect[:, pairs], axis=0) <= _JUMPS_TO_BE_REAL
    return suspect
