"""How each store follows promotions, seasons and paydays more, or less, than the product's other stores do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import TINY, Array, discounted
from casp.model.baseline.eta import Baseline, Expected

_USUAL_RETENTION, _SLOPE_RETENTION = 0.95, 0.99
_WEEKS_IN_MONTH = 365.25 / 12 / 7
_STEEPEST = 0.5


@dataclass(frozen=True)
class _Slope:
    """(weeks, pairs) arrays, each as known once that week has passed."""

    values: Array  # of what is followed
    usual: Array
    slope: Array


@dataclass(frozen=True)
class Responses:
    """Running ridge regressions of each pair's errors, one after another, each on what the earlier ones left."""

    slopes: dict[str, _Slope]
    exposure: Array  # that of `Levels`, with these responses in it

    @classmethod
    def of(cls, baseline: Baseline) -> Self:
        divided = baseline.divided
        levels, regressors, seen = divided.levels, divided.cleaned.regressors, ~np.isnan(divided.cleaned.units)
        # What is followed, and how much its slope is expected to differ between stores.
        followed: dict[str, tuple[Array, float]] = {}
        if regressors is not None:
            followed["lift"] = divided.cleaned.lift.total, 0.15
            followed |= {f"flag {name}": (values, 0.05) for name, values in regressors.flags.items()}
            followed |= {f"amount {name}": (values, 0.02) for name, values in regressors.amounts.items()}
        followed["series"] = divided.block.by_product.spread(baseline.common.values), 0.1
        phase = 2 * np.pi * (baseline.first_day / 7 + np.arange(len(seen))[:, None]) / _WEEKS_IN_MONTH
        followed |= {"month, early": (np.cos(phase), 0.02), "month, late": (np.sin(phase), 0.02)}

        # The first week has no level before it, and so no error.
        support, here = discounted(seen, _USUAL_RETENTION), seen.astype(float)
        weight, is_settled = levels.exposure[1:] * levels.level[:-1], 1.0 * (support[:-1] > 2)
        errors, fitted, slopes = np.minimum(levels.sales[1:] - weight, 2 * weight + 2), np.zeros(seen.shape), {}
        swing, crossed, squares = np.empty(weight.shape), np.zeros(seen.shape), np.zeros(seen.shape)
        np.maximum(support, TINY, out=support)
        for name, (values, deviation) in followed.items():
            usual = discounted(values * here, _USUAL_RETENTION) / support if values.shape == seen.shape else 0 * values
            np.multiply(values[1:] - usual[:-1], is_settled, out=swing)
            np.multiply(errors, swing, out=crossed[1:])
            weighted = weight * swing
            np.multiply(weighted, swing, out=squares[1:])
            slope = discounted(crossed, _SLOPE_RETENTION)
            slope /= discounted(squares, _SLOPE_RETENTION) + deviation**-2
            slopes[name] = _Slope(values, usual, slope.clip(-_STEEPEST, _STEEPEST, out=slope))
            fitted[1:] += np.multiply(slope[:-1], swing, out=swing)
            errors -= np.multiply(slope[:-1], weighted, out=weighted)
        return cls(slopes, np.exp(fitted.clip(-1, 1, out=fitted)) * levels.exposure)

    def at(self, expected: Expected, series: Array) -> dict[str, Array]:
        """(origins, pairs) changes to log demand. `series` is the forecast of each pair's product."""
        origins = expected.origins
        found: dict[str, Array] = {}
        for name, part in self.slopes.items():
            coming = {"lift": expected.lift, "series": series}.get(name, part.values[origins + expected.ahead])
            if name.startswith(("flag", "amount")):
                coming = np.where(expected.planned, coming, 0 if name.startswith("flag") else part.usual[origins])
            kind = name.split(",")[0].split()[0]
            found[kind] = found.get(kind, 0) + part.slope[origins] * (coming - part.usual[origins])
        return found
