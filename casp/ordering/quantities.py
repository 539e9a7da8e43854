"""This week's quantities for the series that have stock, and the tables that show them."""

from datetime import timedelta

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.model.arrays import Array, Mask
from casp.model.results.outlook import Outlook
from casp.ordering.calendar import Calendar
from casp.ordering.gate import reasons_to_hold
from casp.ordering.items import Items, week_dates
from casp.ordering.policy import Decision, decide
from casp.ordering.projection import Projection
from casp.ordering.stock import Stock, is_stale, stock_of
from casp.ordering.terms import NEVER, Terms
from casp.tables import as_table

WITHOUT_STOCK = "Some stores have no current row in the stock file; they have an order-up-to level but no order."
NOT_ON_SALE = "Some rows of the stock are for products that are not on sale in that store, and get no order."


def with_quantities(
    orders: pl.DataFrame, outlook: Outlook, items: Items, inputs: Inputs, order_up_to: Array
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """`orders`, which has a row for each of the `items`, with the columns about stock; and the other tables."""
    options, demand, terms = items.options, outlook.demand, items.terms(outlook)
    calendar, weeks, waits = Calendar.of(outlook.origin, options), np.arange(demand.mean.shape[1]), options.back_orders
    stock = stock_of(items.rows, inputs, calendar, len(weeks), back_orders=waits)
    stock = Stock(np.where(outlook.listed, stock.on_hand, np.nan), stock.due)
    decision = decide(demand, stock, terms, items.aims, order_up_to, back_orders=waits)
    is_order_week = items.is_order_week(outlook.origin, outlook.origin)
    units = decision.units * is_order_week
    ordered = stock.with_order(np.nan_to_num(units), terms.arrival)
    projection = Projection.of(demand, ordered, terms, back_orders=waits)

    # The gate answers for neither the rounding to cases nor the customers who are already waiting.
    judged = np.minimum(units, decision.wanted) + np.minimum(stock.on_hand, 0)
    served = (weeks < terms.lead_time[:, None]) & ((weeks >= terms.arrival[:, None]) | waits)
    has_stock = pl.lit(pl.Series(~np.isnan(units)))
    orders = orders.with_columns(
        reasons_to_hold(outlook, judged, served, terms.unit, options.gate),
        position=stock.position,
        on_hand=stock.on_hand,
        on_order=stock.due.sum(axis=1) + 0 * units,
        order_units=units,
        cases=(pl.Series(units) / pl.col("case_size")).round().fill_null(pl.Series(units)),
        arrival_week=pl.when(has_stock).then(week_dates(outlook.origin, terms.arrival)),
        wanted_units=decision.wanted,
        limited_by=_limits(decision, terms, is_order_week),
        unit_cost=pl.when(has_stock).then("cost"),
        **projection.before_arrival,
    )
    lines = orders.filter(units > 0).with_columns(
        order_date=calendar.order_date,
        delivery_date=pl.col("arrival_week") + (calendar.order_date - calendar.origin - timedelta(weeks=1)),
        units="order_units",
        value=pl.col("order_units") * pl.col("cost"),
    )
    rows, columns = np.nonzero(~np.isnan(projection.weekly["stock"]))
    weekly = {name: values[rows, columns] for name, values in (projection.weekly | {"delivered": ordered.due}).items()}
    projected = orders["method", "product", "level", "unit"][rows].with_columns(
        week=week_dates(outlook.origin, columns), **weekly
    )
    counted = inputs.files["stock"].filter(~is_stale(calendar)).join(items.rows, on="product", how="semi")
    notes = [WITHOUT_STOCK] * bool((outlook.listed & np.isnan(units))[: outlook.stores].any())
    notes += [NOT_ON_SALE] * bool(len(counted) > (~np.isnan(units)).sum())
    return orders, {
        "order_lines": as_table("order_lines", lines),
        "projected_stock": as_table("projected_stock", projected),
        "notes": pl.DataFrame({"note": notes}, schema={"note": pl.String}),
    }


def _limits(decision: Decision, terms: Terms, is_order_week: Mask) -> pl.Series:
    """The term that makes each order differ from what is wanted, if one does."""
    differs = np.abs(decision.units - decision.wanted) > 1e-6 * decision.wanted
    causes = {
        "not an order week": ~is_order_week & (decision.wanted > 0),
        "shelf life": decision.would_go_unsold & (terms.arrival + terms.shelf_life < terms.weeks_left),
        "end of sales": decision.would_go_unsold & (terms.weeks_left < NEVER),
        "minimum order": differs & (decision.wanted < terms.min_order),
        "case size": differs,
    }
    return pl.Series([*causes, None]).gather(np.select(list(causes.values()), range(len(causes)), len(causes)))
