"""What is being forecast: one coming week, or the sum of several, with eta for it at every origin."""

from dataclasses import dataclass

import numpy as np

from casp.model.arrays import Array, Mask, carry_forward, delay
from casp.model.baseline.eta import Baseline
from casp.model.baseline.patterns import WEEKS_IN_YEAR
from casp.model.demand.panel import Panel
from casp.model.demand.reading import Demand

NAIVE_METHODS = ("last-week", "seasonal-naive")
BIAS_DOUBT = 2  # weeks' worth of belief that a user's own forecast is unbiased


@dataclass(frozen=True)
class Span:
    """The coming weeks `first` to `last`, and whether the drivers of each are known."""

    first: int
    planned: tuple[bool, ...]

    @property
    def last(self) -> int:
        return self.first + len(self.planned) - 1


@dataclass(frozen=True)
class Target:
    """Row o of each (origins, stores) array is about the span that follows week o."""

    lag: int  # weeks until the outcome is known
    centre: Array  # exp(eta) in units of sales, offset included
    offset: Array
    units: Array  # the demand that came, NaN if any week's is unknown
    outcome: Array
    deviation: Array  # (origins, 1): the baseline's own idea of its error
    left_out: Array  # the variance added where a plan covers the product but not the store
    weeks_open: Array
    supplied: Mask  # the user's own forecast covers it; the naive methods ignore that

    @property
    def errors(self) -> Array:
        return np.log((self.units + self.offset) / self.centre)

    def supplied_bias(self, centre: Array, known: int) -> float:
        """Sales over the user's own forecasts of them, in the first `known` rows; nearer 1 while those are few."""
        cells = self.supplied[:known] & ~np.isnan(self.units[:known])
        if not (weeks := cells.any(axis=1).sum()):
            return 1.0
        came = self.units[:known][cells] + self.offset[:known][cells]
        return float((came.sum() / centre[:known][cells].sum()) ** (weeks / (weeks + BIAS_DOUBT)))


def _at_origin(values: Array, ahead: int, fill: float | None = None) -> Array:
    return delay(values[::-1], ahead, fill)[::-1]


class Targets:
    """Builds targets from one baseline, forecasting each week ahead only once."""

    def __init__(self, panel: Panel, demand: Demand, baseline: Baseline) -> None:
        self._panel, self._demand, self._baseline = panel, demand, baseline
        self._offset = baseline.share * baseline.size
        self._units = np.where(baseline.observed, demand.units, np.nan)
        self._centres: dict[tuple[int, bool], Array] = {}

    def centre(self, ahead: int, *, planned: bool) -> Array:
        """By the week forecast: exp(eta) in units of sales, the user's own forecast where there is one."""
        if (ahead, planned) not in self._centres:
            eta = np.clip(self._baseline.forecast(ahead, planned=planned), -20, 20)
            centre = np.maximum(self._baseline.size * np.exp(eta), 0.8 * self._offset)
            if (own := self._panel.own_forecast) is not None:
                centre = np.where(np.isnan(own), centre, np.maximum(own, 0) + self._offset)
            self._centres[ahead, planned] = centre
        return self._centres[ahead, planned]

    def effects(self, week: int, *, planned: bool) -> tuple[Array, Array]:
        """The factors by which the season, and the plan, multiply each store's centre in a coming week."""
        promotion = self.centre(1, planned=planned)[week] / self.centre(1, planned=False)[week]
        season = np.full(len(promotion), np.exp(self._baseline.season()[week]))
        if self._panel.own_forecast is not None:
            season[~np.isnan(self._panel.own_forecast[week])] = 1
        return season, promotion

    def _naive_centre(self, method: str, ahead: int) -> Array:
        latest = delay(np.nan_to_num(carry_forward(self._demand.units)), ahead)
        if method == "seasonal-naive":
            year_before = delay(self._demand.units, WEEKS_IN_YEAR, np.nan)
            latest = np.where(np.isnan(year_before), latest, year_before)
        centre: Array = latest + self._offset
        return centre

    def build(self, span: Span, method: str) -> Target:
        weeks = list(enumerate(span.planned, span.first))
        centre, weeks_open, left_out = (np.zeros(self._units.shape) for _ in range(3))
        naive, learnt_stores = method in NAIVE_METHODS, self._baseline.importance > 0
        variance, volume = np.zeros(len(centre)), np.zeros(len(centre))
        for ahead, planned in weeks:
            weekly = self._naive_centre(method, ahead) if naive else self.centre(ahead, planned=planned)
            # A promotion week's error makes up most of a sum's.
            size = weekly @ learnt_stores
            variance += _at_origin((size * self._baseline.deviation(ahead, planned=planned)) ** 2, ahead)
            volume += _at_origin(size, ahead)
            is_open = _at_origin((~self._panel.closed).astype(float), ahead)
            centre += _at_origin(weekly, ahead) * is_open
            weeks_open += is_open
            if planned and len(self._panel.drivers) and not naive:
                left_out += _at_origin(np.isnan(self._panel.drivers).all(axis=0).astype(float), ahead)
        if left_out.any():
            left_out *= self._baseline.promotion_variance() / len(weeks) ** 2
        # A store shut throughout keeps a harmless centre; it is forecast at zero.
        offset = self._offset * np.maximum(weeks_open, 1)
        centre = np.where(weeks_open > 0, centre, offset)
        units, outcome = (
            sum((_at_origin(values, ahead, np.nan) for ahead, _ in weeks), np.zeros(()))
            for values in (self._units, self._demand.outcome)
        )
        # Halfway between weeks whose errors are independent and weeks whose errors are the same.
        relative = (np.sqrt(variance) / volume * len(weeks) ** 0.25)[:, None]
        return Target(span.last, centre, offset, units, outcome, relative, left_out, weeks_open, self._supplied(span))

    def _supplied(self, span: Span) -> Mask:
        """Where the user's own forecast covers every week of the span."""
        if (own := self._panel.own_forecast) is None:
            return np.zeros(self._units.shape, dtype=bool)
        return ~np.isnan(sum(_at_origin(own, ahead) for ahead in range(span.first, span.last + 1)))
