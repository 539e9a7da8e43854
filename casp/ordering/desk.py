"""Where the engine hands over its forecasts and gets the tables about orders."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from casp.inputs.checked import Inputs
from casp.model.arrays import Array, Mask
from casp.model.results.outlook import Outlook
from casp.model.uncertainty.joint import JointDemand
from casp.options import Options
from casp.ordering.aims import Aims
from casp.ordering.calendar import Calendar
from casp.ordering.gate import reasons_to_hold
from casp.ordering.lasting import LONGEST_HOLD
from casp.ordering.policy import order_units
from casp.ordering.preflight import check_orders, weeks_ahead
from casp.ordering.projection import Projection
from casp.ordering.replay import Contest
from casp.ordering.stock import Stock, stock_of
from casp.ordering.terms import NEVER, Terms, items_of
from casp.tables import Tables, as_table

__all__ = ["OrderDesk", "check_orders", "weeks_ahead"]

WITHOUT_STOCK = "Some stores have no current row in the stock file; they have an order-up-to level but no order."


class OrderDesk:
    """The terms and aims of a block's `series`, which are the same at every origin."""

    def __init__(self, series: pl.DataFrame, options: Options, inputs: Inputs) -> None:
        self._options, self._inputs = options, inputs
        self._items = items_of(series, options, inputs)
        self._aims = Aims.of(self._items, options)
        self.lead_time = self._items["lead_time"].to_numpy().astype(np.intp)
        self.probability, self.linex = self._aims.probability, self._aims.linex

    def tables(self, outlook: Outlook, scored: JointDemand | None = None) -> dict[str, pl.DataFrame]:
        """For the listed series. A backtest gives `scored`, the demand of the stores that reported, and has no stock."""
        total = outlook.demand.total(self.lead_time)
        up_to, aims = self._aims.order_up_to(total)
        orders = self._items.with_columns(
            method=pl.lit(outlook.method),
            status=pl.lit("ok"),
            origin=outlook.origin,
            week=_dates(outlook, self.lead_time - 1),
            service_level=aims.probability,
            order_up_to=up_to,
            mean=total.mean,
        )
        tables = {}
        if scored is not None:
            within = np.arange(outlook.actual.shape[1]) < self.lead_time[:, None]
            actual = np.where(within, outlook.actual, 0).sum(axis=1)
            level = up_to if scored is outlook.demand else self._aims.order_up_to(scored.total(self.lead_time))[0]
            orders = orders.with_columns(actual=actual, scored_forecast=level + 0 * actual)
        elif self._inputs.get("stock") is not None:
            orders, tables = self._with_stock(outlook, orders, aims, up_to)
        return {"orders": as_table("orders", orders.filter(outlook.listed))} | tables

    def _with_stock(
        self, outlook: Outlook, orders: pl.DataFrame, aims: Aims, up_to: Array
    ) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        options, demand, unit = self._options, outlook.demand, _unit_of_sale(outlook)
        calendar, weeks = Calendar.of(outlook.origin, options), np.arange(demand.mean.shape[1])
        terms, is_order_week = self._terms(calendar, unit)
        stock = stock_of(self._items, self._inputs, calendar, len(weeks), back_orders=options.back_orders)
        stock = Stock(np.where(outlook.listed, stock.on_hand, np.nan), stock.due)
        units = order_units(demand, stock, terms, aims, up_to, back_orders=options.back_orders)
        wanted, limit = self._unlimited(demand, stock, terms, aims, up_to, units, unit)
        limit[~is_order_week & (wanted > 0)] = "not an order week"
        units = units * is_order_week
        ordered = stock.with_order(np.nan_to_num(units), terms.arrival)
        projection = Projection.of(demand, ordered, terms, back_orders=options.back_orders)
        served = (weeks < terms.lead_time[:, None]) & ((weeks >= terms.arrival[:, None]) | options.back_orders)
        waiting = np.maximum(-stock.on_hand, 0)
        has_stock = pl.lit(pl.Series(~np.isnan(units)))
        orders = orders.with_columns(
            reasons_to_hold(outlook, np.minimum(units, wanted) - waiting, served, unit, options.gate),
            position=stock.position,
            on_hand=stock.on_hand,
            on_order=stock.position - stock.on_hand,
            order_units=units,
            cases=(pl.Series(units) / pl.col("case_size")).round().fill_null(pl.Series(units)),
            arrival_week=pl.when(has_stock).then(_dates(outlook, terms.arrival)),
            wanted_units=wanted,
            limited_by=pl.Series(limit.tolist(), dtype=pl.String),
            unit_cost=pl.when(has_stock).then("cost"),
            **projection.before_arrival,
        ).fill_nan(None)
        lines = orders.filter(pl.col("order_units") > 0).with_columns(
            order_date=calendar.order_date,
            delivery_date=pl.col("arrival_week") + (calendar.order_date - calendar.origin - timedelta(weeks=1)),
            units="order_units",
            value=pl.col("order_units") * pl.col("cost"),
        )
        rows, columns = np.nonzero(~np.isnan(projection.weekly["stock"]))
        weekly = {
            name: values[rows, columns] for name, values in (projection.weekly | {"delivered": ordered.due}).items()
        }
        projected = orders["method", "product", "level", "unit"][rows].with_columns(
            week=_dates(outlook, columns), **weekly
        )
        is_missing = (outlook.listed & np.isnan(units))[: outlook.stores].any()
        return orders, {
            "order_lines": as_table("order_lines", lines),
            "projected_stock": as_table("projected_stock", projected),
            "notes": pl.DataFrame({"note": [WITHOUT_STOCK] * bool(is_missing)}, schema={"note": pl.String}),
        }

    def _terms(self, calendar: Calendar, unit: Array) -> tuple[Terms, Mask]:
        """The terms from this origin, and whether each series is ordered this week."""
        terms = Terms.of(self._items, calendar.weeks_up_to(pl.col("end_date")), unit)
        return terms, self._items.select(calendar.is_order_week()).to_series().to_numpy()

    def _unlimited(
        self, demand: JointDemand, stock: Stock, terms: Terms, aims: Aims, up_to: Array, units: Array, unit: Array
    ) -> tuple[Array, np.ndarray]:
        """The orders as they would be with no cases, minimum, shelf life or end date, and which of those made the difference."""
        never = np.full(len(units), NEVER)
        free = replace(terms, case_size=unit, min_order=0 * unit, shelf_life=never, weeks_left=never)
        limits = {
            "shelf life": terms.shelf_life < LONGEST_HOLD,
            "end of sales": terms.weeks_left < LONGEST_HOLD,
            "minimum order": terms.min_order > terms.case_size,
            "case size": terms.case_size != unit,
        }
        is_limited = np.any(list(limits.values()), axis=0)
        chosen = Stock(np.where(is_limited, stock.on_hand, np.nan), stock.due)
        wanted = order_units(demand, chosen, free, aims, up_to, back_orders=self._options.back_orders)
        wanted = np.where(is_limited, wanted, units)
        differs = np.abs(units - wanted) > 1e-6 * wanted
        is_rounding = (units >= terms.round_down(wanted)) & (units <= terms.round_up(wanted))
        below_minimum = wanted < terms.min_order
        causes = [~is_rounding, ~is_rounding, below_minimum, True]
        found = [differs & has & cause for has, cause in zip(limits.values(), causes, strict=True)]
        return wanted, np.select(found, np.array(list(limits), dtype=object), None)

    def inventory(self, outlooks: Iterable[Outlook]) -> pl.DataFrame:
        """Replay the stores' weeks from one method's outlooks at consecutive origins."""
        options, ledger = self._options, None
        for week, outlook in enumerate(outlooks):
            stores = slice(outlook.stores)
            terms, is_order_week = self._terms(Calendar.of(outlook.origin, options), _unit_of_sale(outlook))
            terms = terms.select(stores)
            contest = Contest(self._aims.select(stores), options.service_levels, options.back_orders)
            ledger = ledger or contest.start(outlook, terms)
            is_dated = self._items["order_day"].is_not_null().to_numpy()[stores]
            is_order_week = np.where(is_dated, is_order_week[stores], week % terms.order_every == 0)
            ledger.trade(contest.orders(outlook, terms, ledger, is_order_week), outlook.actual[stores, 0])
        if ledger is None:
            return Tables().inventory
        # Without costs, a lost sale counts 1, and a unit held for a week what makes the aim's level the best one.
        aims = contest.aims
        shortage = np.where(aims.has_costs, aims.shortage_cost, 1)
        holding = np.where(aims.has_costs, aims.holding_cost, 1 / aims.probability - 1)
        items = self._items[stores].select(
            "product", "store", "price", unit_cost="cost", shortage=shortage, holding=holding
        )
        rows = items.join(contest.labels(outlook.method), how="cross", maintain_order="left_right")
        rows = rows.with_columns(**{name: sums.ravel() for name, sums in ledger.sums.items()}).filter(
            pl.col("weeks") > 0
        )
        waste = pl.col("waste") * pl.coalesce(pl.when(pl.lit(bool(aims.has_costs.any()))).then("unit_cost"), "shortage")
        cost = pl.col("lost_sales") * pl.col("shortage") + pl.col("stock") * pl.col("holding") + waste
        return as_table("inventory", rows.with_columns(cost=cost, mean_stock=pl.col("stock") / pl.col("weeks")))


def _dates(outlook: Outlook, weeks: np.ndarray) -> pl.Series:
    return pl.Series(np.datetime64(outlook.origin) + 7 * (weeks + 1))


def _unit_of_sale(outlook: Outlook) -> Array:
    """(series,): the least amount that is sold; 0 for goods that are weighed or measured."""
    is_whole = ~(outlook.past % 1 > 0).any(axis=1)
    return np.where(outlook.demand.step > 0, outlook.demand.step, is_whole.astype(float))
