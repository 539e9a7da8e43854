"""Eta: the forecast of each store's log sales before CASP, as drivers' lift + common part + the store's own."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from casp.model.arrays import TINY, Array, Mask, delay, discounted, ratio
from casp.model.baseline import drivers as driver_model
from casp.model.baseline.common import Common
from casp.model.baseline.drivers import Driver, Effects
from casp.model.baseline.local import Local
from casp.model.baseline.patterns import WEEKS_IN_YEAR, calendar_patterns
from casp.model.demand.panel import Panel
from casp.model.demand.reading import Demand
from casp.model.demand.suspects import find_suspects
from casp.options import Options

OFFSET = 0.3  # of the store's mean
ZERO_OFFSET = 3.0  # more, times the share of weeks without a sale
SLOPE_PRIOR = 0.07  # how much stores differ in how far they swing with the rest
USUAL_RETENTION, SLOPE_RETENTION = 0.95, 0.99
WEEKS_TO_SEE_A_YEAR = 56
BORROWED_SEASON = 0.8
RIDGE = 300.0  # the pull of a product's driver effects toward the catalogue's


@dataclass
class _Promotions:
    """The drivers' effect, planned or not, and the chain-wide summary of them that the patterns use."""

    drivers: list[Driver]
    regressors: Array
    learnt: int
    typical: Array
    effects: Array = field(init=False)
    lift: Array = field(init=False)

    def learn(self, logs: Array, observed: Mask, importance: Array) -> None:
        self.effects = driver_model.learn_effects(
            self.regressors, logs[: self.learnt], observed[: self.learnt], importance, self.typical, RIDGE
        )
        self.lift = np.tensordot(self.effects, self.regressors, 1)

    def unplanned(self, ahead: int) -> Array:
        return driver_model.within_seen(
            driver_model.features(self.drivers, ahead)[1], self.regressors[:, : self.learnt]
        )


