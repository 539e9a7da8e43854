"""A block's demand made ready for the baseline: the drivers' lift found, suspect weeks out and sell-outs in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Mask, discounted, ratio, zero_gaps
from casp.model.baseline.drivers import Lift, Regressors
from casp.model.baseline.effects import EffectPrior, weigh_evidence
from casp.model.catalogue import Catalogue
from casp.model.demand.block import Block
from casp.model.demand.reading import Demand
from casp.model.demand.suspects import find_suspects

_LARGEST_LIFT = 7.0  # in logs
_RATE_RETENTION = 0.9


@dataclass(frozen=True)
class Cleaned:
    """(weeks, pairs) arrays."""

    units: Array  # demand as far as it is known, without the suspect weeks
    suspect: Mask
    lift: Lift
    factor: Array  # exp(lift.total)
    regressors: Regressors | None
    optimism: Array | None  # (weeks learnt from, products): see `weigh_evidence`

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        block: Block,
        demand: Demand,
        prior: EffectPrior | None,
        learnt: int,
    ) -> Self:
        """The drivers' effects are learnt from the first `learnt` weeks."""
        products, regressors, lift = block.by_product, None, Lift.none(block.units.shape)
        factor = np.broadcast_to(1.0, block.units.shape)
        drivers, tuning, optimism = catalogue.drivers, catalogue.tuning, None
        if prior is not None:
            categories, calendar = catalogue.categories(block.products), catalogue.calendar(block.start, learnt)
            regressors, means = (
                Regressors.read(drivers, block.drivers, prior.largest, products, learnt),
                prior.means(categories),
            )
            counts = (demand.units / demand.grain)[:learnt]
            evidence, optimism = weigh_evidence(
                regressors, counts, products, calendar, means, prior.variance, tuning.effects
            )
            unsure = 1 / (np.diagonal(evidence.information, axis1=1, axis2=2) + 1 / prior.variance)
            lift = regressors.lift(*(products.spread(v.T) for v in (evidence.posterior(means, prior.variance), unsure)))
            factor = to_factor(lift.total)
        suspect = find_suspects(demand.units, factor, demand.grain, products, learnt, tuning.demand.suspect_jump)
        units = np.where(suspect, np.nan, demand.units) if suspect.any() else demand.units
        if demand.at_least is not None:
            units = _with_sell_outs(units, demand.at_least, factor)
        return cls(units, suspect, lift, factor, regressors, optimism)


def limited(lift: Array) -> Array:
    return np.clip(lift, -_LARGEST_LIFT, _LARGEST_LIFT)


def to_factor(lift: Array) -> Array:
    return np.exp(limited(lift))


def _with_sell_outs(units: Array, at_least: Array, factor: Array) -> Array:
    """A week out of stock had a demand of at least its sales, which tells only if they beat the earlier weeks' rate."""
    rate = ratio(discounted(zero_gaps(units), _RATE_RETENTION), discounted(~np.isnan(units) * factor, _RATE_RETENTION))
    return np.where(at_least > rate * factor, at_least, units)
