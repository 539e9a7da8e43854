"""A block's forecasts under one method, taken through adjustments and ordering to the tables."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from casp.engine.block_run import BlockRun
from casp.model.arrays import Array
from casp.model.forecasting import BlockModel, Forecast
from casp.model.methods import Method
from casp.model.results.columns import HISTORY_WEEKS, Columns
from casp.model.results.flags import find_flags
from casp.model.results.outlook import Outlook
from casp.model.results.parts import Part, stacked
from casp.model.uncertainty.categories import GROUPINGS, CategoryPart
from casp.ordering.adjustments import adjust

UNPLANNED = (
    "Where the plan gives no drivers for a product and week, regular prices are assumed, "
    "and the spread allows for promotions that may come."
)
WITHOUT_OWN_FORECAST = "Where your own forecast has no value, CASP's baseline stands in for it."


class BlockTables:
    """The `first` method also writes what all methods share."""

    def __init__(self, run: BlockRun, name: str, method: Method, adjustment_sums: Array | None, *, first: bool) -> None:
        self._run, self._name, self._method = run, name, method
        self._frames: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._parts: dict[str, list[Part]] = defaultdict(list)
        self._above: dict[int, dict[tuple[int, int], Array]] = defaultdict(dict)  # by fit, origin and weeks ahead
        outlooks = self._written_outlooks(adjustment_sums, first)
        if run.job.run == "inventory":
            self._frames["inventory"].append(run.desk.inventory(outlooks))
        else:
            for _ in outlooks:
                pass
        labels = run.series.select("product", "level", "unit", store="unit")
        self.frames = {table: pl.concat(frames, how="diagonal_relaxed") for table, frames in self._frames.items()}
        self.frames |= {table: stacked(labels, parts) for table, parts in self._parts.items() if parts}
        self.categories = [self._category_part(fit) for fit in self._above]

    def _written_outlooks(self, adjustment_sums: Array | None, first: bool) -> Iterator[Outlook]:
        job = self._run.job
        has_categories = any(job.catalogue.products[name].is_not_null().any() for name in GROUPINGS)
        for fit, origin, forecast, outlook in self._run.forecasts(self._name, self._method):
            model = self._run.models[fit]
            week = model.block.start + origin
            if job.inputs.get("adjustments") is not None:
                outlook, adjusted = adjust(outlook, job.inputs, adjustment_sums)
                self._frames["adjustments"].append(adjusted)
            columns = Columns(outlook, forecast.scored if job.run == "backtest" else None)
            if job.wants(week + 1):
                self._parts["models"].append(columns.models(forecast, model.block.by_product.starts))
            if job.run != "inventory":
                self._add_forecasts(columns, forecast, week)
                for ahead in range(1, job.options.horizon + 1):
                    if has_categories and job.wants(week + ahead):
                        self._above[fit][week, ahead] = _above_stores(columns, ahead)
            if first:
                self._add_shared(columns, model, origin)
            yield outlook

    def _add_forecasts(self, columns: Columns, forecast: Forecast, week: int) -> None:
        job, desk, options, parts = self._run.job, self._run.desk, self._run.job.options, self._parts
        for ahead in range(1, options.horizon + 1):
            if job.wants(week + ahead):
                parts["forecasts"] += columns.forecasts(ahead, options.quantiles, desk.probability, desk.linex)
                parts["scores"] += [] if columns.scored is None else [columns.scores(ahead)]
        if job.run == "forecast":
            parts["fans"] += columns.fans(np.maximum(desk.lead_time, options.horizon))
            parts["explanations"].append(columns.explanations(forecast, desk.lead_time))
        lead_times = np.unique(desk.lead_time).tolist()
        if wanted := [weeks for weeks in lead_times if job.wants(week + weeks)]:
            tables = desk.tables(columns.outlook, columns.scored)
            if wanted != lead_times:
                tables["orders"] = tables["orders"].filter(pl.col("lead_time").is_in(wanted))
            for table, rows in tables.items():
                self._frames[table].append(rows)

    def _add_shared(self, columns: Columns, model: BlockModel, origin: int) -> None:
        job, block, status, is_own = self._run.job, model.block, self._run.status(model, origin), self._run.is_own
        coming, notes = slice(origin + 1, origin + 1 + (job.reach if job.run == "forecast" else 1)), []
        if job.inputs.get("plan") is not None and len(block.drivers):
            notes += [UNPLANNED] * bool((np.isnan(block.drivers[:, coming]).all(axis=0) & status.allowed).any())
        if block.own_forecast is not None:
            notes += [WITHOUT_OWN_FORECAST] * bool((np.isnan(block.own_forecast[coming]) & status.listed).any())
        if notes:
            self._frames["notes"].append(pl.DataFrame({"note": notes}))
        if job.run == "forecast":
            recent = block.units[: origin + 1][-HISTORY_WEEKS:]
            self._parts["history"].append(columns.history(model.sums.sum_reported(np.where(is_own, recent, np.nan))))
            suspect = None if self._method.plain_baseline else model.baseline.divided.cleaned.suspect & is_own
            flags = find_flags(model.context.window, block, model.demand, status, suspect, origin)
            self._parts["flags"] += (
                columns.flags(flag, pairs, origin - rows, block.units[rows, pairs], is_own[pairs])
                for flag, (rows, pairs) in flags.items()
            )

    def _category_part(self, fit: int) -> CategoryPart:
        model, above = self._run.models[fit], self._above[fit]
        learnt = model.context.window.learnt
        errors = (
            np.diff(model.sums.sum_reported(model.demand.units[:learnt]), axis=0)
            if self._method.plain_baseline
            else model.errors.summed[:learnt]
        )
        return CategoryPart(
            fit,
            self._name,
            model.block.products[model.sums.by_product.of],
            model.sums.units,
            errors[-min(self._run.job.options.window, learnt - 1) or len(errors) :],
            tuple(above),
            np.array(list(above.values())),
        )


def _above_stores(columns: Columns, ahead: int) -> Array:
    """See `CategoryPart.forecasts`."""
    outlook, above = columns.outlook, slice(columns.outlook.stores, None)
    made, scored = (
        demand.week(ahead - 1).select(above) for demand in (outlook.demand, columns.scored or outlook.demand)
    )
    moments = made.mean, np.sqrt(made.variance), scored.mean, np.sqrt(scored.variance)
    return np.array([made.step, *moments, outlook.actual[above, ahead - 1]])
