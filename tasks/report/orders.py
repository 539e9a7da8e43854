"""A forecast's orders, with their value and the previous run's beside them."""

from typing import Any

import polars as pl

from casp.tables import SCHEMAS
from tasks.report.catalogue import with_money
from tasks.report.formats import readable, readable_gap
from tasks.report.run import UNIT, Background, LazyTables, Outline, RunInfo

MAX_ROWS = 120_000
IS_STORE = pl.col("level") == "store"
IS_SENT = (pl.col("order_units") > 0) & pl.col("held").is_null()
_AMOUNTS = ["order_units", "cases", "value"]


def read_orders(run: RunInfo, tables: LazyTables, outline: Outline, products: pl.DataFrame) -> pl.DataFrame:
    """The first method's orders at every level, with the `value` of each at cost."""
    orders = outline.of_method(tables["orders"]).drop("method", "origin", "actual", "scored_forecast").collect()
    return with_money(orders, products).with_columns(
        value=pl.col("order_units") * pl.col("cost"),
        # Customers who wait are served from the order, so nothing is missed.
        units_missed=pl.col("units_short") * (not run.settings.get("back_orders")),
    )


def read_previous(background: Background, outline: Outline) -> pl.DataFrame:
    """The previous run's orders, by this run's method if it has that one."""
    previous = background.previous_orders
    previous = pl.LazyFrame(schema=SCHEMAS["orders"]) if previous is None else previous
    methods = previous.select(pl.col("method").unique(maintain_order=True)).collect()["method"].to_list()
    method = next((name for name in [outline.method, *methods] if name in methods), outline.method)
    return (
        previous.filter(method=method)
        .select(*UNIT, "origin", "lead_time", "service_level", "order_up_to", "mean")
        .collect()
    )


def headline(orders: pl.DataFrame, previous: pl.DataFrame, level: str) -> dict[str, Any]:
    """The figures of the whole run. `level` is the one whose order-up-to levels are summed."""
    stores, summed, sent = orders.filter(IS_STORE), orders.filter(level=level), orders.filter(IS_SENT)
    before = previous.filter(level=level)
    same_weeks = set(before["lead_time"].unique()) == set(summed["lead_time"].unique())
    figures = summed.select(
        readable(pl.sum("order_up_to")),
        readable(pl.sum("mean")),
        safety=readable_gap(pl.sum("order_up_to"), pl.sum("mean")),
        service=pl.concat_list(pl.min("service_level"), pl.max("service_level")).list.drop_nulls(),
        change=pl.sum("mean") / before["mean"].sum() - 1 if same_weeks and before["mean"].sum() else None,
    ).row(0, named=True)
    return figures | {
        "stores": stores["unit"].n_unique(),
        "lead_times": stores["lead_time"].unique().sort().to_list(),
        "has_stock": orders["order_units"].count() > 0,
        "has_prices": orders.select(pl.coalesce("price", "cost").count() > 0).item(),
        "lacks_costs": orders.select((pl.col("price").is_not_null() & pl.col("cost").is_null()).any()).item(),
        "aim_changed": set(before["service_level"].round(3).unique()).isdisjoint(summed["service_level"].round(3)),
        "previous_week": before.select(pl.max("origin") + pl.duration(weeks=1)).item(),
        "sent": {"stores": _sums(sent.filter(IS_STORE)), "depots": _sums(sent.filter(~IS_STORE))},
    }


def _sums(lines: pl.DataFrame) -> dict[str, Any]:
    return lines.select(
        lines=pl.len(),
        units=readable(pl.sum("order_units")),
        value=pl.when(pl.col("value").count() > 0).then(pl.sum("value")),
        unpriced=pl.col("value").null_count(),
    ).row(0, named=True)


def with_stores_sums(orders: pl.DataFrame, stores: pl.DataFrame) -> pl.DataFrame:
    """Fill the order of each unit above stores, unless it is a depot with its own, with the sum of its stores'."""
    from casp.model.hierarchy import TOTAL, UNASSIGNED  # Brings in scipy, which the command's start can do without.

    levels = [*stores.drop("store"), pl.repeat(TOTAL, stores.height, eager=True).alias(TOTAL)]
    members = pl.concat(
        stores.select("store", level=pl.lit(level.name), unit=level.fill_null(UNASSIGNED)) for level in levels
    )
    amounts = pl.col(*_AMOUNTS, "position")
    sums = (
        orders.filter(IS_STORE, pl.col("order_units").is_not_null())
        .select("product", pl.col(_AMOUNTS) * pl.col("held").is_null(), "position", store="unit")
        .join(members, "store")
        .group_by(UNIT)
        .agg(pl.when(amounts.count() > 0).then(amounts.sum()))
    )
    is_sum = ~IS_STORE & pl.col("order_units").is_null()
    return pl.concat([orders.filter(~is_sum), orders.filter(is_sum).update(sums, on=UNIT)])


def listed_orders(orders: pl.DataFrame, previous: pl.DataFrame, has_stock: bool) -> pl.DataFrame:
    """The rows of the page's table, largest first. If they are too many, every product's total is among them."""
    ranked = orders.with_columns(
        ordered=pl.col("order_units").fill_null(0) * pl.col("weight"), size=pl.col("order_up_to") * pl.col("weight")
    )
    room = max(MAX_ROWS, orders.filter(level="total").height)
    if ranked.height > room:
        ranked = ranked.top_k(room, by=[pl.col("level") == "total", "ordered", "size"])
    ranked = ranked.sort("ordered", "size", descending=True, maintain_order=True)
    shared: list[str | pl.Expr] = [
        *UNIT,
        readable(pl.col("order_up_to", "mean")),
        pl.coalesce(_mark_if_held(), "status").alias("status"),
    ]
    shared += [name for name in ("lead_time", "service_level") if orders[name].n_unique() > 1]
    if has_stock:
        amounts = [pl.col("order_units", "cases").round(4), pl.col("value").round(2), readable(pl.col("position"))]
        return ranked.select(*shared, *amounts)
    before = previous.select(*UNIT, "lead_time", previous="order_up_to")
    return ranked.join(before, [*UNIT, "lead_time"], "left", maintain_order="left").select(
        *shared,
        readable(pl.col("previous")),
        safety=readable_gap(pl.col("order_up_to"), pl.col("mean")),
        change=pl.when(pl.col("previous") > 0).then(pl.col("order_up_to") / pl.col("previous") - 1).round(3),
    )


def _mark_if_held() -> pl.Expr:
    return pl.when(pl.col("held").is_not_null()).then(pl.lit("held"))
