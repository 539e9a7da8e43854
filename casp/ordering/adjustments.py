"""Planners' adjustments, laid over a finished forecast so that they never enter what the model learns.

A fixed amount is shared among its stores and products in proportion to their forecasts. One for a category spans
batches of products, so the forecasts are first summed over all batches, and then adjusted.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.model.arrays import Array, Index
from casp.model.results.outlook import Outlook
from casp.tables import Tables, as_table


def needs_sums(inputs: Inputs) -> bool:
    """Whether some fixed amount is shared among several products."""
    rows = inputs.get("adjustments")
    return rows is not None and not rows.filter(pl.col("units").is_not_null(), pl.col("product").is_null()).is_empty()


@dataclass(frozen=True)
class _Cells:
    """The (store series, week) cells that adjustments cover. Where several do, the most specific `rules` it."""

    series: Index
    week: Index
    adjustment: Index

    @staticmethod
    def of(outlook: Outlook, inputs: Inputs, rows: pl.DataFrame) -> "_Cells":
        stores = outlook.series.head(outlook.stores).cast(pl.String).with_row_index("series")
        stores = stores.filter(pl.Series(outlook.listed[: outlook.stores])).rename({"unit": "store"})
        stores = stores.join(inputs.products.select("product", "category"), on="product", how="left")
        first, last = (((day - outlook.origin).dt.total_days() // 7 - 1) for day in _span())
        rows = rows.with_row_index("adjustment").with_columns(first=first, last=last)
        found = []
        for rank, key in enumerate(_BY_SPECIFICITY):
            named = rows.filter(pl.col(name).is_not_null() == (name in key) for name in _TARGETS)
            named = named.select(*key, "adjustment", "first", "last", rank=rank)
            matched = stores.join(named, on=key) if key else stores.join(named, how="cross")
            found.append(matched.select("series", "adjustment", "first", "last", "rank"))
        weeks = pl.int_ranges(pl.col("first").clip(0), (pl.col("last") + 1).clip(0, outlook.demand.mean.shape[1]))
        cells = pl.concat(found).with_columns(week=weeks).explode("week").drop_nulls("week")
        cells = cells.sort("rank", -pl.col("first")).unique(["series", "week"], keep="first").sort("series", "week")
        return _Cells(*(cells[name].to_numpy().astype(np.intp) for name in ("series", "week", "adjustment")))


_TARGETS = ("product", "category", "store", "chain")
_BY_SPECIFICITY = [[*what, *where] for what in (["product"], ["category"], []) for where in (["store"], ["chain"], [])]


def _span() -> tuple[pl.Expr, pl.Expr]:
    return pl.col("week"), pl.coalesce("last_week", "week")


def adjustment_sums(outlook: Outlook, inputs: Inputs) -> Array:
    """(2, adjustments, weeks): the forecast that each adjustment covers, and the series. Sums of blocks add up."""
    rows = inputs.files["adjustments"]
    return _sums(outlook, _Cells.of(outlook, inputs, rows), len(rows))


def _sums(outlook: Outlook, cells: _Cells, adjustments: int) -> Array:
    sums = np.zeros((2, adjustments, outlook.demand.mean.shape[1]))
    np.add.at(sums[0], (cells.adjustment, cells.week), outlook.demand.mean[cells.series, cells.week])
    np.add.at(sums[1], (cells.adjustment, cells.week), 1)
    return sums


def adjust(outlook: Outlook, inputs: Inputs, sums: Array | None = None) -> tuple[Outlook, pl.DataFrame]:
    """The adjusted outlook, and its rows of the table `adjustments`. `sums` are those of all blocks, if needed."""
    rows = inputs.get("adjustments")
    if rows is None or not len((cells := _Cells.of(outlook, inputs, rows)).series):
        return outlook, Tables().adjustments
    forecast, count = (_sums(outlook, cells, len(rows)) if sums is None else sums)[:, cells.adjustment, cells.week]
    before, ruling = outlook.demand.mean[cells.series, cells.week], rows[cells.adjustment]
    share = np.divide(before, forecast, out=1 / count, where=forecast > 0)
    units, percent = ruling["units"].to_numpy(), ruling["percent"].to_numpy()
    after = np.where(np.isnan(units), before * (1 + percent / 100), units * share)
    mean = outlook.demand.mean[: outlook.stores].copy()
    mean[cells.series, cells.week] = after
    adjusted = outlook.with_store_means(mean)
    # To the gate, what a planner asked for is explained.
    old, new = outlook.demand.mean, adjusted.demand.mean
    lift = outlook.lift * np.divide(new, old, out=np.where(new > 0, np.inf, 1), where=old > 0)
    changes = [f"{u:,g} a week" if p is None else f"{p:+g}%" for u, p in rows.select("units", "percent").iter_rows()]
    table = outlook.series[cells.series].with_columns(
        ruling["who"],
        ruling["why"],
        method=pl.lit(outlook.method),
        origin=outlook.origin,
        week=pl.Series(np.datetime64(outlook.origin + timedelta(weeks=1)) + 7 * cells.week),
        horizon=cells.week + 1,
        adjustment=cells.adjustment + 1,
        change=pl.Series(changes).gather(cells.adjustment),
        unadjusted_mean=before,
        mean=after,
    )
    return replace(adjusted, lift=lift), as_table("adjustments", table)
