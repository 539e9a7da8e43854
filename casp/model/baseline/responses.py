"""How each store follows promotions, seasons and paydays more, or less, than the product's other stores do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casp.model.arrays import Array, delay, discounted, ratio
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

        weight, support = levels.exposure * delay(levels.level, 1), discounted(seen, _USUAL_RETENTION)
        errors, fitted, slopes = np.minimum(levels.sales - weight, 2 * weight + 2), np.zeros(weight.shape), {}
        is_settled = delay(support, 1) > 2
        weight *= is_settled
        for name, (values, deviation) in followed.items():
            usual = (
                ratio(discounted(values * seen, _USUAL_RETENTION), support)
                if values.shape == seen.shape
                else 0 * values
            )
            swing = (values - delay(usual, 1)) * is_settled
            weighted = weight * swing
            slope = discounted(errors * swing - weighted * fitted, _SLOPE_RETENTION)
            slope /= discounted(weighted * swing, _SLOPE_RETENTION) + deviation**-2
            slopes[name] = _Slope(values, usual, np.clip(slope, -_STEEPEST, _STEEPEST, out=slope))
            fitted += delay(slope, 1) * swing
        return cls(slopes, levels.exposure * np.exp(np.clip(fitted, -1, 1)))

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
