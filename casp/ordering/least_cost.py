"""Orders of least expected cost, by running each candidate down the paths of demand with the orders that follow it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from casp.model.arrays import Array, Index
from casp.ordering.aims import Aims
from casp.ordering.cohort import Cohort
from casp.ordering.lasting import LONGEST_HOLD, sales_to_come
from casp.ordering.need import Need, quantiles
from casp.ordering.shelf import Paths, Shelf

K = dict(weeks=3, feedback=1, learn=1, terminal=1, stride=0.3, reserve=1.0, slack=0.5, lots=2.0)


def weeks_costed(lead_time: Index, order_every: Index) -> Index:
    return lead_time + K["weeks"] // order_every * order_every


def least_cost_order(cohort: Cohort, need: Need, aims: Aims) -> Array:
    terms = cohort.terms
    best = terms.round_up(need.quantile(aims.probability))
    rows = np.flatnonzero(best > 0)
    if not len(rows):
        return best
    rollout = _Rollout(cohort, need, aims)
    spread = cohort.paths[cohort.arrival : cohort.lead_time].sum(axis=0).std(axis=1).astype(float)
    stride = np.maximum(K["stride"] * spread, np.maximum(terms.case_size, 0.01 * best))
    stride = np.where(
        terms.case_size > 0, np.rint(stride / np.maximum(terms.case_size, 1e-12)) * terms.case_size, stride
    )
    least, above = rollout.cost(best[rows], rows), np.full(len(rows), np.nan)
    while len(rows):
        here = terms.select(rows)
        lower = here.round_up(best[rows] - stride[rows] * (1 + 1e-9))
        lower = np.where(lower < best[rows] * (1 - 1e-9), lower, 0)
        cost = rollout.cost(lower, rows)
        falls = cost <= least * (1 + 1e-6)
        bend = above - 2 * least + cost
        is_even = ~falls & (bend > 0) & np.isclose(best[rows] - lower, stride[rows])
        vertex = best[rows] + stride[rows] * (cost - above) / np.where(is_even, 2 * bend, np.inf)
        best[rows] = np.where(falls, lower, np.where(is_even, here.round_nearest(np.nan_to_num(vertex)), best[rows]))
        going = falls & (lower > 0)
        rows, above, least = rows[going], least[going], cost[going]
    return best


def _column(values: Array) -> Paths:
    return values[:, None].astype(np.float32)


def _mean(paths: Paths) -> Paths:
    return paths.mean(axis=1, keepdims=True)


class _Rollout:
    def __init__(self, cohort: Cohort, need: Need, aims: Aims) -> None:
        self.cohort, self.need = cohort, need
        terms, paths = cohort.terms, cohort.paths
        self.every = every = cohort.lead_time - cohort.arrival
        self.holding = aims.holding_cost / aims.shortage_cost
        self.waste = np.nan_to_num(terms.waste_cost / aims.shortage_cost, nan=1.0)
        self.cycles = {w: paths[w : w + every].sum(axis=0) for w in range(cohort.lead_time, len(paths), every)}
        level = np.clip(1 - self.holding * (every + 1) / 2 / (1 + self.holding * (every + 1) / 2), 0, 1)
        self.targets = {w: _column(quantiles(np.sort(d, axis=1), level)) for w, d in self.cycles.items()}
        self.lot = np.maximum(terms.round_up(np.full(len(level), 1e-3)), 1e-3)
        self.rate = np.maximum(cohort.demand.mean[:, len(paths) - 1 :].mean(axis=1), 1e-9)
        last = paths[-every:].sum(axis=0)
        reserve = _mean(np.maximum(_column(quantiles(np.sort(last, axis=1), level)) - last, 0))[:, 0]
        self.reserve = K["reserve"] * reserve
        self.worth = self.holding * (self.lot - self.rate) / 2 < self.rate
        self.usual = np.minimum(self.lot / 2 + self.reserve, self.rate / self.holding + self.rate / 2)
        self.room = sales_to_come(cohort, len(paths))
        self.history = np.cumsum(paths[: len(paths) - cohort.arrival], axis=0)

    def cost(self, order: Array, rows: Index) -> Array:
        cohort = self.cohort
        if len(rows) == len(self.holding):
            rows = slice(None)
        shelf = self.need.at_arrival.copy(rows)
        short, held, wasted = np.zeros((3, len(order)))
        lot = _column(self.lot[rows])
        for week in range(cohort.arrival, len(cohort.paths)):
            delivered = cohort.due[week][rows]
            if week == cohort.arrival:
                delivered = delivered + _column(order)
            elif week in self.cycles:
                stock = shelf.stock + delivered
                want = self.targets[week][rows] - _mean(stock)
                if K["feedback"]:
                    if cohort.arrival == 0 and K["learn"] < 2:
                        want = self.targets[week][rows] - stock
                    else:
                        known = self.history[week - cohort.arrival - 1][rows]
                        known = known - _mean(known)
                        gap = self.cycles[week][rows] - stock if K["learn"] else -stock
                        slope = np.einsum("ij,ij->i", known, gap) / (np.einsum("ij,ij->i", known, known) + 1e-9)
                        want = want + slope[:, None] * known
                slack = _column(
                    np.minimum(
                        K["slack"] * self.lot, np.maximum(self.reserve * K["lots"] / 2, 0.5 * cohort.demand.step)
                    )[rows]
                )
                delivered = delivered + np.maximum(np.ceil((want - slack) / lot), 0) * (lot * self.worth[rows, None])
            missed, waste = shelf.trade(delivered, cohort.paths[week][rows])
            short += missed.mean(axis=1)
            held += shelf.on_hand.mean(axis=1)
            if waste is not None:
                wasted += waste.mean(axis=1)
        if K["terminal"]:
            room, usual = _column(self.room[rows]), _column(self.usual[rows])
            left = shelf.on_hand
            ends = _column(np.minimum(cohort.terms.weeks_left, cohort.terms.shelf_life)[rows] < LONGEST_HOLD)
            excess = np.maximum(left - usual, -lot / 2)
            reach = _column(self.rate[rows] * LONGEST_HOLD)
            inner = np.minimum(excess, reach)
            held += (inner * inner).mean(axis=1) / (2 * self.rate[rows]) + LONGEST_HOLD * (excess - inner).mean(axis=1)
            if ends.any():
                wasted += (np.maximum(np.minimum(left, _column(order)) - room, 0) * ends).mean(axis=1)
        return short + self.holding[rows] * held + self.waste[rows] * wasted
