"""How much to order, given demand, stock, terms and aims. Live orders and the inventory backtest both call this."""

from typing import NamedTuple

import numpy as np

from casp.model.arrays import Array, Mask
from casp.model.uncertainty.joint import JointDemand
from casp.ordering.aims import Aims
from casp.ordering.cohort import cohorts
from casp.ordering.least_cost import least_cost_order
from casp.ordering.need import Need
from casp.ordering.service import service_order
from casp.ordering.stock import Stock
from casp.ordering.terms import Terms

FEWEST_PATHS, MOST_PATHS = 256, 4096
_PATHS_BEYOND_THE_AIM = 5
# Costs and lots need paths for this many weeks after the lead time, to see how soon what is left over sells.
WEEKS_AFTER = 3


class Decision(NamedTuple):
    """Each field is (series,). Amounts are NaN where the stock is unknown."""

    units: Array
    wanted: Array  # before cases and minimum orders
    would_go_unsold: Mask  # the order was rounded down, and most of one more lot would never sell


def decide(
    demand: JointDemand, stock: Stock, terms: Terms, aims: Aims, order_up_to: Array, *, back_orders: bool = False
) -> Decision:
    """`order_up_to` is the aim's level for the whole lead time, or NaN."""
    weeks = terms.lead_time + WEEKS_AFTER * (aims.has_costs | terms.has_lots)
    enough = _PATHS_BEYOND_THE_AIM / np.maximum(1 - aims.probability, 1e-9)
    paths = np.clip(2 ** np.ceil(np.log2(enough)), FEWEST_PATHS, MOST_PATHS).astype(np.intp)
    amounts, would_go_unsold = np.full((2, len(weeks)), np.nan), np.zeros(len(weeks), dtype=bool)
    up_to_level = order_up_to - stock.position
    for by_cost in (False, True):
        chosen = np.flatnonzero((aims.has_costs == by_cost) & ~np.isnan(stock.on_hand))
        for cohort in cohorts(demand, stock, terms, chosen, weeks, paths, back_orders=back_orders):
            rows, need = cohort.rows, Need(cohort)
            if by_cost:
                wanted, units = least_cost_order(need, aims.select(rows))
            else:
                wanted, units = service_order(need, aims.select(rows), up_to_level[rows] / cohort.scale)
            amounts[:, rows] = units * cohort.scale, wanted * cohort.scale
            if (is_less := cohort.terms.has_lots & (units < wanted)).any():
                more = cohort.terms.round_up(wanted)
                would_go_unsold[rows] = is_less & (need.unsold(more) - need.unsold(units) > (more - units) / 2)
    units, wanted = terms.round_nearest(amounts[0]), terms.loose().round_nearest(amounts[1])
    return Decision(units + 0 * amounts[0], wanted + 0 * amounts[1], would_go_unsold)
