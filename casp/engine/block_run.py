"""One block of products under one method: from its forecasts, through adjustments and ordering, to the tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from casp.engine.job import Job
from casp.lazy import lazy
from casp.model.arrays import Array, Mask, ratio
from casp.model.demand.status import Status
from casp.model.forecasting import BlockModel, Forecast
from casp.model.methods import Method
from casp.model.plain import PlainModel
from casp.model.results.columns import HISTORY_WEEKS, Columns
from casp.model.results.flags import find_flags
from casp.model.results.outlook import PAST_WEEKS, Outlook
from casp.model.results.parts import Part, stacked
from casp.model.uncertainty.categories import GROUPINGS, CategoryPart
from casp.model.uncertainty.covariances import Covariances
from casp.ordering.adjustments import adjust
from casp.ordering.desk import OrderDesk

Step = Callable[[str], AbstractContextManager[Any]]

UNPLANNED = (
    "Where the plan gives no drivers for a product and week, regular prices are assumed, "
    "and the spread allows for promotions that may come."
)
WITHOUT_OWN_FORECAST = "Where your own forecast has no value, CASP's baseline stands in for it."


@dataclass
class Written:
    """Frames by table, and the categories' parts."""

    parts: dict[str, list[Part]] = field(default_factory=lambda: defaultdict(list))  # that have yet to become frames
    frames: dict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    categories: list[CategoryPart] = field(default_factory=list)


