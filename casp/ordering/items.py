"""A block's series as things to order: their names, terms and aims, which are the same at every origin."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.model.arrays import Index, Mask
from casp.model.hierarchy import STORE, TOTAL
from casp.model.results.outlook import Outlook
from casp.options import Options
from casp.ordering.aims import Aims
from casp.ordering.calendar import Calendar
from casp.ordering.terms import Terms, joined, place, with_terms


@dataclass(frozen=True)
class Items:
    rows: pl.DataFrame  # the series, with their store or depot, master data, terms and end date
    aims: Aims
    options: Options

    @classmethod
    def of(cls, series: pl.DataFrame, options: Options, inputs: Inputs) -> Self:
        """`series` has product, level, unit and chain. A chain, and the total, can have a depot."""
        is_store = pl.col("level") == STORE
        is_depot = (pl.col("level") == TOTAL) | (~is_store & (pl.col("unit") == pl.col("chain")))
        rows = series.cast(pl.String).with_columns(
            store=pl.when(is_store).then("unit"), depot=pl.when(is_depot).then("unit")
        )
        master = inputs.products.select("product", "name", "category", "supplier", "price", "end_date")
        rows = joined(joined(rows, master, ["product"]), inputs.stores.select(STORE, closes="end_date"), [STORE])
        rows = with_terms(rows.with_columns(place(), end_date=pl.min_horizontal("end_date", "closes")), options, inputs)
        return cls(rows, Aims.of(rows, options), options)

    def terms(self, outlook: Outlook) -> Terms:
        """From this outlook's origin."""
        is_whole = ~(outlook.past != np.rint(outlook.past)).any(axis=1, where=~np.isnan(outlook.past))
        unit = np.where(outlook.demand.step > 0, outlook.demand.step, is_whole.astype(float))
        return Terms.of(self.rows, Calendar.of(outlook.origin, self.options).weeks_up_to(pl.col("end_date")), unit)

    def is_order_week(self, origin: date, first_origin: date) -> Mask:
        """By each series' `order_day`, a day on which it is ordered. Without one, it is ordered at `first_origin`."""
        order_date = Calendar.of(origin, self.options).order_date
        weeks = ((pl.col("order_day") - order_date).dt.total_days() // 7).fill_null((origin - first_origin).days // 7)
        return self.rows.select(weeks % pl.col("order_every") == 0).to_series().to_numpy()


def week_dates(origin: date, weeks: Index) -> pl.Series:
    """The coming week is 0."""
    return pl.Series(np.datetime64(origin) + 7 * (weeks + 1))
