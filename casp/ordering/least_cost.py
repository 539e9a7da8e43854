"""Orders of least expected cost over the weeks that they last."""

import numpy as np

from casp.model.arrays import TINY, Array, Index
from casp.ordering.aims import Aims
from casp.ordering.need import LONGEST_HOLD, Need, mean_excess, quantiles
from casp.ordering.shelf import column
from casp.ordering.terms import Terms

STRIDE = 0.3  # of the spread of demand: the steps of the search
# These three were chosen against exact dynamic programming, and checked on real panels before their scored weeks.
SAFETY = 0.7  # the usual safety stock, as a share of what the best stock for one period alone leaves over
UNFORESEEN_WEEKS = 0.22  # times the root of the weeks to the arrival: see `Costs`
LOOSE_SHARE = 0.5


def least_cost_order(need: Need, aims: Aims) -> tuple[Array, Array]:
    """(series,) orders, before cases and minimums and after."""
    terms = need.cohort.terms
    wanted = _descend(Costs(need, aims, terms.loose()), need, aims)
    if not terms.has_lots.any():
        return wanted, wanted
    costs, rows = Costs(need, aims, terms), np.arange(len(wanted))
    down, up = terms.round_down(wanted), terms.round_up(wanted)
    return wanted, np.where(costs.of(up, rows) < costs.of(down, rows), up, down)


class Costs:
    """The expected cost of an order q, in lost sales, up to a constant.

    Until the next delivery, a path that would miss N_j by week j holds (q - N_j)+ and loses (N - q)+. What it is left
    with then, x, is worth what it adds to the long run. Sold at r a week, it is held for x^2 / 2r unit-weeks, and puts
    off x / r weeks of ordinary trade that would each have held the usual stock u: in all, (x - u)^2 / 2r. Stock below
    u counts only as far as a lot, since the next order makes up the rest. What is never sold costs its waste.

    That is for lots, whose leftovers are foreseen. Those of single units come by chance, after the next order has been
    placed: each is held for some unforeseen weeks more, and the square counts only by `LOOSE_SHARE`.
    """

    def __init__(self, need: Need, aims: Aims, terms: Terms) -> None:
        cohort, self._need, self.terms = need.cohort, need, terms
        every, paths = cohort.lead_time - cohort.arrival, cohort.paths
        self._holding = aims.holding_cost / aims.shortage_cost
        is_written_off = np.minimum(terms.weeks_left, terms.shelf_life) < LONGEST_HOLD
        write_off = np.nan_to_num(terms.waste_cost / aims.shortage_cost, nan=1)
        self._waste = np.where(is_written_off, write_off, self._holding * LONGEST_HOLD / 2)

        rate = cohort.demand.mean[:, cohort.lead_time : len(paths)].mean(axis=1) + TINY
        period = np.sort(paths[-every:].sum(axis=0), axis=1)
        level = quantiles(period, 1 / (1 + self._holding * (every + 1) / 2))
        lot = terms.round_up(np.full(len(rate), 1e-3))
        safety = SAFETY * mean_excess(column(level), period)
        usual = safety + (lot + (every - 1) * rate) / 2
        # Or else ordinary trade is to stock nothing, and to lose every sale.
        self._usual = column(np.minimum(usual, rate / self._holding + rate / 2))
        self._half_lot = column(lot / 2)
        self._weeks_per_unit = column(np.where(terms.has_lots, 1, LOOSE_SHARE) / (2 * rate)) / need.pace
        self._unforeseen = np.where(terms.has_lots, 0, UNFORESEEN_WEEKS * cohort.arrival**0.5)

    def of(self, order: Array, rows: Index) -> Array:
        """For the series in `rows`, each with its own order."""
        need, units = self._need, column(order)
        missed = [by_week[rows] for by_week in need.by_week]
        short = sum(mean_excess(amounts, units) for amounts in (missed if need.cohort.back_orders else missed[-1:]))
        held = sum(mean_excess(units, amounts) for amounts in missed)
        sold = np.minimum(units, need.sellable[rows])
        left = np.maximum(sold - missed[-1], 0)
        excess = np.maximum(need.old_stock[rows] + left - self._usual[rows], -self._half_lot[rows])
        held_later = np.vecdot(excess * excess, self._weeks_per_unit[rows]) / excess.shape[1]
        held_later += self._unforeseen[rows] * left.mean(axis=1)
        cost: Array = (
            short + self._holding[rows] * (held + held_later) + self._waste[rows] * (units - sold).mean(axis=1)
        )
        return cost


def _descend(costs: Costs, need: Need, aims: Aims) -> Array:
    """Step down from the best order for one week alone, which none exceeds, and end on a parabola's lowest point."""
    terms, cohort = costs.terms, need.cohort
    best = terms.round_up(need.quantile(aims.probability))
    spread = cohort.paths[cohort.arrival : cohort.lead_time].sum(axis=0).std(axis=1).astype(float)
    stride = np.maximum(terms.round_nearest(np.maximum(STRIDE * spread, 0.01 * best)), terms.case_size)
    rows = np.flatnonzero(best > 0)
    least, above = costs.of(best[rows], rows), np.full(len(rows), np.nan)
    while len(rows):
        lower = np.maximum(best[rows] - stride[rows], 0)
        cost = costs.of(lower, rows)
        falls, bend = cost <= least, above - 2 * least + cost
        shift = np.where((bend > 0) & (best[rows] >= stride[rows]), (cost - above) / (2 * bend + TINY), 0)
        best[rows] = np.where(falls, lower, best[rows] + shift * stride[rows])
        going = falls & (lower > 0)
        rows, above, least = rows[going], least[going], cost[going]
    return terms.round_nearest(best)
