"""A fit: all that is learnt once for the whole catalogue, from a sample of its products up to one week."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from casp.model.arrays import Array, Index, sample
from casp.model.baseline.common import loadings
from casp.model.baseline.correction import Cells, Correction
from casp.model.baseline.drivers import Regressors
from casp.model.baseline.effects import EffectPrior, weigh_evidence
from casp.model.baseline.eta import Baseline, Divided, product_keys
from casp.model.baseline.families import WHOLE, Families
from casp.model.baseline.features import FeatureMaker
from casp.model.baseline.prototypes import Prototypes
from casp.model.catalogue import Catalogue
from casp.model.context import Context, Window
from casp.model.demand.block import Block
from casp.model.demand.reading import WEEKS_TO_STOP, Demand
from casp.model.hierarchy import Sums
from casp.model.methods import METHODS, Method
from casp.model.uncertainty.calibration import Calibration, Past
from casp.model.uncertainty.covariances import covariances_at
from casp.model.uncertainty.horizons import Horizons
from casp.model.uncertainty.moments import Eta
from casp.model.uncertainty.promotions import Promotions
from casp.model.uncertainty.shrinkage import PastPairs, Prior, latest_errors, step_one
from casp.model.uncertainty.side import PastErrors
from casp.model.uncertainty.tilts import Tilts

FAR_WEEKS = (2, 3, 4, 6, 9, 13)  # one correction and calibration serves all but the coming week, learnt at these
_CELLS_TO_LEARN_FROM = 160_000
_LEAST_ORIGINS, _MOST_ORIGINS = 36, 156
_WARM_UP = 6  # weeks; the errors of a history's first weeks are not those of a launch
_FAMILY_PROTOTYPES = 3
_WEEKS_FOR_A_PROTOTYPE = 8


@dataclass(frozen=True)
class Reach:
    """What was learnt for the coming week, or for the weeks beyond it."""

    correction: Correction
    tilts: Tilts
    methods: dict[str, tuple[Prior, Calibration] | str]  # or the traceback of a method that failed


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
        reaches = [_reach(catalogue, baseline, sums, errors, None, (1,))]
        if own and pooled:
            reaches.append(_reach(catalogue, baseline, sums, errors, own.toward(pooled), FAR_WEEKS))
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


def _outcomes(baseline: Baseline, origins: Index, ahead: int) -> Array:
    """What came of the pairs that were on sale at each origin. A short spell off sale counts; a long one does not."""
    divided, demand = baseline.divided, baseline.divided.demand
    weeks_off = partial(demand.weeks_off, divided.block.by_product)
    targets = origins + ahead
    is_short = (weeks_off(targets) > 0) & (
        weeks_off(np.minimum(targets + WEEKS_TO_STOP, divided.learnt - 1)) < WEEKS_TO_STOP
    )
    came = np.where(
        is_short & (divided.block.units[targets] <= 0) & ~divided.block.out_of_stock[targets],
        0.0,
        divided.cleaned.units[targets],
    )
    came[targets >= divided.learnt] = np.nan
    return np.where(demand.opened[origins] & ~demand.steady[origins] & (weeks_off(origins) == 0), came, np.nan)


def _reach(
    catalogue: Catalogue,
    baseline: Baseline,
    sums: Sums,
    errors: PastErrors,
    horizons: Horizons | None,
    weeks: Sequence[int],
) -> Reach:
    divided, maker = baseline.divided, FeatureMaker(baseline, sums.chains(catalogue.hierarchy))
    count = int(np.clip(_CELLS_TO_LEARN_FROM // len(divided.block.stores), _LEAST_ORIGINS, _MOST_ORIGINS))
    targets = np.arange(max(divided.learnt - _MOST_ORIGINS, min(_WARM_UP, divided.learnt // 4), 1), divided.learnt)
    # Thinned by a stride that no calendar has, and most among the oldest.
    keys = (targets[::-1] * 0.618034 % 1)[::-1] * (1 + (divided.learnt - targets) / 52)
    targets = np.sort(targets[np.argsort(keys)[: count * (1 + (len(weeks) > 1 and count == _MOST_ORIGINS))]])
    examples, features = [], []
    for turn, ahead in enumerate(weeks):
        chosen = (
            targets
            if count == _MOST_ORIGINS and len(divided.block.stores) * len(weeks) * count <= _CELLS_TO_LEARN_FROM
            else targets[turn :: len(weeks)]
        )
        origins = np.unique(np.append(chosen[chosen >= ahead] - ahead, divided.learnt - 1))
        expected = baseline.expected(origins, ahead)
        features.append(maker.at(expected))
        # The errors to learn from are those of driver effects that had not seen the week.
        if (optimism := divided.cleaned.optimism) is not None:
            honest = divided.block.by_product.spread(np.exp(-optimism[np.minimum(origins + ahead, len(optimism) - 1)]))
            honest[expected.supplied] = 1
            expected = replace(expected, mean=expected.mean * honest, variance=expected.variance * honest**2)
        examples.append((Cells.of(baseline, expected, features[-1]), expected, _outcomes(baseline, origins, ahead)))
    correction, logs = Correction.learn(examples, catalogue.tuning.correction)
    etas = [
        (Eta.of(baseline, sums, errors, horizons, expected, found, log), actual)
        for (_, expected, actual), found, log in zip(examples, features, logs, strict=True)
    ]
    methods: dict[str, tuple[Prior, Calibration] | str] = {}
    # All methods share the tilts of CASP's own calibration, whichever of them a run has.
    own, tilts = METHODS["casp"].under(catalogue.options), Tilts(())
    prior, calibration, pasts = _calibrate(catalogue, own, etas)
    by_method: dict[tuple[object, ...], tuple[Prior, Calibration]] = {(own.covariance, own.prior): (prior, calibration)}
    if "calibration" not in catalogue.options.without:
        forecasts = [(eta, found) for (eta, _), found in zip(etas, features, strict=True)]
        tilts = Tilts.learn(calibration, pasts, forecasts, catalogue.tuning.tilts)
    for name in catalogue.options.methods:
        method = METHODS[name].under(catalogue.options)
        if method.plain_baseline is None:
            try:
                if (key := (method.covariance, method.prior)) not in by_method:
                    by_method[key] = _calibrate(catalogue, method, etas)[:2]
                methods[name] = by_method[key]
            except Exception:
                methods[name] = traceback.format_exc()
    return Reach(correction, tilts, methods)


def _calibrate(
    catalogue: Catalogue, method: Method, etas: Sequence[tuple[Eta, Array]]
) -> tuple[Prior, Calibration, list[tuple[Past, Past]]]:
    options, tuning, first = catalogue.options, catalogue.tuning.uncertainty, etas[0][0]
    standard = first.errors.standard
    covariances = covariances_at(
        first.baseline, first.errors, first.baseline.divided.learnt - 1, method.covariance, options, tuning
    )
    past = [
        PastPairs(standard, eta.expected.origins, np.clip((actual - eta.mean) / eta.deviation, -4, 4))
        for eta, actual in etas
    ]
    prior = method.prior(covariances, past, options, tuning)
    examples = [
        (eta, step_one(covariances, prior, latest_errors(standard, eta.expected.origins, prior.retention)), actual)
        for eta, actual in etas
    ]
    return prior, *Calibration.learn(examples, covariances, tuning, plain="calibration" in options.without)
