"""Orders for a service level or a fill rate: the least that meets it from this delivery until the next."""

import numpy as np

from casp.model.arrays import Array
from casp.ordering.aims import Aims
from casp.ordering.cohort import Cohort
from casp.ordering.lasting import sales_to_come
from casp.ordering.need import Need

# The surplus of a last case is credited with at most this many later periods in which it would miss no sale.
PERIODS_CREDITED = 2


def service_order(cohort: Cohort, need: Need, aims: Aims, up_to_level: Array) -> Array:
    """(series,) orders. `up_to_level` is the order-up-to level less the position, or NaN.

    The last case, or a minimum order, is left out in two events. Its surplus would last through later periods, and the
    aim holds on average over this period and those. Or its surplus would never sell, and outweighs the sales that it
    saves at the odds of the aim.
    """
    terms, risk = cohort.terms, 1 - aims.probability
    # Where nothing is lost before the arrival the two agree, and the level is the finer estimate.
    wanted = np.where(need.is_plain & ~np.isnan(up_to_level), np.maximum(up_to_level, 0), need.quantile(1 - risk))
    if aims.is_fill_rate.any():
        wanted = np.where(aims.is_fill_rate, need.order_for_shortage(risk * need.demand), wanted)
    up = terms.round_up(wanted)
    step = cohort.demand.step
    surplus = up - np.where(step > 0, np.ceil(wanted - 1e-6), wanted)
    if not (surplus > 0).any():
        return up
    down = terms.round_down(wanted)
    short = need.shortage(down)
    periods = np.floor(np.clip(surplus / np.maximum(need.demand, 1e-12) + 1e-6, 0, PERIODS_CREDITED))
    missed = np.where(aims.is_fill_rate, short / np.maximum(need.demand, 1e-12), need.chance_above(down))
    holds_on_average = (periods > 0) & (missed <= risk * (1 + periods))
    saved = short - need.shortage(up)
    unsold = np.minimum(up - need.demand - sales_to_come(cohort, cohort.lead_time), up - down - saved)
    is_wasteful = (surplus > 0) & (risk * unsold > (1 - risk) * saved)
    return np.where(holds_on_average | is_wasteful, down, up)
