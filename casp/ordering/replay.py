"""The inventory backtest: past weeks lived through again with stock, under CASP's orders and a moving average's."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import polars as pl

from casp.model.arrays import Array
from casp.model.results.outlook import Outlook
from casp.ordering.aims import Aims
from casp.ordering.items import Items
from casp.ordering.ledger import Ledger
from casp.ordering.policy import decide
from casp.ordering.stock import Stock
from casp.ordering.terms import Terms
from casp.tables import Tables, as_table

AVERAGED_WEEKS = 8
WEEKS_OF_COVER = (-1, -0.75, -0.5, -0.25, 0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 8)  # beyond the lead time


def moving_average(past: Array) -> Array:
    """(series,): the mean of the last `AVERAGED_WEEKS` known weeks, or 0 if there are none."""
    known = ~np.isnan(past[:, ::-1])
    used = known & (known.cumsum(axis=1) <= AVERAGED_WEEKS)
    mean: Array = np.where(used, np.maximum(past[:, ::-1], 0), 0).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
    return mean


def replay(items: Items, outlooks: Iterable[Outlook]) -> pl.DataFrame:
    """CASP orders to the series' own aims and to each service level, and the moving average to each cover."""
    outlooks = iter(outlooks)
    if (first := next(outlooks, None)) is None:
        return Tables().inventory
    stores, levels = slice(first.stores), items.options.service_levels
    aims = [items.aims.select(stores), *(Aims.of_level(level, first.stores) for level in levels)]
    policies: list[tuple[str, str, float | None]] = [(first.method, "as set", None)]
    policies += [(first.method, "service level", level) for level in levels]
    policies += [("moving-average", "weeks of cover", weeks) for weeks in WEEKS_OF_COVER]
    waits, terms = items.options.back_orders, items.terms(first).select(stores)
    ledger = Ledger(_opening_stock(first, terms), terms, len(policies), back_orders=waits)
    for outlook in chain([first], outlooks):
        orders = _orders(outlook, items.terms(outlook).select(stores), aims, ledger, back_orders=waits)
        is_order_week = items.is_order_week(outlook.origin, first.origin)[stores, None]
        ledger.trade(orders * is_order_week, outlook.actual[stores, 0])
    labels = pl.DataFrame(policies, {"policy": pl.String, "aim": pl.String, "setting": pl.Float64}, orient="row")
    rows = items.rows[stores].select("product", "store", "price", unit_cost="cost")
    rows = rows.join(labels, how="cross", maintain_order="left_right")
    sums = ledger.sums | {"cost": _cost(ledger, aims[0], terms, back_orders=waits)}
    rows = rows.with_columns(**{name: values.ravel() for name, values in sums.items()}).filter(pl.col("weeks") > 0)
    return as_table("inventory", rows.with_columns(mean_stock=pl.col("stock") / pl.col("weeks")))


def _opening_stock(outlook: Outlook, terms: Terms) -> Stock:
    """All policies start alike: with nothing on hand, and the moving average due each week until their first order."""
    weekly = terms.loose().round_nearest(moving_average(outlook.past[: outlook.stores]))
    weeks = np.arange(outlook.demand.mean.shape[1] + 1)
    return Stock(np.zeros(outlook.stores), weekly[:, None] * (weeks < terms.arrival[:, None]))


def _orders(outlook: Outlook, terms: Terms, aims: list[Aims], ledger: Ledger, *, back_orders: bool) -> Array:
    """(store series, policies)"""
    demand = outlook.demand.select(slice(outlook.stores))
    total, orders = demand.total(terms.lead_time), list[Array]()
    for stated in aims:
        up_to, aim = stated.order_up_to(total)
        orders.append(decide(demand, ledger.stock(len(orders)), terms, aim, up_to, back_orders=back_orders).units)
    weekly = moving_average(outlook.past[: outlook.stores]) * (terms.weeks_left > terms.arrival)
    for cover in WEEKS_OF_COVER:
        orders.append(terms.round_nearest(weekly * (terms.lead_time + cover) - ledger.stock(len(orders)).position))
    return np.column_stack(orders)


def _cost(ledger: Ledger, aims: Aims, terms: Terms, *, back_orders: bool) -> Array:
    """With no costs, a unit short or wasted counts 1, and one held what makes the aim's quantile the cheapest."""
    shortage = np.where(aims.has_costs, aims.shortage_cost, 1)
    holding = np.where(aims.has_costs, aims.holding_cost, 1 / aims.probability - 1)
    waste = np.where(aims.has_costs & ~np.isnan(terms.waste_cost), terms.waste_cost, shortage)
    prices = {"waiting" if back_orders else "lost_sales": shortage, "stock": holding, "waste": waste}
    cost: Array = np.sum([price[:, None] * ledger.sums[name] for name, price in prices.items()], axis=0)
    return cost
