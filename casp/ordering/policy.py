"""How much to order, given demand, stock, terms and aims. Live orders and the inventory backtest both call this."""

import numpy as np

from casp.model.arrays import Array
from casp.model.uncertainty.joint import JointDemand
from casp.ordering.aims import Aims
from casp.ordering.cohort import cohorts
from casp.ordering.least_cost import least_cost_order, weeks_costed
from casp.ordering.need import Need
from casp.ordering.service import service_order
from casp.ordering.stock import Stock
from casp.ordering.terms import Terms

FEWEST_PATHS, MOST_PATHS = 256, 4096
_PATHS_BEYOND_THE_AIM = 5


def order_units(
    demand: JointDemand, stock: Stock, terms: Terms, aims: Aims, order_up_to: Array, *, back_orders: bool = False
) -> Array:
    """(series,) orders, NaN where the stock is unknown. `order_up_to` is the aim's level for the lead time, or NaN."""
    weeks = np.where(aims.has_costs, weeks_costed(terms.lead_time, terms.order_every), terms.lead_time)
    enough = _PATHS_BEYOND_THE_AIM / np.maximum(1 - aims.probability, 1e-9)
    paths = np.clip(2 ** np.ceil(np.log2(enough)), FEWEST_PATHS, MOST_PATHS).astype(np.intp)
    units, up_to_level = np.full(len(weeks), np.nan), order_up_to - stock.position
    for by_cost in (False, True):
        chosen = np.flatnonzero((aims.has_costs == by_cost) & ~np.isnan(stock.on_hand))
        for cohort in cohorts(demand, stock, terms, chosen, weeks, paths, back_orders=back_orders):
            rows, need = cohort.rows, Need.of(cohort)
            if by_cost:
                order = least_cost_order(cohort, need, aims.select(rows))
            else:
                order = service_order(cohort, need, aims.select(rows), up_to_level[rows] / cohort.scale)
            units[rows] = order * cohort.scale
    return terms.round_nearest(units) + 0 * units
