"""The stock that some policies would have held, and the sales that they would have lost."""

import numpy as np

from casp.model.arrays import Array
from casp.ordering.shelf import Shelf
from casp.ordering.stock import Stock
from casp.ordering.terms import NEVER, Terms

SUMS = ("weeks", "weeks_short", "demand", "lost_sales", "stock", "waiting", "waste")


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
        amounts = scored, lost > 0, sales, lost, np.maximum(self.on_hand, 0), np.maximum(-self.on_hand, 0), waste
        for name, amount in zip(SUMS, amounts, strict=True):
            self.sums[name] += np.where(scored, amount, 0)
        self._due = np.concatenate([self._due[:, 1:], np.zeros_like(self._due[:, :1])], axis=1)
        self._week += 1
