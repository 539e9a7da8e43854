"""Planners' adjustments, laid over a finished forecast so that they never enter what the model learns.

A fixed amount is shared among its stores and products in proportion to their forecasts. One for a category spans
batches of products, so the forecasts are first summed over all batches, and then adjusted.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.model.arrays import Array
from casp.model.results.outlook import Outlook
from casp.tables import Tables, as_table

_TARGETS = ("product", "category", "store", "chain")
_BY_SPECIFICITY = [[*what, *where] for what in (["product"], ["category"], []) for where in (["store"], ["chain"], [])]


def needs_sums(inputs: Inputs) -> bool:
    """Whether some fixed amount is shared among several products."""
    rows = inputs.get("adjustments")
    return rows is not None and not rows.filter(pl.col("units").is_not_null(), pl.col("product").is_null()).is_empty()


def _cells(outlook: Outlook, inputs: Inputs) -> pl.DataFrame:
    """A row for each store series, week and adjustment that covers them; for each cell, the most specific first."""
    stores = outlook.series.head(outlook.stores).cast(pl.String).with_row_index("series")
    stores = stores.filter(pl.Series(outlook.listed[: outlook.stores])).rename({"unit": "store"})
    stores = stores.join(inputs.products.select("product", "category"), on="product", how="left")
    span = {"first": pl.col("week"), "last": pl.coalesce("last_week", "week")}
    rows = inputs.files["adjustments"].with_row_index("adjustment")
    rows = rows.with_columns(**{end: (day - outlook.origin).dt.total_days() // 7 - 1 for end, day in span.items()})
    found = []
    for rank, key in enumerate(_BY_SPECIFICITY):
        named = rows.filter(pl.col(name).is_not_null() == (name in key) for name in _TARGETS)
        named = named.select(*key, "adjustment", "first", "last", rank=rank)
        matched = stores.join(named, on=key) if key else stores.join(named, how="cross")
        found.append(matched.select("series", "adjustment", "first", "last", "rank"))
    weeks = pl.int_ranges(pl.col("first").clip(0), (pl.col("last") + 1).clip(0, outlook.demand.mean.shape[1]))
    cells = pl.concat(found).with_columns(week=weeks).explode("week").drop_nulls("week")
    return cells.sort("series", "week", "rank", -pl.col("first")).select("series", "week", "adjustment").cast(pl.Int64)


def adjustment_sums(outlook: Outlook, inputs: Inputs) -> Array:
    """(2, adjustments, weeks): the forecast that each adjustment covers, and the series. Sums of blocks add up."""
    series, week, adjustment = _cells(outlook, inputs).to_numpy().T
    sums = np.zeros((2, len(inputs.files["adjustments"]), outlook.demand.mean.shape[1]))
    np.add.at(sums[0], (adjustment, week), outlook.demand.mean[series, week])
    np.add.at(sums[1], (adjustment, week), 1)
    return sums


def adjust(outlook: Outlook, inputs: Inputs, sums: Array | None = None) -> tuple[Outlook, pl.DataFrame]:
    """The adjusted outlook, and its rows of the table `adjustments`. `sums` are those of all blocks, if needed."""
    rows = inputs.get("adjustments")
    if rows is None or (cells := _cells(outlook, inputs)).is_empty():
        return outlook, Tables().adjustments
    series, week, adjustment = cells.unique(["series", "week"], keep="first", maintain_order=True).to_numpy().T
    forecast, count = (adjustment_sums(outlook, inputs) if sums is None else sums)[:, adjustment, week]
    before, ruling = outlook.demand.mean[series, week], rows[adjustment]
    share = np.divide(before, forecast, out=1 / count, where=forecast > 0)
    units, percent = ruling["units"].to_numpy(), ruling["percent"].to_numpy()
    after = np.where(np.isnan(units), before * (1 + percent / 100), units * share)
    mean = outlook.demand.mean[: outlook.stores].copy()
    mean[series, week] = after
    adjusted = outlook.with_store_means(mean)
    # The gate takes what a planner asked for as explained.
    lift = np.where(adjusted.demand.mean > outlook.demand.mean, np.inf, outlook.lift)
    changes = [f"{u:,.10g} a week" if p is None else f"{p:+g}%" for u, p in rows.select("units", "percent").iter_rows()]
    table = outlook.series[series].with_columns(
        ruling["who"],
        ruling["why"],
        method=pl.lit(outlook.method),
        origin=outlook.origin,
        week=pl.Series(np.datetime64(outlook.origin + timedelta(weeks=1)) + 7 * week),
        horizon=week + 1,
        adjustment=adjustment + 1,
        change=pl.Series(changes).gather(adjustment),
        unadjusted_mean=before,
        mean=after,
    )
    return replace(adjusted, lift=lift), as_table("adjustments", table)