class BlockRun:
    """`models` are the block's, one for each fit, by that fit's week."""

    def __init__(self, job: Job, models: dict[int, BlockModel], step: Step) -> None:
        self._job, self._models, self._step = job, models, step
        self._any = next(iter(models.values()))
        self.products = self._any.block.products
        self._statuses: dict[int, Status] = {}
        self._covariances: dict[tuple[object, int], list[Covariances]] = {}

    @lazy
    def _series(self) -> pl.DataFrame:
        block, sums, catalogue = self._any.block, self._any.sums, self._job.catalogue
        products = np.append(block.product_of, block.products[sums.by_product.of])
        units = self._job.units[np.append(block.stores, len(catalogue.stores) + sums.units)]
        return units.select(catalogue.products["product"].gather(products), pl.all())

    @lazy
    def _is_own(self) -> Mask:
        """(pairs,): its sales are not a look-alike's."""
        block, lives = self._any.block, self._job.catalogue.life_cycles
        return ~lives.products.is_untried[block.product_of] & ~lives.stores.is_untried[block.stores]

    @lazy
    def _desk(self) -> OrderDesk:
        return OrderDesk(self._series, self._job.options, self._job.inputs)

    def _status(self, model: BlockModel, origin: int) -> Status:
        if (week := model.block.start + origin) not in self._statuses:
            job, catalogue = self._job, self._job.catalogue
            self._statuses[week] = Status.at(
                model.block,
                model.demand,
                catalogue.life_cycles,
                origin,
                job.reach,
                catalogue.tuning.demand,
                live=job.run == "forecast",
            )
        return self._statuses[week]

    def forecasts(self, name: str, method: Method) -> Iterator[tuple[int, int, Forecast, Outlook]]:
        """With the week of the fit and the origin's row in the block, oldest first."""
        for fit, model in self._models.items():
            if method.plain_baseline is None:
                with self._step("side information"):
                    _ = model.etas
                if (key := (method.covariance, fit)) not in self._covariances:
                    with self._step("K and spikes"):
                        found = [model.covariances(method, row) for row in range(len(model.origins))]
                    self._covariances[key] = found
                covariances = self._covariances.pop(key) if method.is_dense else self._covariances[key]
            else:
                plain = PlainModel(method.plain_baseline, model.block, model.demand, model.sums, self._job.reach)
            for row, origin in enumerate(model.origins.tolist()):
                status = self._status(model, origin)
                actual = np.where(status.listed, model.demand.outcome[origin + 1 :][: self._job.reach], np.nan)
                reported = ~np.isnan(actual) if self._job.run == "backtest" else None
                if method.plain_baseline is None:
                    with self._step("CASP"):
                        forecast = model.forecast(name, method, row, covariances[row], status, reported)
                else:
                    forecast = plain.forecast(origin, status, reported)
                if not np.isfinite(forecast.demand.knots.sum() + forecast.demand.mean.sum()):
                    raise FloatingPointError("a forecast is not finite")
                yield fit, origin, forecast, self._outlook(name, model, origin, status.listed, forecast, actual)

    def _outlook(
        self, name: str, model: BlockModel, origin: int, listed: Mask, forecast: Forecast, actual: Array
    ) -> Outlook:
        sums, demand, recent = model.sums, model.demand, slice(max(origin + 1 - PAST_WEEKS, 0), origin + 1)

        def padded(values: Array, fill: float) -> Array:
            return np.vstack([np.full((PAST_WEEKS - len(values), len(listed)), fill), values])

        is_off = demand.weeks_off(model.block.by_product, recent) > 0
        sold = np.where(is_off & np.isnan(model.block.units[recent]), 0, demand.outcome[recent])
        past, lift, trade = padded(np.where(demand.opened[recent], np.maximum(sold, 0), np.nan), np.nan), None, None
        if self._job.run == "forecast":
            lift = padded(model.baseline.divided.cleaned.factor[recent], 1).T if forecast.shrunk else None
            trade = padded(self._job.catalogue.store_units[model.block.start :][recent, model.block.stores], np.nan).T
        promotion = forecast.parts.get("promotion", 0 * forecast.parts["base"])
        regular = forecast.demand.mean - np.vstack([promotion, sums.matrix @ promotion])
        return Outlook(
            name,
            self._job.catalogue.date(model.block.start + origin),
            self._series,
            sums.matrix,
            np.append(listed, sums.sum(listed) > 0),
            forecast.demand,
            np.where(regular > 0, ratio(forecast.demand.mean, regular), 1) * forecast.possible_lift,
            np.hstack([past, sums.sum_reported(past)]).T,
            np.hstack([actual, sums.sum_reported(actual)]).T,
            lift,
            trade,
        )

    def outcomes(self, since: date) -> pl.DataFrame:
        """See `Batch.outcomes`. Absent rows that imply a zero are there, and borrowed sales are not."""
        model, catalogue = self._models[max(self._models)], self._job.catalogue
        block, first = model.block, -((catalogue.first_week - since).days // 7)
        weeks = np.arange(max(first, block.start), catalogue.weeks)
        outcome = model.demand.outcome[weeks - block.start]
        has_begun = weeks[:, None] >= catalogue.life_cycles.products.first[block.product_of]
        rows, pairs = np.nonzero(~np.isnan(outcome) & has_begun & self._is_own)
        ids = self._series[pairs].select(store="unit", product="product")
        dates = pl.Series(np.datetime64(catalogue.first_week) + 7 * weeks[rows])
        return ids.select(dates.alias("week"), pl.all(), actual=outcome[rows, pairs])

    def write(self, name: str, method: Method, adjustment_sums: Array | None, *, first: bool) -> Written:
        """The `first` method also writes what all methods share."""
        job, desk, written = self._job, self._desk, Written()
        frames, summed = written.frames, defaultdict(list)
        has_categories = job.run != "inventory" and any(
            job.catalogue.products[name].is_not_null().any() for name in GROUPINGS
        )

        def outlooks() -> Iterator[Outlook]:
            for fit, origin, forecast, outlook in self.forecasts(name, method):
                model, week = self._models[fit], self._models[fit].block.start + origin
                if job.inputs.get("adjustments") is not None:
                    outlook, adjusted = adjust(outlook, job.inputs, adjustment_sums)
                    frames["adjustments"].append(adjusted)
                columns = Columns(outlook, forecast.scored if job.run == "backtest" else None)
                if job.wants(week + 1):
                    written.parts["models"].append(columns.models(forecast, model.block.by_product.starts))
                if job.run != "inventory":
                    self._add_forecasts(written, columns, forecast, week)
                    for ahead in range(1, job.options.horizon + 1):
                        if has_categories and job.wants(week + ahead):
                            summed[fit].append(((week, ahead), _above_stores(columns, ahead)))
                if first:
                    self._add_shared(written, columns, model, origin, has_baseline=method.plain_baseline is None)
                yield outlook

        if job.run == "inventory":
            frames["inventory"].append(desk.inventory(outlooks()))
        else:
            for _ in outlooks():
                pass
        labels = self._series.select("product", "level", "unit", store="unit")
        while written.parts:
            table, parts = written.parts.popitem()
            frames[table] += [stacked(labels, parts)] if parts else []
        for fit, found in summed.items():
            model, (targets, forecasts) = self._models[fit], zip(*found, strict=True)
            learnt = model.context.window.learnt
            errors = (
                model.errors.summed[:learnt]
                if method.plain_baseline is None
                else np.diff(model.sums.sum_reported(model.demand.units[:learnt]), axis=0)
            )
            products = model.block.products[model.sums.by_product.of]
            part = CategoryPart(
                fit,
                name,
                products,
                model.sums.units,
                errors[-min(job.options.window, learnt - 1) or len(errors) :],
                targets,
                np.array(forecasts),
            )
            written.categories.append(part)
        return written

    def _add_forecasts(self, written: Written, columns: Columns, forecast: Forecast, week: int) -> None:
        job, desk, options = self._job, self._desk, self._job.options
        for ahead in range(1, options.horizon + 1):
            if job.wants(week + ahead):
                written.parts["forecasts"] += columns.forecasts(ahead, options.quantiles, desk.probability, desk.linex)
                written.parts["scores"] += [] if columns.scored is None else [columns.scores(ahead)]
        if job.run == "forecast":
            written.parts["fans"] += columns.fans(np.maximum(desk.lead_time, options.horizon))
            written.parts["explanations"].append(columns.explanations(forecast, desk.lead_time))
        lead_times = np.unique(desk.lead_time).tolist()
        if wanted := [weeks for weeks in lead_times if job.wants(week + weeks)]:
            for table, rows in desk.tables(columns.outlook, columns.scored).items():
                is_partly_wanted = table == "orders" and len(wanted) < len(lead_times)
                written.frames[table].append(
                    rows.filter(pl.col("lead_time").is_in(wanted)) if is_partly_wanted else rows
                )

    def _add_shared(
        self,
        written: Written,
        columns: Columns,
        model: BlockModel,
        origin: int,
        *,
        has_baseline: bool,
    ) -> None:
        job, block, status = self._job, model.block, self._status(model, origin)
        coming, notes = slice(origin + 1, origin + 1 + (job.reach if job.run == "forecast" else 1)), []
        if job.inputs.get("plan") is not None and len(block.drivers):
            notes += [UNPLANNED] * bool((np.isnan(block.drivers[:, coming]).all(axis=0) & status.allowed).any())
        if block.own_forecast is not None:
            notes += [WITHOUT_OWN_FORECAST] * bool((np.isnan(block.own_forecast[coming]) & status.listed).any())
        if notes:
            written.frames["notes"].append(pl.DataFrame({"note": notes}))
        if job.run == "forecast":
            is_own = self._is_own
            recent = block.units[: origin + 1][-HISTORY_WEEKS:]
            written.parts["history"].append(columns.history(model.sums.sum_reported(np.where(is_own, recent, np.nan))))
            suspect = model.baseline.divided.cleaned.suspect & is_own if has_baseline else None
            for flag, (rows, pairs) in find_flags(
                model.context.window, block, model.demand, status, suspect, origin
            ).items():
                found = columns.flags(flag, pairs, origin - rows, block.units[rows, pairs], is_own[pairs])
                written.parts["flags"].append(found)


def _above_stores(columns: Columns, ahead: int) -> Array:
    """See `CategoryPart.forecasts`."""
    outlook, above = columns.outlook, slice(columns.outlook.stores, None)
    made, scored = (
        demand.week(ahead - 1).select(above) for demand in (outlook.demand, columns.scored or outlook.demand)
    )
    moments = made.mean, np.sqrt(made.variance), scored.mean, np.sqrt(scored.variance)
    return np.array([made.step, *moments, outlook.actual[above, ahead - 1]])
