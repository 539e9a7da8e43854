"""What a fit learns from the baseline's past errors at some weeks ahead: their correction and their calibration."""

import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from casp.model.arrays import Array, Index
from casp.model.baseline.correction import Cells, Correction
from casp.model.baseline.eta import Baseline
from casp.model.baseline.features import FeatureMaker
from casp.model.catalogue import Catalogue
from casp.model.demand.reading import WEEKS_TO_STOP
from casp.model.hierarchy import Sums
from casp.model.methods import METHODS, Method
from casp.model.uncertainty.calibration import Calibration, Past
from casp.model.uncertainty.covariances import covariances_at
from casp.model.uncertainty.horizons import Horizons
from casp.model.uncertainty.moments import Eta
from casp.model.uncertainty.shrinkage import PastPairs, Prior, latest_errors, step_one
from casp.model.uncertainty.side import PastErrors
from casp.model.uncertainty.tilts import Tilts

_CELLS_TO_LEARN_FROM = 160_000
_LEAST_ORIGINS, _MOST_ORIGINS = 36, 156
_WARM_UP = 6  # weeks; the errors of a history's first weeks are not those of a launch


@dataclass(frozen=True)
class Reach:
    """What was learnt for the coming week, or for the weeks beyond it."""

    correction: Correction
    tilts: Tilts
    methods: dict[str, tuple[Prior, Calibration] | str]  # or the traceback of a method that failed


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


def _origins(learnt: int, pairs: int, weeks: Sequence[int]) -> Iterator[tuple[int, Index]]:
    """For each number of weeks ahead, the origins to learn from: all that there is room for, and the fit's own."""
    count = int(np.clip(_CELLS_TO_LEARN_FROM // pairs, _LEAST_ORIGINS, _MOST_ORIGINS))
    targets = np.arange(max(learnt - _MOST_ORIGINS, min(_WARM_UP, learnt // 4), 1), learnt)
    # Thinned by a stride that no calendar has, and most among the oldest.
    keys = targets * 0.618034 % 1 * (1 + (learnt - targets) / 52)
    targets = np.sort(targets[np.argsort(keys)[:count]])
    has_room = count == _MOST_ORIGINS and pairs * len(weeks) * count <= _CELLS_TO_LEARN_FROM
    for turn, ahead in enumerate(weeks):
        chosen = targets if has_room else targets[turn :: len(weeks)]
        yield ahead, np.unique(np.append(chosen[chosen >= ahead] - ahead, learnt - 1))


def learn_reach(
    catalogue: Catalogue,
    baseline: Baseline,
    sums: Sums,
    errors: PastErrors,
    horizons: Horizons | None,
    weeks: Sequence[int],
) -> Reach:
    divided, maker = baseline.divided, FeatureMaker(baseline, sums.chains(catalogue.hierarchy))
    examples, features = [], []
    for ahead, origins in _origins(divided.learnt, len(divided.block.stores), weeks):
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
    by_method: dict[tuple[object, ...], tuple[Prior, Calibration]] = {}
    # All methods share the tilts of CASP's own calibration, whichever of them a run has.
    tilts, forecasts = Tilts(()), [(eta, found) for (eta, _), found in zip(etas, features, strict=True)]
    for name in dict.fromkeys(("casp", *catalogue.options.methods)):
        method = METHODS[name].under(catalogue.options)
        if method.plain_baseline is None:
            try:
                if (key := (method.covariance, method.prior)) not in by_method:
                    prior, calibration, pasts = _calibrate(catalogue, method, etas)
                    by_method[key] = prior, calibration
                    if name == "casp" and "calibration" not in catalogue.options.without:
                        tilts = Tilts.learn(calibration, pasts, forecasts, catalogue.tuning.tilts)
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
