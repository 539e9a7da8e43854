"""A block's forecasts by one fit. A backtest is this same code, given more origins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from casp.lazy import lazy
from casp.model.arrays import Array, Index, Mask, ratio
from casp.model.baseline.cleaning import to_factor
from casp.model.baseline.correction import Cells
from casp.model.baseline.eta import Baseline, Divided
from casp.model.baseline.features import FeatureMaker
from casp.model.context import Context
from casp.model.demand.block import Block
from casp.model.demand.reading import Demand
from casp.model.demand.status import Status
from casp.model.hierarchy import Sums
from casp.model.learning import Fit
from casp.model.methods import Method
from casp.model.uncertainty.calibration import Calibration
from casp.model.uncertainty.covariances import Covariances, covariances_at
from casp.model.uncertainty.horizons import Horizons
from casp.model.uncertainty.joint import JointDemand
from casp.model.uncertainty.marginals import with_chance
from casp.model.uncertainty.moments import Eta
from casp.model.uncertainty.promotions import PossibleLift, Promotions
from casp.model.uncertainty.shrinkage import Prior, Shrunk, latest_errors, shrink
from casp.model.uncertainty.side import PastErrors

_NOTICEABLE_LIFT = 0.02


@dataclass(frozen=True)
class Forecast:
    """One method's, from one origin. Series are the pairs, and then their sums."""

    demand: JointDemand
    scored: JointDemand  # with the sums over the stores that reported
    parts: dict[str, Array]  # (pairs, coming weeks): what makes up the mean
    covariances: Covariances | None = None
    shrunk: Shrunk | None = None
    possible_lift: Array | float = 1.0  # (series, coming weeks): that of a large promotion, where there is no plan


@dataclass(frozen=True)
class BlockModel:
    context: Context
    fit: Fit
    block: Block
    demand: Demand
    sums: Sums
    origins: Index  # rows of the block
    known_drivers: bool

    @lazy
    def baseline(self) -> Baseline:
        window = self.context.window
        divided = Divided.of(window.catalogue, window.trade, self.block, self.demand, self.fit.effects, window.learnt)
        return self.context.baseline(divided)

    @lazy
    def errors(self) -> PastErrors:
        return PastErrors.of(self.baseline, self.sums, self.context.window.catalogue.tuning.uncertainty)

    @lazy
    def _horizons(self) -> Horizons | None:
        return None if self.fit.horizons is None else Horizons.of(self.baseline, self.sums).toward(self.fit.horizons)

    @lazy
    def _promotions(self) -> Promotions:
        return Promotions.of(self.baseline, self.sums)

    @lazy
    def etas(self) -> list[Eta]:
        """One for each coming week."""
        maker, found = FeatureMaker(self.baseline, self.sums.chains(self.context.window.catalogue.hierarchy)), []
        for ahead in range(1, len(self.block.units) - self.origins[-1]):
            expected = self.baseline.expected(self.origins, ahead, known_drivers=self.known_drivers)
            features = maker.at(expected)
            logs = self.fit.reach(ahead).correction.logs(Cells.of(self.baseline, expected, features))
            horizons = self._horizons if ahead > 1 else None
            eta = Eta.of(self.baseline, self.sums, self.errors, horizons, expected, features, logs)
            found.append(replace(eta, tilts=self.fit.reach(ahead).tilts.of(eta, features)))
        return found

    def covariances(self, method: Method, row: int) -> Covariances:
        catalogue, origin = self.context.window.catalogue, self.origins[row]
        return covariances_at(
            self.baseline, self.errors, origin, method.covariance, catalogue.options, catalogue.tuning.uncertainty
        )

    def forecast(
        self, name: str, method: Method, row: int, covariances: Covariances, status: Status, reported: Mask | None
    ) -> Forecast:
        """`reported` is (coming weeks, pairs), in a backtest."""
        etas, origin = [eta.at(row) for eta in self.etas], self.origins[row]
        learnt = [_learnt(reach.methods[name]) for reach in self.fit.reaches]
        shrunk = [
            shrink(
                covariances,
                prior,
                method.revise_prior,
                latest_errors(self.errors.standard, self.origins[[row]], prior.retention)[0],
                self.sums,
                eta.deviation[0] * chance,
                factors=method.shrinkage_factors,
            )
            for (prior, _), eta, chance in zip(learnt, etas, status.chance, strict=False)
        ]
        possible: Sequence[PossibleLift | None] = [None] * len(etas)
        if self.fit.typical_lift is not None and not all(eta.expected.planned.all() for eta in etas):
            possible = self._promotions.possible(origin, len(etas), self.fit.typical_lift)
        weeks = [
            _Week(eta, learnt[week > 0][1], shrunk[week > 0].shift, covariances, status, possible[week])
            for week, eta in enumerate(etas)
        ]
        spreads = self.block.by_product.spread, self.sums.by_product.spread
        step = np.concatenate(
            [spreads[0](self.demand.step[origin]), spreads[1](self.demand.step[origin]) * (self.sums.levels >= 0)]
        )
        persistence = np.zeros(len(step))
        if self._horizons is not None:
            persistence = np.concatenate(
                [spread(values) for spread, values in zip(spreads, self._horizons.persistence, strict=True)]
            )
            lone = self.sums.lone_members(status.listed)
            persistence[len(status.listed) :][lone >= 0] = persistence[lone[lone >= 0]]

        def joint(included: Mask) -> JointDemand:
            knots, means = zip(
                *(week.of_all(chosen) for week, chosen in zip(weeks, included, strict=True)), strict=True
            )
            return JointDemand(np.stack(knots, axis=1), np.stack(means, axis=1), step, persistence)

        demand = scored = joint(status.chance > 0)
        if reported is not None and not (reported | (status.chance == 0)).all():
            scored = joint((status.chance > 0) & reported)
        parts = {part: np.stack([week.parts[part] for week in weeks], axis=1) for part in weeks[0].parts}
        possible_lift = np.column_stack([week.possible_lift() for week in weeks])
        return Forecast(demand, scored, parts, covariances, shrunk[0], possible_lift)


