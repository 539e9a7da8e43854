"""Small simulated panels, written as (weeks, stores) arrays in which NaN is an absent row."""

from datetime import date, timedelta

import numpy as np
import polars as pl

import casp

START = date(2021, 1, 4)


def week(number):
    return START + timedelta(weeks=number)


def noisy(weeks, stores, level=100.0, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    return np.rint(level * np.exp(random.normal(0, noise, (weeks, stores))))


def rows(units, product="tea", **columns):
    weeks, stores = np.nonzero(~np.isnan(units))
    values = {name: np.broadcast_to(v, units.shape)[weeks, stores] for name, v in {"units": units, **columns}.items()}
    key = {"week": np.datetime64(START) + 7 * weeks, "store": [f"s{store}" for store in stores], "product": product}
    return pl.DataFrame(key | values)


def chains(stores, count=2):
    return pl.DataFrame({"store": [f"s{s}" for s in range(stores)], "chain": [f"c{s % count}" for s in range(stores)]})


def without_fallback(tables):
    assert tables.models.filter(status="fallback")["message"].to_list() == []
    return tables


def forecast(sales, stores=None, **options):
    options.setdefault("quantiles", (0.05, 0.5, 0.95))
    return without_fallback(casp.forecast(sales, stores, **options))


def backtest(sales, stores=None, **options):
    options.setdefault("quantiles", (0.05, 0.5, 0.95))
    return without_fallback(casp.backtest(sales, stores, **options))


def value(tables, unit, quantile=0.5, column="forecast", product="tea", **where):
    return tables.forecasts.filter(unit=unit, quantile=quantile, product=product, **where)[column].item()


def width(tables, unit, **where):
    return (value(tables, unit, 0.95, **where) - value(tables, unit, 0.05, **where)) / value(tables, unit, **where)


def covered(table, column="scored_forecast"):
    return (table["actual"] <= table[column]).mean()


def promoted(weeks, stores, seed=0):
    """Units and prices: a fifth of weeks are 25% off in all stores, at an elasticity of -3."""
    price = np.where(np.random.default_rng(seed).random((weeks, 1)) < 0.2, 3.0, 4.0)
    return np.rint(noisy(weeks, stores, seed=seed + 1) * (price / 4) ** -3), price
