"""The plain forecast for a product that has never sold, or on which the model failed: its recent mean."""

import numpy as np

from casp.model.arrays import Array, Index, Mask, ratio
from casp.model.baseline.targets import Span
from casp.model.demand.panel import Panel
from casp.model.demand.reading import WEEKS_TO_STOP
from casp.model.hierarchy import Hierarchy
from casp.model.uncertainty.distribution import SCORES, Distribution
from casp.model.uncertainty.outlook import Forecasts, Outlook

RECENT_WEEKS = 8


def recent_mean(panel: Panel, hierarchy: Hierarchy, span: Span, origins: Index, *, scoring: bool) -> Outlook:
    """Stores and weeks are taken to move together, which errs on the wide side."""
    units = np.where(panel.out_of_stock, np.nan, panel.units)
    mean, deviation, actual = (np.zeros((len(origins), units.shape[1])) for _ in range(3))
    listed = np.zeros(mean.shape, dtype=bool)
    for row, origin in enumerate(origins):
        recent = np.maximum(units[: origin + 1][-RECENT_WEEKS:], 0)
        count, coming = (~np.isnan(recent)).sum(axis=0), slice(origin + span.first, origin + span.last + 1)
        listed[row] = ~np.isnan(panel.units[: origin + 1][-WEEKS_TO_STOP:]).all(axis=0)
        weekly = ratio(np.nansum(recent, axis=0), count)
        weeks_open = listed[row] * (~panel.closed[coming]).sum(axis=0)
        mean[row] = weekly * weeks_open
        deviation[row] = 1.25 * ratio(np.nansum(np.abs(recent - weekly), axis=0), count - 1) * weeks_open
        actual[row] = np.where(listed[row] & scoring, units[coming].sum(axis=0), np.nan)
    reported = ~np.isnan(actual)

    def summed(included: Mask) -> Distribution:
        return _roughly_normal(hierarchy.sum(mean * included), hierarchy.sum(deviation * included))

    stores, above = _roughly_normal(mean, deviation), summed(listed)
    return Outlook(
        Forecasts(stores, listed, actual, stores, np.full(mean.shape, np.nan), mean),
        Forecasts(
            above,
            hierarchy.any(listed),
            hierarchy.sum_reported(actual),
            summed(reported),
            np.full(above.mean.shape, np.nan),
            above.mean,
        ),
        [],
    )


def _roughly_normal(mean: Array, deviation: Array) -> Distribution:
    """A log-normal with a large offset is all but normal."""
    offset = 20 * deviation
    spread = np.divide(deviation, mean + offset, out=np.zeros(mean.shape), where=deviation > 0)
    nothing = np.zeros(mean.shape)
    return Distribution(mean + offset, spread, offset, mean, nothing, nothing.astype(np.intp), SCORES[None])