class LearningError(RuntimeError):
    """A method failed while the catalogue was learnt; the message is that traceback."""


def _learnt(found: tuple[Prior, Calibration] | str) -> tuple[Prior, Calibration]:
    if isinstance(found, str):
        raise LearningError(found)
    return found


class _Week:
    """One coming week from one origin: first the pairs' distributions while on sale, and then everything's."""

    def __init__(
        self,
        eta: Eta,
        calibration: Calibration,
        shift: Array,
        covariances: Covariances,
        status: Status,
        possible: PossibleLift | None,
    ) -> None:
        divided, expected = eta.baseline.divided, eta.expected
        (origin,), week, products = expected.origins, expected.ahead - 1, divided.block.by_product
        self._eta, self._calibration, self._covariances, self._possible = eta, calibration, covariances, possible
        self._chance, self._product_chance = status.chance[week], status.product_chance[week]

        unplanned = divided.cleaned.lift.unplanned(expected.origins, expected.ahead, after_plan=False)
        lift = (expected.lift - unplanned)[0]
        moments, self._mean = calibration.of_stores(eta, shift[None])
        steady = divided.demand.steady[origin] & (np.abs(lift) < _NOTICEABLE_LIFT) & ~expected.supplied[0]
        unshrunk = self._mean * eta.mean[0] / moments.centre
        if steady.any():
            self._mean[steady] = unshrunk[steady] = np.nanmax(divided.demand.units[: origin + 1, steady], axis=0)
            moments = replace(
                moments, centre=np.where(steady, self._mean, moments.centre), variance=moments.variance * ~steady
            )
        self._deviation, self._unplanned = np.sqrt(moments.variance), ~expected.planned[0] & ~steady
        knots, factor = (
            calibration.stores.knots(moments, eta.features, eta.tilts[:, 0, : len(steady)]),
            np.ones(len(steady)),
        )
        if possible is not None:
            knots = possible.widen(knots, replace(moments, centre=self._mean), 1.0 * self._unplanned)
            factor = np.where(self._unplanned, possible.mean[: len(steady)], 1)
        chance = self._chance * products.spread(self._product_chance)
        self._store_knots, self._store_mean = with_chance(knots, chance), self._mean * factor * chance

        regular = unshrunk / np.where(steady | expected.supplied[0], 1, to_factor(lift))
        base = regular / np.where(
            steady | expected.supplied[0], 1, np.exp(products.spread(eta.baseline.common.season[week]))
        )
        self.parts = {
            "base": chance * base,
            "season": chance * (regular - base),
            "promotion": chance * (unshrunk - regular),
            "possible_promotions": chance * self._mean * (factor - 1),
            "shrinkage": chance * (self._mean - unshrunk),
        }

    def possible_lift(self) -> Array:
        """(series,): see `Forecast`."""
        unplanned = np.append(self._unplanned, self._eta.sums.sum(self._unplanned) > 0)
        return np.where(unplanned, 1 if self._possible is None else np.maximum(self._possible.high, 1), 1.0)

    def of_all(self, included: Mask) -> tuple[Array, Array]:
        """(series, knots) and (series,) means, with sums over the `included` pairs."""
        sums, chance = self._eta.sums, self._chance * included
        mean = self._mean * chance
        moments, features = self._eta.of_sums(mean[None], (self._deviation * chance)[None], self._covariances)
        moments = self._calibration.sums.scaled(moments, features)
        moments = replace(
            moments, variance=moments.variance + sums.sum_variances(chance * (1 - chance) * self._mean**2)
        )
        knots = self._calibration.sums.knots(moments, features, self._eta.tilts[:, 0, len(mean) :])
        if self._possible is not None:
            share = ratio(sums.sum(mean * self._unplanned), moments.centre)
            knots = PossibleLift(self._possible.knots[len(mean) :]).widen(knots, moments, share)
        knots = with_chance(knots, sums.by_product.spread(self._product_chance))
        lone = sums.lone_members(included)
        knots[lone >= 0] = self._store_knots[lone[lone >= 0]]
        return np.vstack([self._store_knots, knots]), np.append(self._store_mean, sums.sum(self._store_mean * included))
