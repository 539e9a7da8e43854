"""Orders for a service level or a fill rate: the least that meets it from this delivery until the next."""

import numpy as np

from casp.model.arrays import TINY, Array
from casp.ordering.aims import Aims
from casp.ordering.need import Need

# The surplus of a last case is credited with at most this many later periods in which it would miss no sale.
PERIODS_CREDITED = 2


def service_order(need: Need, aims: Aims, up_to_level: Array) -> tuple[Array, Array]:
    """(series,) orders, before cases and minimums and after. `up_to_level` is the order-up-to level less the position.

    The last case, or a minimum order, is left out in two events. Its surplus would last through later periods, and the
    aim holds on average over this period and those. Or it would go unsold, by more than the sales that it saves are
    worth at the odds of the aim.
    """
    terms, risk = need.cohort.terms, 1 - aims.probability
    # Where nothing is lost before the arrival the two agree, and the level is the finer estimate.
    least = np.where(need.is_plain & ~np.isnan(up_to_level), np.maximum(up_to_level, 0), need.quantile(1 - risk))
    if aims.is_fill_rate.any():
        least = np.where(aims.is_fill_rate, need.order_for_shortage(risk * need.demand), least)
    wanted, down, up = terms.loose().round_up(least), terms.round_down(least), terms.round_up(least)
    has_surplus = terms.has_lots & (up > wanted)
    if not has_surplus.any():
        return wanted, up
    short = need.shortage(down)
    periods = np.floor(np.clip((up - wanted) / (need.demand + TINY) + 1e-6, 0, PERIODS_CREDITED))
    missed = np.where(aims.is_fill_rate, short / (need.demand + TINY), need.chance_above(down))
    holds_on_average = (periods > 0) & (missed <= risk * (1 + periods))
    is_wasteful = risk * (need.unsold(up) - need.unsold(wanted)) > (1 - risk) * (short - need.shortage(up))
    return wanted, np.where(has_surplus & (holds_on_average | is_wasteful), down, up)
