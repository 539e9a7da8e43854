"""Which pairs get a forecast from an origin, and their chances of being on sale in the coming weeks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Mask
from casp.model.demand.availability import chance_on_sale
from casp.model.demand.block import Block
from casp.model.demand.life_cycles import LifeCycles
from casp.model.demand.reading import WEEKS_TO_STOP, Demand, Weeks
from casp.model.tuning import DemandTuning


@dataclass(frozen=True)
class Status:
    listed: Mask  # (pairs,)
    allowed: Mask  # (coming weeks, pairs): by the plan and by the dates of start and end
    chance: Array  # (coming weeks, pairs), given that the product is on sale
    product_chance: Array  # (coming weeks, products)
    weeks_off: Weeks  # (pairs,): its own, or its product's
    is_seasonal: Mask  # (pairs,)

    @classmethod
    def at(
        cls,
        block: Block,
        demand: Demand,
        lives: LifeCycles,
        origin: int,
        weeks: int,
        tuning: DemandTuning,
        *,
        live: bool,
    ) -> Self:
        products, past = block.by_product, slice(origin + 1)
        sold = block.units[past] > 0
        chance, is_seasonal = chance_on_sale(demand.off_sale[past], sold, weeks, tuning)
        product_chance, product_is_seasonal = chance_on_sale(
            demand.product_off_sale[past], products.max(sold), weeks, tuning
        )
        is_seasonal |= products.spread(product_is_seasonal)
        # What awaits its first sale has the range that its lender had when that last sold, or else its season.
        product_until = np.where(product_is_seasonal, np.inf, lives.products.lent_until[block.products])
        until = np.minimum(products.spread(product_until), lives.stores.lent_until[block.stores])
        until[is_seasonal] = np.inf
        chance[:, until < np.inf], product_chance[:, product_until < np.inf] = 1, 1
        at, product_at = (
            (np.clip(week - block.start, 0, origin).astype(np.intp), np.arange(len(week)))
            for week in (until, product_until)
        )
        weeks_off = np.maximum(demand.off_sale[at], products.spread(demand.product_off_sale[product_at]))
        weeks_off[(until < np.inf) & (weeks_off < WEEKS_TO_STOP)] = 0
        dated = lives.on_sale(block.product_of, block.stores, block.start + origin, weeks)
        selling = demand.opened[origin] & ~demand.silent[at] & ((weeks_off < WEEKS_TO_STOP) | is_seasonal)
        # In a backtest, the weeks before a successor's start hold its predecessor's sales, which are not its to score.
        has_begun = live or block.start + origin + 1 >= lives.products.first[block.product_of]
        allowed = dated & ~block.closed[origin + 1 : origin + 1 + weeks]
        listed = (selling | demand.writing[origin]) & has_begun
        return cls(
            listed, allowed & listed, chance * (allowed & selling & listed), product_chance, weeks_off, is_seasonal
        )
