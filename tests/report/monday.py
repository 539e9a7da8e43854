"""A forecast's tables made up by plain rules, so that a test knows every figure without fitting a model."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from casp.tables import FAN, PARTS, Tables, as_table
from tasks.report import Background

ORIGIN = date(2025, 12, 27)
LEAD_TIME = 3
KEY = ["product", "level", "unit"]


def week(ahead):
    return ORIGIN + timedelta(weeks=ahead)


@dataclass(frozen=True)
class Monday:
    tables: Tables
    background: Background

    def with_order(self, product, store, **values):
        change = pl.DataFrame([{"product": product, "level": "store", "unit": store} | values])
        orders = self.tables.orders
        return self.with_tables(orders=orders.update(change.cast({c: orders[c].dtype for c in values}), on=KEY))

    def with_tables(self, **tables):
        typed = {name: as_table(name, pl.DataFrame(rows)) for name, rows in tables.items()}
        return replace(self, tables=replace(self.tables, **typed))

    def with_background(self, **parts):
        return replace(self, background=replace(self.background, **parts))


def monday(products=6, stores=4, chains=2):
    """Products P0, P1... in stores 101, 102... Product n costs n + 1 and sells for twice that. Nothing is amiss."""
    random = np.random.default_rng(0)
    number = pl.int_range(pl.len())
    master = pl.select(pl.int_range(products)).select(
        product=pl.format("P{}", number),
        name=pl.format("{} no. {}", pl.lit(pl.Series(["Tea", "Soup", "Jam"])).gather(number % 3), number),
        category=pl.lit(pl.Series(["Drinks", "Tins", "Jars"])).gather(number % 3),
        supplier=pl.format("Supplier {}", number % 2),
        cost=number + 1.0,
        price=2 * (number + 1.0),
    )
    shops = pl.select(pl.int_range(stores)).select(
        store=(number + 101).cast(pl.String), chain=pl.format("Chain {}", number % chains)
    )
    pairs = master.select("product").join(shops, how="cross")
    parts = random.lognormal(3, 1.2, pairs.height)[:, None] * random.uniform(-0.1, 0.3, (pairs.height, len(PARTS)))
    parts[:, 0] = np.abs(parts).sum(axis=1)
    pairs = pairs.hstack(pl.DataFrame(parts, schema=list(PARTS))).with_columns(mean=pl.sum_horizontal(PARTS))
    mean = pl.col("mean")
    pairs = pairs.with_columns(rate=mean / LEAD_TIME)

    past = pairs.join(pl.DataFrame({"week": [week(-back) for back in range(60)]}), how="cross")
    sales = past.with_columns(units=random.poisson(past["rate"]).astype(float))
    history = _at_every_level(sales, ["units"], ["week"]).filter(pl.col("level") != "store")
    series = _at_every_level(pairs, [*PARTS, "mean"]).with_columns(
        method=pl.lit("casp"), origin=ORIGIN, status=pl.lit("ok"), order_up_to=mean + 2 * mean.sqrt()
    )
    stocked = {"on_hand": (0.6 * mean).ceil(), "on_order": (0.2 * mean).floor(), "units_short": 0.01 * mean}
    orders = (
        series.with_columns(pl.when(level="store").then(value).alias(name) for name, value in stocked.items())
        .with_columns(position=pl.col("on_hand") + pl.col("on_order"))
        .with_columns(wanted_units=(pl.col("order_up_to") - pl.col("position") - 1).clip(0).ceil())
        .with_columns(cases=(pl.col("wanted_units") / 6).ceil())
        .with_columns(order_units=6 * pl.col("cases"), week=week(LEAD_TIME), lead_time=LEAD_TIME, service_level=0.95)
        .with_columns(
            limited_by=pl.when(pl.col("order_units") != pl.col("wanted_units")).then(pl.lit("case size")),
            run_out_chance=pl.when(level="store").then(0.1),
            arrival_week=pl.when(level="store").then(week(LEAD_TIME)),
        )
    )
    ahead = pl.DataFrame({"horizon": [1, 2, 3], "week": [week(1), week(2), week(3)]})
    weekly = orders.drop("week").join(ahead, how="cross")
    left = (pl.col("position") + pl.col("order_units") * (pl.col("horizon") == 3) - mean * pl.col("horizon") / 3).clip(
        0
    )
    categories = weekly.filter(pl.col("level") != "store").join(master, "product")
    tables = {
        "orders": orders,
        "explanations": series.with_columns(weeks=LEAD_TIME, shrinkage_factor=0.75),
        "fans": weekly.with_columns(**{name: mean / LEAD_TIME * (0.5 + chance) for name, chance in FAN.items()}),
        "projected_stock": weekly.filter(level="store").with_columns(
            stock=left, low=0.5 * left, high=1.5 * left, delivered=pl.col("order_units") * (pl.col("horizon") == 3)
        ),
        "history": history,
        "category_forecasts": categories.group_by("method", "category", "level", "unit", "week", "horizon")
        .agg(mean.sum() / LEAD_TIME)
        .with_columns(grouping=pl.lit("category"), quantile=0.95, forecast=1.2 * mean),
        "models": series.filter(level="total").with_columns(
            stores=stores, weeks=52, k=1, eigenvalues=[9.0, 2.0, 1.0], thresholds=[3.0, 2.5, 2.0]
        ),
    }
    sold = sales.select("week", "store", "product", "units").lazy()
    return Monday(Tables(), Background(shops, master, [sold])).with_tables(**tables)


def _at_every_level(rows, amounts, keys=()):
    return pl.concat(
        rows.group_by("product", *keys, level=pl.lit(level), unit=unit, maintain_order=True).agg(pl.sum(*amounts))
        for level, unit in {"store": pl.col("store"), "chain": pl.col("chain"), "total": pl.lit("total")}.items()
    )


def eventful(quiet):
    """The same week with something on every list."""
    flags = [
        *(("P1", store, "launch", week(-1), 3.0) for store in ("101", "102")),
        ("P2", "103", "ending", week(0), None),
        ("P3", "101", "suspect", week(-2), 900.0),
        *((product, "104", "new", week(-3), 1.0) for product in ("P0", "P1")),
        ("P0", "199", "closed", week(0), None),
        ("P4", "198", "delisted", week(-40), 1.0),
    ]
    adjustment = {"method": "casp", "product": "P5", "level": "store", "unit": "102", "adjustment": 1, "change": "+20%"}
    adjustment |= {"who": "Buying", "why": "Street fair", "unadjusted_mean": 50.0, "mean": 60.0}
    orders = quiet.tables.orders
    dropped = orders.filter(product="P0").with_columns(product=pl.lit("Gone"), order_up_to=5000.0)
    last_week = {"product": ["P0", "P5"], "unit": "101", "mean": [10.0, 30.0], "actual": [40.0, 20.0]}
    return (
        quiet.with_order("P0", "101", order_units=600, cases=100, held="12 times the usual sales")
        .with_order("P1", "103", run_out_chance=0.9, units_short=30)
        .with_order("P4", "102", run_out_chance=0.6, units_short=20)
        .with_order("P2", "102", on_hand=5000, on_order=0, position=5000, order_units=0, cases=0, wanted_units=0)
        .with_order("P2", "103", on_hand=900, on_order=0, position=900, order_units=0, cases=0, wanted_units=0)
        .with_tables(
            flags=pl.DataFrame(flags, schema=["product", "store", "flag", "week", "units"], orient="row"),
            adjustments=[adjustment | {"week": week(1)}, adjustment | {"week": week(2)}],
        )
        .with_background(
            previous_orders=pl.concat([orders, dropped]).with_columns(origin=week(-1)).lazy(),
            last_week=pl.LazyFrame(last_week),
        )
    )
