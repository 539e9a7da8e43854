"""A block's forecasts written down as rows of the tables in `casp.tables`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from casp.model.arrays import Array, Index, Mask
from casp.model.forecasting import Forecast
from casp.model.results.outlook import Outlook
from casp.model.results.parts import Part
from casp.model.uncertainty.joint import JointDemand
from casp.tables import FAN

HISTORY_WEEKS = 52
_EIGENVALUES_KEPT = 60
_LISTS = ("spikes", "zeta", "eigenvalues", "thresholds")


@dataclass(frozen=True)
class Columns:
    """Rows for the listed series of one outlook."""

    outlook: Outlook
    scored: JointDemand | None  # in a backtest

    def _rows(self, chosen: Mask | Index, ahead: int | None = None, **columns: Any) -> Part:
        """`columns` hold one value, or one for each of the chosen series."""
        outlook = self.outlook
        if ahead is not None:
            columns |= {"week": outlook.origin + timedelta(weeks=ahead), "horizon": ahead}
        columns |= {"method": outlook.method, "origin": outlook.origin}
        return Part(np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp), columns)

    def forecasts(self, ahead: int, quantiles: Sequence[float], probability: Array, linex: Array) -> Iterator[Part]:
        """At the `quantiles`, or else at each series' aim: its `probability`, or outside a backtest its `linex`."""
        listed = self.outlook.listed
        made, actual = self.outlook.demand.week(ahead - 1).select(listed), self.outlook.actual[listed, ahead - 1]
        scored = None if self.scored is None else self.scored.week(ahead - 1).select(listed)
        wanted: list[Array | float] = [*sorted(set(quantiles))]
        for quantile in wanted or [probability[listed]]:
            amount, level = made.quantile(quantile), np.full(len(actual), quantile)
            if not quantiles and scored is None and (chosen := ~np.isnan(linex[listed])).any():
                amount[chosen] = made.select(chosen).linex(linex[listed][chosen])
                level[chosen] = made.select(chosen).probability_up_to(amount[chosen])
            outcome = actual if scored is None else scored.quantile(quantile) + 0 * actual
            yield self._rows(
                listed, ahead, quantile=level, forecast=amount, mean=made.mean, actual=actual, scored_forecast=outcome
            )

    def scores(self, ahead: int) -> Part:
        assert self.scored is not None
        known = self.outlook.listed & ~np.isnan(self.outlook.actual[:, ahead - 1])
        made, actual = self.scored.week(ahead - 1).select(known), self.outlook.actual[known, ahead - 1]
        scores = {"crps": made.crps(actual), "log_score": made.log_score(actual), "pit": made.pit(actual)}
        return self._rows(known, ahead, actual=actual, mean=made.mean, variance=made.variance, **scores)

    def fans(self, weeks: Index) -> Iterator[Part]:
        """`weeks` says how many each series has."""
        for ahead in range(1, weeks.max() + 1):
            chosen = self.outlook.listed & (weeks >= ahead)
            made = self.outlook.demand.week(ahead - 1).select(chosen)
            yield self._rows(chosen, ahead, **{name: made.quantile(probability) for name, probability in FAN.items()})

    def explanations(self, forecast: Forecast, lead_time: Index) -> Part:
        outlook, listed = self.outlook, self.outlook.listed
        within = np.arange(outlook.demand.mean.shape[1]) < lead_time[:, None]
        parts = {name: np.vstack([values, outlook.above @ values]) for name, values in forecast.parts.items()}
        parts["adjustment"] = outlook.demand.mean - forecast.demand.mean
        summed: dict[str, Any] = dict.fromkeys(("season", "promotion", "possible_promotions", "shrinkage"), 0.0)
        summed |= {name: (values * within).sum(axis=1)[listed] for name, values in parts.items()}
        factor = forecast.shrunk.factors[listed] if forecast.shrunk else None
        return self._rows(listed, weeks=lead_time[listed], shrinkage_factor=factor, **summed)

    def models(self, forecast: Forecast, starts: Index) -> Part:
        """`starts` are the products' first series."""
        stores = np.add.reduceat(self.outlook.listed[: self.outlook.stores], starts, dtype=np.int32)
        if (covariances := forecast.covariances) is None or forecast.shrunk is None:
            return self._rows(starts, stores=stores)
        k = (covariances.eigenvalues[:, 0] > covariances.noise).astype(int)
        lists: dict[str, Any] = {name: np.full((len(k), _EIGENVALUES_KEPT), np.nan) for name in _LISTS}
        lists["spikes"][k > 0, 0], lists["zeta"][k > 0, 0] = covariances.eigenvalues[k > 0, 0], 1
        for product, spikes in covariances.own.items():
            k[product] = spikes.k
            found = (
                spikes.eigenvalues[: spikes.k],
                spikes.zeta[: spikes.k],
                spikes.sample_eigenvalues,
                spikes.thresholds,
            )
            for table, values in zip(lists.values(), found, strict=True):
                table[product, : min(len(values), _EIGENVALUES_KEPT)] = values[:_EIGENVALUES_KEPT]
        shrunk = forecast.shrunk
        return self._rows(
            starts,
            stores=stores,
            weeks=covariances.weeks,
            k=k,
            noise=covariances.noise,
            tau=shrunk.tau,
            beta=shrunk.beta,
            **lists,
        )

    def history(self, summed: Array) -> Part:
        """From the (weeks, series above stores) sales up to the origin."""
        recent = summed.T
        series, weeks = np.nonzero(~np.isnan(recent))
        dates = _dates(self.outlook.origin, weeks + 1 - recent.shape[1])
        return self._rows(series + self.outlook.stores, week=dates, units=recent[series, weeks])

    def flags(self, name: str, pairs: Index, weeks_ago: Index, units: Array, is_own: Mask) -> Part:
        """A borrowed history gives no week and no units."""
        week = np.where(is_own, _dates(self.outlook.origin, -weeks_ago), np.datetime64("NaT"))
        return self._rows(pairs, flag=name, week=week, units=np.where(is_own, units, np.nan))


def _dates(origin: date, weeks: Index) -> np.ndarray:
    return np.datetime64(origin) + 7 * weeks
