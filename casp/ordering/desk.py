"""Where the engine hands over its forecasts and gets the tables about orders."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.model.results.outlook import Outlook
from casp.model.uncertainty.joint import JointDemand
from casp.options import Options
from casp.ordering.items import Items, week_dates
from casp.ordering.preflight import check_orders, weeks_ahead
from casp.ordering.quantities import with_quantities
from casp.ordering.replay import replay
from casp.tables import as_table

__all__ = ["OrderDesk", "check_orders", "weeks_ahead"]


class OrderDesk:
    """For one block's `series`, at any origin."""

    def __init__(self, series: pl.DataFrame, options: Options, inputs: Inputs) -> None:
        self._items, self._inputs = Items.of(series, options, inputs), inputs
        self.lead_time = self._items.rows["lead_time"].to_numpy().astype(np.intp)
        self.probability, self.linex = self._items.aims.probability, self._items.aims.linex

    def tables(self, outlook: Outlook, scored: JointDemand | None = None) -> dict[str, pl.DataFrame]:
        """For the listed series. A backtest has no stock, and gives `scored`: the demand of the reporting stores."""
        total = outlook.demand.total(self.lead_time)
        up_to, aims = self._items.aims.order_up_to(total)
        orders = self._items.rows.with_columns(
            method=pl.lit(outlook.method),
            status=pl.lit("ok"),
            origin=outlook.origin,
            week=week_dates(outlook.origin, self.lead_time - 1),
            service_level=aims.probability,
            order_up_to=up_to,
            mean=total.mean,
        )
        tables: dict[str, pl.DataFrame] = {}
        if scored is not None:
            within = np.arange(outlook.actual.shape[1]) < self.lead_time[:, None]
            actual = np.where(within, outlook.actual, 0).sum(axis=1)
            level = up_to if scored is outlook.demand else aims.order_up_to(scored.total(self.lead_time))[0]
            orders = orders.with_columns(actual=actual, scored_forecast=level + 0 * actual)
        elif self._inputs.get("stock") is not None:
            orders, tables = with_quantities(orders, outlook, replace(self._items, aims=aims), self._inputs, up_to)
        return {"orders": as_table("orders", orders.filter(outlook.listed))} | tables

    def inventory(self, outlooks: Iterable[Outlook]) -> pl.DataFrame:
        """The table `inventory`, from one method's outlooks at consecutive origins."""
        return replay(self._items, outlooks)
