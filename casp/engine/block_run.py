"""One block of products: its forecasts under each method, and what the methods share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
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
from casp.model.results.outlook import PAST_WEEKS, Outlook
from casp.model.uncertainty.covariances import Covariances
from casp.ordering.desk import OrderDesk

Step = Callable[[str], AbstractContextManager[Any]]


class BlockRun:
    """`models` are the block's, one for each fit, by that fit's week."""

    def __init__(self, job: Job, models: dict[int, BlockModel], step: Step) -> None:
        self.job, self.models, self._step = job, models, step
        self._any = next(iter(models.values()))
        self.products = self._any.block.products
        self._statuses: dict[int, Status] = {}
        self._covariances: dict[tuple[object, int], list[Covariances]] = {}

    @lazy
    def series(self) -> pl.DataFrame:
        block, sums, catalogue = self._any.block, self._any.sums, self.job.catalogue
        products = np.append(block.product_of, block.products[sums.by_product.of])
        units = self.job.units[np.append(block.stores, len(catalogue.stores) + sums.units)]
        return units.select(catalogue.products["product"].gather(products), pl.all())

    @lazy
    def is_own(self) -> Mask:
        """(pairs,): its sales are not a look-alike's."""
        block, lives = self._any.block, self.job.catalogue.life_cycles
        return ~lives.products.is_untried[block.product_of] & ~lives.stores.is_untried[block.stores]

    @lazy
    def desk(self) -> OrderDesk:
        return OrderDesk(self.series, self.job.options, self.job.inputs)

    def status(self, model: BlockModel, origin: int) -> Status:
        if (week := model.block.start + origin) not in self._statuses:
            job, catalogue = self.job, self.job.catalogue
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
        for fit, model in self.models.items():
            if method.plain_baseline is None:
                with self._step("side information"):
                    _ = model.etas
                if (key := (method.covariance, fit)) not in self._covariances:
                    with self._step("K and spikes"):
                        found = [model.covariances(method, row) for row in range(len(model.origins))]
                    self._covariances[key] = found
                covariances = self._covariances.pop(key) if method.is_dense else self._covariances[key]
            else:
                plain = PlainModel(method.plain_baseline, model.block, model.demand, model.sums, self.job.reach)
            for row, origin in enumerate(model.origins.tolist()):
                status = self.status(model, origin)
                actual = np.where(status.listed, model.demand.outcome[origin + 1 :][: self.job.reach], np.nan)
                reported = ~np.isnan(actual) if self.job.run == "backtest" else None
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
        if self.job.run == "forecast":
            lift = padded(model.baseline.divided.cleaned.factor[recent], 1).T if forecast.shrunk else None
            trade = padded(self.job.catalogue.store_units[model.block.start :][recent, model.block.stores], np.nan).T
        promotion = forecast.parts.get("promotion", 0 * forecast.parts["base"])
        regular = forecast.demand.mean - np.vstack([promotion, sums.matrix @ promotion])
        return Outlook(
            name,
            self.job.catalogue.date(model.block.start + origin),
            self.series,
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
        model, catalogue = self.models[max(self.models)], self.job.catalogue
        block, first = model.block, -((catalogue.first_week - since).days // 7)
        weeks = np.arange(max(first, block.start), catalogue.weeks)
        outcome = model.demand.outcome[weeks - block.start]
        has_begun = weeks[:, None] >= catalogue.life_cycles.products.first[block.product_of]
        rows, pairs = np.nonzero(~np.isnan(outcome) & has_begun & self.is_own)
        ids = self.series[pairs].select(store="unit", product="product")
        dates = pl.Series(np.datetime64(catalogue.first_week) + 7 * weeks[rows])
        return ids.select(dates.alias("week"), pl.all(), actual=outcome[rows, pairs])
