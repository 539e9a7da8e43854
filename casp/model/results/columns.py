"""One product's distributions, written down as columns of numbers for `casp.tables`."""

from collections import defaultdict
from typing import Any

import numpy as np

from casp.job import Job
from casp.model.arrays import Array, Index
from casp.model.baseline.targets import Span
from casp.model.demand.panel import Panel
from casp.model.uncertainty.outlook import Forecasts, Outlook
from casp.ordering.orders import best_order, objectives
from casp.tables import FAN

HISTORY_WEEKS = 52
EIGENVALUES_KEPT = 60


class Results:
    """`parts` holds each table's columns in pieces, with units and methods as positions in the job's lists."""

    def __init__(self, job: Job, product: str, panel: Panel, failure: str | None = None) -> None:
        self._job, self._failure = job, failure
        self._weeks, self._stores = panel.weeks, len(panel.stores)
        self.product, self.status = product, "fallback" if failure else "ok"
        self.hierarchy = job.hierarchy.of_stores(panel.stores)
        self._units = np.append(panel.stores, len(job.store_units) + self.hierarchy.units)
        self._probability, self._linex = objectives(job.options, product, job.units["chain"], self._units)
        self.parts: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.models: list[dict[str, Any]] = []
        if not job.is_backtest:
            self._add_history(panel)

    def _append(self, table: str, units: Index, /, **columns: Any) -> None:
        full = {name: np.full(len(units), v) if np.isscalar(v) else v for name, v in columns.items()}
        self.parts[table].append({"unit": self._units[units]} | full)

    def add(
        self, method: str, span: Span, origins: Index, outlook: Outlook, effects: tuple[Array, Array] | None = None
    ) -> None:
        position = self._job.options.methods.index(method)
        self._add_forecasts(position, span, origins, outlook.stores, 0)
        self._add_forecasts(position, span, origins, outlook.aggregates, self._stores)
        if span.last == 1:
            self._add_models(method, origins, outlook)
            if not self._job.is_backtest:
                self._add_explanations(position, outlook, effects or (np.ones(1), np.ones(1)))

    def _add_forecasts(self, method: int, span: Span, origins: Index, forecasts: Forecasts, first_unit: int) -> None:
        options, backtest = self._job.options, self._job.is_backtest
        rows, columns = np.nonzero(forecasts.listed)
        units, actual = columns + first_unit, forecasts.actual[forecasts.listed]
        made, scored = forecasts.distribution.select(forecasts.listed), forecasts.scored.select(forecasts.listed)
        if not (np.isfinite(made.mean) & np.isfinite(made.spread)).all() and not self._failure:
            raise FloatingPointError("a forecast is not finite")
        origin = self._weeks[origins[rows]]
        key = {"method": method, "origin": origin, "week": origin + 7 * span.last}
        aim = self._probability[units], self._linex[units]
        unscored = np.where(np.isnan(actual), np.nan, 0.0)

        def add(table: str, amount: str, level: str, probability: Array, linex: Array, **more: Any) -> None:
            value, given = best_order(made, probability, linex)
            outcome = best_order(scored, probability, linex)[0] + unscored if backtest else np.nan
            values = {amount: value, level: given, "mean": made.mean, "actual": actual, "scored_forecast": outcome}
            self._append(table, units, **key, **values, **more)

        if span.first == 1 and span.last == options.lead_time:
            add("orders", "order_up_to", "service_level", *aim, lead_time=span.last)
        if span.first < span.last:
            return
        no_linex = np.full(len(units), np.nan)
        for quantile in sorted(set(options.quantiles)):
            add("forecasts", "forecast", "quantile", np.full(len(units), quantile), no_linex, horizon=span.last)
        if not options.quantiles:
            add("forecasts", "forecast", "quantile", aim[0], no_linex if backtest else aim[1], horizon=span.last)
        if backtest:
            known = ~np.isnan(actual)
            part, came = scored.select(known), actual[known]
            self._append(
                "scores",
                units[known],
                method=method,
                origin=origin[known],
                week=origin[known] + 7 * span.last,
                horizon=span.last,
                actual=came,
                mean=part.mean,
                variance=part.variance,
                crps=part.crps(came),
                log_score=part.log_score(came),
                pit=part.probability_below(came),
            )
        elif first_unit:
            fan = {name: made.quantile(probability) for name, probability in FAN.items()}
            self._append("fans", units, method=method, week=key["week"], **fan)

    def _add_models(self, method: str, origins: Index, outlook: Outlook) -> None:
        for row, origin in enumerate(origins):
            model = {"method": method, "origin": self._weeks[origin].item(), "message": self._failure}
            model |= {"product": self.product, "status": self.status, "stores": int(outlook.stores.listed[row].sum())}
            if outlook.fits:
                spikes, prior, weeks = outlook.fits[row]
                model |= {"weeks": weeks, "k": spikes.k, "noise": spikes.noise, "tau": prior.tau(spikes)}
                model |= {"beta": prior.beta, "spikes": spikes.eigenvalues[: spikes.k].tolist()}
                model |= {"zeta": spikes.zeta[: spikes.k].tolist()}
                model |= {"eigenvalues": spikes.sample_eigenvalues[:EIGENVALUES_KEPT].tolist()}
                model |= {"thresholds": spikes.thresholds[:EIGENVALUES_KEPT].tolist()}
            self.models.append(model)

    def _add_explanations(self, method: int, outlook: Outlook, effects: tuple[Array, Array]) -> None:
        stores, above = outlook.stores, outlook.aggregates
        (season, promotion), offset, planned = effects, stores.distribution.offset[0], stores.unshrunk_mean[0]
        varies = stores.distribution.spread[0] > 0
        regular = np.where(varies, np.maximum((planned + offset) / promotion - offset, 0), planned)
        base = np.where(varies, np.maximum((regular + offset) / season - offset, 0), planned)
        parts = np.array([base, regular - base, planned - regular, stores.distribution.mean[0] - planned])
        parts = np.concatenate([parts, self.hierarchy.sum(parts)], axis=1)
        units = np.flatnonzero(np.append(stores.listed[0], above.listed[0]))
        columns = dict(zip(("base", "season", "promotion", "shrinkage"), parts[:, units], strict=True))
        factor = np.append(stores.shrinkage_factor[0], above.shrinkage_factor[0])[units]
        self._append("explanations", units, method=method, shrinkage_factor=factor, **columns)

    def flag(self, flag: str, weeks: Index, stores: Index, units: Array) -> None:
        self._append("flags", stores, flag=flag, week=self._weeks[weeks], units=units)

    def _add_history(self, panel: Panel) -> None:
        recent = slice(max(self._job.weeks - HISTORY_WEEKS, 0), self._job.weeks)
        summed = self.hierarchy.sum_reported(panel.units[recent]).T
        units, weeks = np.nonzero(~np.isnan(summed))
        dates = self._weeks[recent][weeks]
        self._append("history", units + self._stores, week=dates, units=summed[units, weeks])
