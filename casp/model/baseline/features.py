"""What is known at an origin that may show the structural forecast to be off. No feature depends on the units of sales.

Only the last, "price", moves with the price planned for the week forecast, and the trees are monotone in it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from casp.lazy import lazy
from casp.model.arrays import WEEKS_IN_YEAR, Array, Index, decay, delay, ratio, run_lengths, zero_gaps
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.eta import Baseline, Expected
from casp.model.baseline.responses import Responses
from casp.model.demand.reading import Weeks

_PRIOR_SALES, _PRIOR_CHAIN_SALES = 4.0, 100.0
_SEASON_YEARS = 3
_PEAK_WEEKS = (1, 4, 13, 26)


@dataclass(frozen=True)
class Features:
    """`linear` ones are estimates of the log error, or like it; `context` says when to believe them."""

    linear: dict[str, Array]
    context: dict[str, Array]
    recent: dict[str, Array]  # single weeks and peaks, beside the forecast; they tell of the quantiles
    response: Array  # the pair's own response to the lift, less the product's


@dataclass(frozen=True)
class FeatureMaker:
    baseline: Baseline
    chains: sparse.csr_array  # (each product's chains, pairs)

    @lazy
    def _seen(self) -> Array:
        return 1.0 * ~np.isnan(self.baseline.divided.cleaned.units)

    @lazy
    def _regular_units(self) -> Array:
        cleaned = self.baseline.divided.cleaned
        return zero_gaps(cleaned.units) / cleaned.factor

    @lazy
    def _product_errors(self) -> Array:
        common = self.baseline.common
        errors: Array = np.clip(common.values - delay(common.forecast[0], 1), -1.5, 1.5)
        return errors

    @lazy
    def _dry_weeks(self) -> Weeks:
        return run_lengths(~(self.baseline.divided.block.units > 0))

    @lazy
    def _responses(self) -> Responses:
        return Responses.of(self.baseline)

    def _rest_of_chain(self, values: Array) -> Array:
        """For (..., pairs) values, their sum over the product's other stores in the same chain."""
        columns = values.reshape(-1, values.shape[-1]).T
        summed: Array = (self.chains.T @ (self.chains @ columns)).T.reshape(values.shape)
        return np.maximum(summed - values, 0)

    def at(self, expected: Expected) -> Features:
        baseline, origins, ahead = self.baseline, expected.origins, expected.ahead
        divided, common, spread = baseline.divided, baseline.common, baseline.divided.block.by_product.spread
        levels, cleaned, block = divided.levels, divided.cleaned, divided.block
        weeks, level, grain = len(block.units), levels.level[origins], divided.demand.grain[origins]
        targets, age = origins + ahead, np.subtract.outer(origins, np.arange(weeks))

        def shares(weights: Array, against: Array) -> Array:
            """(2, origins, pairs): the log of the level in the weighted weeks over `against`, drawn toward 0.

            The first is the pair's own, and the second that of the product in the other stores of its chain.
            """
            own = np.array([weights @ levels.sales, weights @ self._responses.exposure * against])
            sales, exposure = np.stack([own + _PRIOR_SALES, self._rest_of_chain(own) + _PRIOR_CHAIN_SALES], axis=1)
            found: Array = np.log(sales / exposure)
            return found

        def years_before(width: float) -> Array:
            days = 7 * (age + ahead) - 365.25 * np.clip(np.rint((age + ahead) / 52.18), 1, _SEASON_YEARS)
            weights: Array = np.exp(-0.5 * (days / (7 * width)) ** 2) * (age >= 0) * 0.8 ** ((age + ahead) // 40)
            return weights

        both = {f"level {rate}": shares(decay(origins, weeks, rate), level) for rate in (0.0, 0.5, 0.8, 0.99)}
        around = level * np.exp(shares(years_before(13), level)[0])
        both |= {f"season {width}": shares(years_before(width), around) for width in (0.6, 3)}
        both["fortnight"] = shares(decay(origins, weeks, 0.93) * ((age + ahead) % 2 == 0), level)
        linear = {name: own for name, (own, _) in both.items()}
        linear |= {f"{name} of the chain": chain for name, (_, chain) in both.items() if name != "level 0.99"}
        responses = self._responses.at(expected, spread(common.forecast[ahead - 1, origins]))
        response, rising = responses.pop("lift", np.zeros(level.shape)), np.zeros(level.shape)
        linear |= {f"own response to {name}": values for name, values in responses.items()}
        context: dict[str, Array] = {}
        if (regressors := cleaned.regressors) is not None:
            planned, resting = expected.planned, cleaned.lift.resting[origins]
            rising = np.where(planned, cleaned.lift.price[targets] - resting, 0)
            context |= {f"flag {name}": values[targets] * planned for name, values in regressors.flags.items()}
            context |= {
                f"general {name}": values[targets] * planned for name, values in regressors.general_flags.items()
            }
            context |= {f"amount {name}": values[targets] * planned for name, values in regressors.amounts.items()}
            context["promotion"] = expected.lift - rising - resting
            context["last promotion"] = cleaned.lift.total[origins] - resting
            linear["rivals"] = spread(baseline.rivals[targets]) * planned
            linear["last rivals"] = spread(baseline.rivals[origins])

        linear |= {
            f"product error {rate}": spread((1 - rate) * decay(origins, weeks, rate) @ self._product_errors)
            for rate in (0.0, 0.6, 0.9)
        }
        stores = baseline.trade.surprise[:weeks].take(block.stores, axis=1) * self._seen
        linear |= {f"store error {rate}": (1 - rate) * decay(origins, weeks, rate) @ stores for rate in (0.0, 0.7)}
        family = baseline.family
        linear["family error"] = spread(family.values[origins] - family.forecast[0, np.maximum(origins - 1, 0)])
        linear["family move"] = spread(family.forecast[ahead - 1, origins] - family.values[origins])

        regular = expected.mean / to_factor(expected.lift)
        offset = grain + 0.1 * regular
        for rate in (0.0, 0.7, 0.9, 0.98):
            weights = decay(origins, weeks, rate)
            mean = (weights @ self._regular_units + 0.1 * regular) / (weights @ self._seen + 0.1)
            linear[f"sales {rate}"] = np.log((mean + offset) / (regular + offset))
        # The weeks before a break say nothing of the level after it.
        linear |= {
            name: values * levels.unbroken[origins]
            for name, values in linear.items()
            if name.startswith(("level", "sales", "fortnight", "season", "store"))
        }
        lately = decay(origins, weeks, 0.9)
        context |= {
            "count": np.log(regular / grain),
            "dispersion": np.log(levels.dispersion[origins]),
            "level variance": np.log(levels.level_variance[origins]),
            "shared variance": np.log(spread(common.variance[ahead - 1, origins]) + 1e-4),
            "dry weeks": np.log1p(self._dry_weeks[origins]),
            "zeros": ratio(lately @ (cleaned.units == 0), lately @ self._seen),
            "weeks seen": np.log1p(decay(origins, weeks, 0.97) @ self._seen),
            "unknown": 1 - 0.3 * decay(origins, weeks, 0.7) @ self._seen,
            "ahead": np.full(level.shape, np.log(ahead)),
            "price": rising,
        }
        linear = {name: np.clip(values, -2, 2) for name, values in linear.items()}
        recent = self._recent(origins, targets, regular, expected.mean / to_factor(rising), offset)
        return Features(linear, context, recent, response)

    def _recent(
        self, origins: Index, targets: Index, regular: Array, promoted: Array, offset: Array
    ) -> dict[str, Array]:
        """Single weeks beside the `regular` forecast, and peaks beside the one that is `promoted` by flags alone."""
        weeks = {f"{back} back": origins - back for back in (1, 2, 3)} | {"a year back": targets - WEEKS_IN_YEAR}
        found = {}
        for name, rows in weeks.items():
            seen = (self._seen[rows.clip(0)] > 0) & (rows >= 0)[:, None]
            found[name] = np.log((self._regular_units[rows.clip(0)] + offset) / (regular + offset)) * seen
        peak = np.zeros(regular.shape)
        for back in range(_PEAK_WEEKS[-1]):
            np.fmax(peak, self.baseline.divided.cleaned.units[(origins - back).clip(0)], out=peak)
            if back + 1 in _PEAK_WEEKS:
                found[f"peak of {back + 1}"] = np.log((peak + offset) / (promoted + offset))
        return found