class Baseline:
    """Fitted on the first `learnt` weeks of a panel, and then updated by each later week.

    Sales are modelled as `logs = log(units + offset) - log(size)`, which does not change with their units.
    """

    def __init__(
        self, panel: Panel, demand: Demand, learnt: int, options: Options, volatility: float, effects: Effects
    ) -> None:
        self.learnt = learnt
        self._promotions = None
        if "drivers" not in options.without and (drivers := driver_model.read_drivers(panel.drivers, learnt)):
            names, regressors = driver_model.features(drivers)
            regressors = driver_model.within_seen(regressors, regressors[:, :learnt])
            self._promotions = _Promotions(
                drivers, regressors, learnt, np.array([effects.get(name, 0.0) for name in names])
            )

        self._transform(demand.units)
        self.suspect = find_suspects(self.logs - self._lift, self.observed, learnt)
        if self.suspect.any():
            self._transform(np.where(self.suspect, np.nan, demand.units))

        self.weeks_seen = np.cumsum(self.observed, axis=0, dtype=np.int16)

        seasons = "seasons" not in options.without
        first_week: date = panel.weeks[0].item()
        patterns = dict(calendar_patterns(first_week, len(panel.weeks), options.country, seasons=seasons))
        shared = panel.shared_season * seasons
        # A young product takes the others' seasons on trust, unless its own week a year before is left to tell.
        trusted = (delay(shared, WEEKS_IN_YEAR, 1.0) != 0) & (learnt < WEEKS_TO_SEE_A_YEAR)
        self._borrowed = BORROWED_SEASON * shared * trusted
        if shared[:learnt].any():
            patterns["shared_season"] = np.outer(shared, shared) / max((shared[:learnt] ** 2).mean(), 0.02**2)
        if self._promotions:
            patterns |= self._driver_patterns(self._promotions, demand.selling[learnt - 1])

        adjusted = self.logs - self._lift - self._borrowed[:, None]
        series, missing, self._store_level = self._split(adjusted)
        self._common = Common.fit(series, missing, learnt, patterns, volatility)
        series = np.where(missing, self._common.forecast(1), series)
        departures = (adjusted - self._store_level - series[:, None]) * self.observed
        log_size = np.log(self.size) + self._store_level
        size_gap = log_size - np.median(log_size[self.importance > 0])
        self._local = Local.fit(departures, self.observed, learnt, patterns, self.importance, size_gap)

    def _transform(self, units: Array) -> None:
        self.observed = ~np.isnan(units)
        amounts = np.where(self.observed, units, 0.0)
        count = self.observed[: self.learnt].sum(axis=0)
        empty = (units[: self.learnt] == 0).sum() / count.sum()
        mean = ratio(amounts[: self.learnt].sum(axis=0), count)
        first_sale = amounts[(amounts > 0).argmax(axis=0), np.arange(len(mean))]
        self.size = np.where(mean > 0, mean, np.where(first_sale > 0, first_sale * (1 - empty), 1.0))
        self.share = OFFSET + ZERO_OFFSET * empty
        self.logs = np.log(amounts / self.size + self.share) * self.observed
        self.importance = np.sqrt(mean / mean[mean > 0].mean())
        self._lift = np.zeros_like(self.logs)
        if self._promotions:
            self._promotions.learn(self.logs, self.observed, self.importance)
            self._lift = self._promotions.lift

    def _split(self, adjusted: Array) -> tuple[Array, Mask, Array]:
        """Week effects, the weeks that have none, and store effects, which keep openings from moving the weeks'."""
        weights, past = self.observed * self.importance, self.observed[: self.learnt]
        total, count = weights.sum(axis=1), past.sum(axis=0)
        weighted, sums = (adjusted * weights).sum(axis=1), (adjusted[: self.learnt] * past).sum(axis=0)
        series, level = np.zeros(len(adjusted)), np.zeros(len(count))
        for _ in range(3):
            level = ratio(sums - series[: self.learnt] @ past, count)
            series = ratio(weighted - weights @ level, total)
        return series, total == 0, level

    def _driver_patterns(self, promotions: _Promotions, selling: Mask) -> dict[str, Array]:
        """A chain-wide promotion can do more, or less, than the same one in a single store."""
        weights = np.where(np.arange(len(self.logs))[:, None] < self.learnt, self.observed, selling) * self.importance
        self._week_weights = ratio(weights, weights.sum(axis=1, keepdims=True))
        means = self._chain_wide(promotions.regressors)
        self._centre = means[: self.learnt].mean(axis=0)
        self._unit = np.sqrt(max(((means - self._centre)[: self.learnt] ** 2).sum() / self.learnt, 0.5))
        self._summary = (means - self._centre) / self._unit
        lift = means @ promotions.effects
        lift -= np.quantile(lift[: self.learnt], 0.2)
        noise = np.minimum(lift**2 / (np.mean(lift[: self.learnt] ** 2) + 0.02**2), 25)
        return {"drivers": self._summary @ self._summary.T, "promotion_noise": np.diag(noise)}

    def _chain_wide(self, regressors: Array) -> Array:
        means: Array = np.einsum("fws,ws->wf", regressors, self._week_weights)
        return means

    def forecast(self, ahead: int, *, planned: bool) -> Array:
        """Eta for each week, made `ahead` weeks before it, with its drivers known or taken to be regular."""
        lift, for_common, for_local = self._lift, None, None
        if self._promotions and not planned:
            regressors = self._promotions.unplanned(ahead)
            lift = np.tensordot(self._promotions.effects, regressors, 1)
            change = ((self._chain_wide(regressors) - self._centre) / self._unit - self._summary) @ self._summary.T
            for_common, for_local = self._common.mixture.shares["drivers"] * change, self._local.driver_share * change
        shared = self._common.forecast(ahead, for_common) + self._borrowed
        eta: Array = lift + shared[:, None] + self._store_level + self._local.forecast(ahead, for_local)
        return eta + self._own_swing(eta, ahead)

    def _own_swing(self, eta: Array, ahead: int) -> Array:
        """Some stores swing more than the rest with every promotion and season; learn by how much."""
        usable = self.observed & (self.weeks_seen > 6 + ahead)
        support = discounted(usable, USUAL_RETENTION, ahead)
        swing = (eta - ratio(discounted(eta * usable, USUAL_RETENTION, ahead), support)) * (support > 1)
        errors = (self.logs - eta) * usable
        errors = (errors - ratio(errors.sum(axis=1), usable.sum(axis=1))[:, None]) * usable
        noise = (errors[: self.learnt] ** 2).sum() / max(usable[: self.learnt].sum(), 1) + 1e-4
        products, squares = (discounted(swing * other, SLOPE_RETENTION, ahead) for other in (errors, swing * usable))
        extra: Array = swing * products / (squares + noise / SLOPE_PRIOR**2)
        return extra

    def deviation(self, ahead: int, *, planned: bool) -> Array:
        """The model's own standard deviation of each week's error, alike for all stores."""
        variance = self._common.variance(ahead) + self._local.variance(ahead)
        if self._promotions and not planned:
            variance = np.full(
                len(variance),
                np.median(variance[: self.learnt]) + self.promotion_variance()[self.importance > 0].mean(),
            )
        return np.sqrt(variance + TINY)

    def promotion_variance(self) -> Array:
        """By store: what not knowing the drivers adds to the variance of log sales."""
        past = self.observed[: self.learnt]
        lift = self._lift[: self.learnt]
        lift = (lift - ratio((lift * past).sum(axis=0), past.sum(axis=0))) * past
        overall = (lift**2).sum() / past.sum()
        variance: Array = ((lift**2).sum(axis=0) + 4 * overall) / (past.sum(axis=0) + 4)
        return variance

    def season(self) -> Array:
        """The calendar's part of each week's one-week forecast."""
        season: Array = self._common.season() + self._borrowed
        return season
