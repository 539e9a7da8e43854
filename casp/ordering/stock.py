"""What each series has on hand, and what is due in which week."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.inputs.files import DUE
from casp.model.arrays import Array, Index
from casp.ordering.calendar import Calendar
from casp.ordering.terms import place


@dataclass(frozen=True)
class Stock:
    on_hand: Array  # (series,); below 0 if customers are waiting, and NaN if unknown
    due: Array  # (series, weeks): deliveries at the start of each week, the last of which holds all later ones

    def select(self, rows: Any) -> Self:
        return type(self)(self.on_hand[rows], self.due[rows])

    def in_units_of(self, scale: Array) -> Self:
        return type(self)(self.on_hand / scale, self.due / scale[:, None])

    def with_order(self, units: Array, arrival: Index) -> Self:
        due = self.due.copy()
        due[np.arange(len(due)), arrival] += units
        return type(self)(self.on_hand, due)

    @property
    def position(self) -> Array:
        position: Array = self.on_hand + self.due.sum(axis=1)
        return position


def is_stale(calendar: Calendar) -> pl.Expr:
    return (pl.col("date") < calendar.oldest_stock).fill_null(False)


def stock_of(items: pl.DataFrame, inputs: Inputs, calendar: Calendar, weeks: int, *, back_orders: bool) -> Stock:
    """From the stock file and the open orders, for `weeks` weeks and one more for all later deliveries.

    `on_order` is all that is on order. What the dated deliveries leave of it comes in equal parts in the weeks before
    this order does. A delivery that is overdue comes in the first week.
    """
    numbered = items.select("place", "product").with_row_index("row")
    on_hand, on_order, due = np.full(len(items), np.nan), np.zeros(len(items)), np.zeros((len(items), weeks + 1))
    if (stock := inputs.get("stock")) is None:
        return Stock(on_hand, due)
    stock = stock.filter(~is_stale(calendar)).with_columns(place()).join(numbered, on=["place", "product"])
    rows = stock["row"].to_numpy()
    on_hand[rows], on_order[rows] = stock["on_hand"].to_numpy(), stock["on_order"].fill_null(0).to_numpy()
    for week, column in enumerate(DUE):
        if stock[column].count():
            due[rows, min(week, weeks)] += stock[column].fill_null(0).to_numpy()
    if (orders := inputs.get("open_orders")) is not None:
        orders = orders.with_columns(place(), (calendar.weeks_up_to(pl.col("week")) - 1).clip(0, weeks))
        orders = orders.join(numbered, on=["place", "product"], maintain_order="left")
        # A pair that has open orders takes its deliveries from them alone, so that none counts twice.
        due[orders["row"].to_numpy()] = 0
        np.add.at(due, (orders["row"].to_numpy(), orders["week"].to_numpy()), orders["units"].to_numpy())
    every = items["order_every"].to_numpy()[:, None]
    ahead = items["lead_time"].to_numpy()[:, None] - every - np.arange(weeks + 1)
    slots = (ahead > 0) & (ahead % every == 0)
    slots[:, 0] |= ~slots.any(axis=1)
    undated = np.maximum(on_order - due.sum(axis=1), 0)
    due += slots * (undated / slots.sum(axis=1))[:, None]
    return Stock(on_hand if back_orders else np.maximum(on_hand, 0), due)
