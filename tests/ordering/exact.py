"""Orders with lost sales and independent weeks, solved exactly by dynamic programming."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse, stats

from casp.model.uncertainty.joint import JointDemand
from casp.options import Objective
from casp.ordering.aims import Aims
from casp.ordering.policy import decide
from casp.ordering.stock import Stock
from casp.ordering.terms import NEVER, Terms


@dataclass
class Problem:
    """A state is the stock after this week's delivery, and the deliveries of the later weeks before the arrival."""

    mean: float
    dispersion: float
    arrival: int
    shortage_cost: float  # holding costs 1
    case: int = 1
    every: int = 1  # weeks between orders

    def __post_init__(self):
        size = 1 / max(self.dispersion, 1e-6)
        self.demand = stats.nbinom(size, size / (size + self.mean))
        most = self.case * (1 + self.every * int(self.demand.ppf(0.998)) // self.case)
        self.orders = np.arange(0, most + 1, self.case)
        self.levels = np.arange((self.arrival + self.every) * int(self.demand.ppf(0.99)) + self.case + 3)
        self.states = np.array(list(product(self.levels, *[self.orders] * (self.arrival - 1))))
        self.moves = [self._week(order) for order in self.orders]
        idle_cost, idle = self.moves[0]
        for _ in range(self.every - 1):
            self.moves = [(cost + chances @ idle_cost, chances @ idle) for cost, chances in self.moves]

    def _week(self, order):
        """Each state's expected cost, and its chances of the next states."""
        top, sales = self.levels[-1], np.arange(len(self.levels) + 100)
        pipeline = np.column_stack([self.states[:, 1:], np.full(len(self.states), order)])
        stock = self.states[:, :1] + (order if self.arrival == 0 else 0)
        left, chances = np.maximum(stock - sales, 0), self.demand.pmf(sales)
        cost = (left + self.shortage_cost * np.maximum(sales - stock, 0)) @ chances
        after = np.minimum(left + (pipeline[:, :1] if self.arrival else 0), top)
        for column in pipeline[:, 1:].T:
            after = after * len(self.orders) + column[:, None] // self.case
        rows = np.repeat(np.arange(len(self.states)), len(sales))
        weights = np.tile(chances / chances.sum(), len(self.states))
        return cost, sparse.csr_array((weights, (rows, after.ravel())), shape=(len(self.states),) * 2)

    def weekly_cost(self, orders=None):
        """In the long run, of these orders for each state, or else of the best ones."""
        value = np.zeros(len(self.states))
        for _ in range(5000):
            choices = np.array([cost + chances @ value for cost, chances in self.moves])
            chosen = choices.min(axis=0) if orders is None else choices[orders // self.case, np.arange(len(value))]
            gain = chosen - value
            if np.ptp(gain) < 1e-4 * gain[0]:
                break
            value += 0.9 * (gain - gain[0])
        return gain[0] / self.every

    def policy(self):
        """CASP's order in each state."""
        count, ones = len(self.states), np.ones(len(self.states), dtype=int)
        demand = JointDemand.negative_binomial(np.full((1, 12), float(self.mean)), self.dispersion).select(0 * ones)
        due = np.zeros((count, 13))
        due[:, 1 : self.arrival] = self.states[:, 1:]
        never = NEVER * ones
        terms = Terms(
            (self.arrival + self.every) * ones,
            self.every * ones,
            1.0 * ones,
            1.0 * self.case * ones,
            0.0 * ones,
            never,
            never,
            np.nan * ones,
        )
        aims = Aims.alike(Objective(shortage_cost=self.shortage_cost, holding_cost=1), count)
        orders = decide(demand, Stock(1.0 * self.states[:, 0], due), terms, aims, np.nan * ones).units
        return np.minimum(orders, self.orders[-1]).astype(int)
