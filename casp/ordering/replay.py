"""The inventory backtest: past weeks lived through again with stock, under CASP's orders and a moving average's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from casp.model.arrays import Array, Mask
from casp.model.results.outlook import Outlook
from casp.ordering.aims import Aims
from casp.ordering.policy import order_units
from casp.ordering.shelf import Shelf
from casp.ordering.stock import Stock
from casp.ordering.terms import NEVER, Terms

AVERAGED_WEEKS = 8
WEEKS_OF_COVER = (-0.5, 0, 0.25, 0.5, 1, 1.5, 2, 3, 5, 8)  # beyond the lead time
SUMS = ("weeks", "weeks_short", "demand", "lost_sales", "stock", "waste")


def moving_average(past: Array) -> Array:
    """(series,): the mean of the last `AVERAGED_WEEKS` known weeks, or 0 if there are none."""
    known = ~np.isnan(past[:, ::-1])
    used = known & (known.cumsum(axis=1) <= AVERAGED_WEEKS)
    mean: Array = np.where(used, np.maximum(past[:, ::-1], 0), 0).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
    return mean


class Ledger:
    """The stock of some series under each of several policies. Amounts are (series, policies)."""

    def __init__(self, start: Stock, terms: Terms, policies: int, *, back_orders: bool) -> None:
        self._arrival, self._week = terms.arrival, 0
        self._due = np.repeat(start.due[:, :, None], policies, axis=2)
        self.on_hand = np.repeat(start.on_hand[:, None], policies, axis=1)
        self._shelves = []
        for life in np.unique(terms.shelf_life).tolist():
            rows = np.flatnonzero(terms.shelf_life == life)
            shelf = Shelf.holding(self.on_hand[rows], None if life == NEVER else life, back_orders=back_orders)
            self._shelves.append((rows, shelf))
        self.sums = dict(zip(SUMS, np.zeros((len(SUMS), *self.on_hand.shape)), strict=True))

    def stock(self, policy: int) -> Stock:
        return Stock(self.on_hand[:, policy], self._due[:, :, policy])

    def trade(self, orders: Array, demand: Array) -> None:
        """Place the orders and live through a week. One whose (series,) demand is NaN sells nothing.

        A week is scored if its demand is known and the first order has arrived.
        """
        self._due[np.arange(len(orders)), self._arrival] += orders
        sales = np.maximum(np.nan_to_num(demand), 0)[:, None]
        short, waste = np.zeros((2, *orders.shape))
        for rows, shelf in self._shelves:
            short[rows], thrown = shelf.trade(self._due[rows, 0], sales[rows])
            self.on_hand[rows], waste[rows] = shelf.stock, 0 if thrown is None else thrown
        lost = np.where(short > 1e-9 * sales, np.minimum(short, sales), 0)
        scored = (~np.isnan(demand) & (self._week >= self._arrival))[:, None]
        for name, amount in zip(SUMS, (1, lost > 0, sales, lost, np.maximum(self.on_hand, 0), waste), strict=True):
            self.sums[name] += scored * amount
        self._due = np.concatenate([self._due[:, 1:], np.zeros_like(self._due[:, :1])], axis=1)
        self._week += 1


@dataclass(frozen=True)
class Contest:
    """CASP under the series' own aims and at some service levels, and a moving average at some weeks of cover."""

    aims: Aims
    service_levels: Sequence[float]
    back_orders: bool

    def labels(self, method: str) -> pl.DataFrame:
        rows: list[tuple[str, str, float | None]] = [(method, "as set", None)]
        rows += [(method, "service level", level) for level in self.service_levels]
        rows += [("moving-average", "weeks of cover", weeks) for weeks in WEEKS_OF_COVER]
        return pl.DataFrame(rows, schema={"policy": pl.String, "aim": pl.String, "setting": pl.Float64}, orient="row")

    def start(self, outlook: Outlook, terms: Terms) -> Ledger:
        """All start alike: with nothing on hand, and the moving average due each week until their first order."""
        weeks = np.arange(outlook.demand.mean.shape[1] + 1)
        weekly = moving_average(outlook.past[: outlook.stores])[:, None] * (weeks < terms.arrival[:, None])
        step = outlook.demand.step[: outlook.stores, None]
        weekly = np.where(step > 0, np.floor(weekly / np.where(step > 0, step, 1) + 0.5 + 1e-6) * step, weekly)
        policies = len(self.labels(outlook.method))
        return Ledger(Stock(np.zeros(outlook.stores), weekly), terms, policies, back_orders=self.back_orders)

    def orders(self, outlook: Outlook, terms: Terms, ledger: Ledger, is_order_week: Mask) -> Array:
        """(store series, policies)"""
        demand = outlook.demand.select(slice(outlook.stores))
        total, orders = demand.total(terms.lead_time), []
        for aims in (self.aims, *(Aims.of_level(level, outlook.stores) for level in self.service_levels)):
            up_to, aims = aims.order_up_to(total)
            orders.append(
                order_units(demand, ledger.stock(len(orders)), terms, aims, up_to, back_orders=self.back_orders)
            )
        weekly = moving_average(outlook.past[: outlook.stores]) * (terms.weeks_left > terms.arrival)
        for cover in WEEKS_OF_COVER:
            orders.append(terms.round_nearest(weekly * (terms.lead_time + cover) - ledger.stock(len(orders)).position))
        return np.column_stack(orders) * is_order_week[:, None]
