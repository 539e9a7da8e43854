"""A fit: all that is learnt once for the whole catalogue, from a sample of its products up to one week."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, Index, sample
from casp.model.baseline.common import loadings
from casp.model.baseline.drivers import Regressors
from casp.model.baseline.effects import EffectPrior, weigh_evidence
from casp.model.baseline.eta import Divided, product_keys
from casp.model.baseline.families import WHOLE, Families
from casp.model.baseline.prototypes import Prototypes
from casp.model.catalogue import Catalogue
from casp.model.context import Context, Window
from casp.model.demand.block import Block
from casp.model.demand.reading import Demand
from casp.model.hierarchy import Sums
from casp.model.reach import Reach, learn_reach
from casp.model.uncertainty.horizons import Horizons
from casp.model.uncertainty.promotions import Promotions
from casp.model.uncertainty.side import PastErrors
from casp.threads import side_by_side

FAR_WEEKS = (2, 3, 4, 6, 9, 13)  # one correction and calibration serves all but the coming week, learnt at these
_FAMILY_PROTOTYPES = 3
_WEEKS_FOR_A_PROTOTYPE = 8


@dataclass(frozen=True)
class Fit:
    usual_step: float
    effects: EffectPrior | None
    prototypes: Prototypes
    typical_lift: Array | None  # see `Promotions.typical`
    horizons: Horizons | None  # of the whole sample
    reaches: tuple[Reach, ...]

    def reach(self, ahead: int) -> Reach:
        return self.reaches[ahead > 1]

    @classmethod
    def learn(cls, window: Window, block: Block, overview: Block, *, far: bool) -> Self:
        """The window ends `FAR_WEEKS[-1]` after the fit, and the blocks have no rows after the fit."""
        catalogue, learnt = window.catalogue, window.learnt
        demand = window.demand(block, None)
        effects = _effect_prior(catalogue, block, demand, learnt)
        divided = Divided.of(catalogue, window.trade, block, demand, effects, learnt)
        families = window.families(overview, demand.usual_step, effects)
        prototypes = _prototypes(window, divided, families)
        context = Context.of(window, families, prototypes, FAR_WEEKS[-1] if far else 1)
        baseline, sums = context.baseline(divided), Sums.of(catalogue.hierarchy, block.stores, block.by_product)
        errors = PastErrors.of(baseline, sums, catalogue.tuning.uncertainty)
        own = Horizons.of(baseline, sums) if far else None
        pooled = own.pooled() if own else None
        wanted = [(None, (1,)), *([(own.toward(pooled), FAR_WEEKS)] if own and pooled else [])]
        reaches = side_by_side(lambda reach: learn_reach(catalogue, baseline, sums, errors, *reach), wanted)
        lift = Promotions.of(baseline, sums).typical(learnt - 1, len(block.stores)) if effects else None
        return cls(demand.usual_step, effects, prototypes, lift, pooled, tuple(reaches))


def _effect_prior(catalogue: Catalogue, block: Block, demand: Demand, learnt: int) -> EffectPrior | None:
    if not catalogue.drivers:
        return None
    largest, tuning = np.fmax.reduce(np.abs(block.drivers), axis=(1, 2), initial=0), catalogue.tuning.effects
    largest[largest == 0] = 1
    regressors = Regressors.read(catalogue.drivers, block.drivers, largest, block.by_product, learnt)
    built_in = EffectPrior.built_in(regressors, largest, tuning)
    categories = catalogue.categories(block.products)
    counts = (demand.units / demand.grain)[:learnt]
    calendar = catalogue.calendar(block.start, learnt)
    means = built_in.means(categories)
    evidence, _ = weigh_evidence(regressors, counts, block.by_product, calendar, means, built_in.variance, tuning)
    return evidence.prior(built_in, categories, tuning)


def _prototypes(window: Window, divided: Divided, families: Families) -> Prototypes:
    """Those of the whole catalogue, a few families, and products from the best sellers down."""
    catalogue, learnt, tuning = window.catalogue, window.learnt, window.catalogue.tuning.series

    def own_part(values: Array, family: Index) -> Array:
        parent = np.column_stack([shared, np.zeros(learnt)])[:, family]
        own: Array = (
            values - loadings(np.where(np.isnan(parent), np.nan, values), np.nan_to_num(parent), tuning)[0] * parent
        )
        return own

    shared, values = families.series.values[:learnt], divided.series.values[:learnt]
    has_whole = families.names[:1] == [WHOLE]
    parents = np.array([0 if has_whole and name != WHOLE else -1 for name in families.names], dtype=np.intp)
    of_families = own_part(shared, parents)
    of_products = own_part(values, families.of_products(catalogue, divided.block.products, values))
    by_sales = np.argsort(
        -divided.block.by_product.sum(np.nansum(divided.cleaned.units[:learnt], axis=0)).round(9), kind="stable"
    )
    keys = product_keys(catalogue, divided.block.products)
    series = [
        *(
            (families.names[family], of_families[:, family], families.series.select(family))
            for family in sample(np.ones(len(parents)), _FAMILY_PROTOTYPES + 1)
        ),
        *(
            (keys[product], of_products[:, product], divided.series.select(product))
            for product in _from_the_top(by_sales, tuning.prototypes)
        ),
    ]
    patterns = {name: pattern[:learnt, :learnt] for name, pattern in catalogue.patterns(window.weeks).items()}
    long_enough = {
        key: (values, whole.promotion_noise[:learnt], float(np.median(whole.noise[:learnt][~np.isnan(values)])))
        for key, values, whole in series
        if (~np.isnan(values)).sum() >= _WEEKS_FOR_A_PROTOTYPE
    }
    return Prototypes.learn(patterns, long_enough, tuning)


def _from_the_top(ranked: Index, most: int) -> Index:
    """The first half of `most`, and then ever sparser down the ranks."""
    if len(ranked) <= most:
        return ranked
    sparser = np.geomspace(most // 2, len(ranked) - 1, most // 2).astype(np.intp)
    return np.append(ranked[: most // 2], ranked[np.unique(sparser)])
