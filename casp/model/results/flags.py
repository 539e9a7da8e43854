"""What a planner should know about each pair: that it is new, ending, out of season, or has had an odd week."""

import numpy as np

from casp.model.arrays import WEEKS_IN_YEAR, Array, Index, Mask
from casp.model.context import Window
from casp.model.demand.block import Block
from casp.model.demand.reading import WEEKS_TO_STOP, Demand
from casp.model.demand.status import Status

_NEW_FOR_WEEKS = 8
_ENDING_WITHIN = 13
_BRISK = 3  # counts a week; a slower seller's first sale in a store may be chance


def find_flags(
    window: Window, block: Block, demand: Demand, status: Status, suspect: Mask | None, origin: int
) -> dict[str, tuple[Index, Index]]:
    """For each flag, the rows of the block and the pairs that it is about."""
    lives, now, products = window.catalogue.life_cycles, block.start + origin, block.by_product
    sold, reported = block.units[: origin + 1] > 0, window.trade.reported[: origin + 1]
    has_sold, first, last = sold.any(axis=0), sold.argmax(axis=0), origin - sold[::-1].argmax(axis=0)

    def is_recent(rows: Index | Array) -> Mask:
        return (rows > origin - _NEW_FOR_WEEKS) & (rows + block.start > 0)

    selling = status.listed & has_sold & (status.weeks_off < WEEKS_TO_STOP)
    store_start, product_start = lives.stores.first[block.stores], lives.products.first[block.product_of]
    is_new = selling & (is_recent(reported.argmax(axis=0)[block.stores]) | (store_start > now))
    is_brisk = np.nansum(block.units[: origin + 1], axis=0) >= _BRISK * demand.grain[origin] * (origin + 1 - first)
    product_first = products.spread(-products.max(np.where(has_sold, -1.0 * first, np.nan)))
    is_launch = is_recent(product_first) | is_recent(first) & is_brisk | is_recent(product_start - block.start)
    is_quiet = demand.silent[origin] & ~status.listed
    stopped = has_sold & (last > origin - WEEKS_IN_YEAR) & (is_quiet | (status.weeks_off >= WEEKS_TO_STOP))
    is_silent = ~np.any(reported[-WEEKS_TO_STOP:], axis=0)[block.stores]
    is_shut = block.store_closed[origin + 1 :].any(axis=0) | (
        lives.stores.last[block.stores] < now + len(status.allowed)
    )
    is_ending = block.closed[origin + 1 :].any(axis=0) | (lives.products.last[block.product_of] <= now + _ENDING_WITHIN)
    coming = status.chance[0] * products.spread(status.product_chance[0])
    in_first_week = {"new": is_new, "launch": selling & is_launch & ~is_new}
    in_last_week = {
        "closed": stopped & is_silent | selling & is_shut,
        "delisted": stopped & ~is_silent & ~status.is_seasonal,
        "ending": selling & is_ending & ~is_shut,
        "off_season": status.listed & status.is_seasonal & status.allowed[0] & (coming < 0.5),
        "stalled": selling & (status.weeks_off > 0) & ~status.is_seasonal & status.allowed[0],
    }
    flags = {
        name: (weeks[chosen], np.flatnonzero(chosen))
        for weeks, kinds in ((first, in_first_week), (last, in_last_week))
        for name, chosen in kinds.items()
    }
    if suspect is not None:
        start = max(origin + 1 - WEEKS_IN_YEAR, 0)
        rows, pairs = np.nonzero(suspect[start : origin + 1])
        flags["suspect"] = rows + start, pairs
    return flags
