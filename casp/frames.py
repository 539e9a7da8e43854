"""Forecasts and backtests for notebooks: polars frames in, `Tables` out, by the same code as the pipeline."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from casp.engine import Job, run_batch, survey
from casp.errors import InputError
from casp.inputs.columns import check_unique, typed
from casp.inputs.files import ID, LIFE_CYCLE, NUMBER, SALES, driver_columns, needed
from casp.options import Options
from casp.tables import Tables


def forecast(
    sales: pl.DataFrame,
    stores: pl.DataFrame | None = None,
    *,
    drivers: Sequence[str] = (),
    levels: Sequence[str] | None = None,
    plan: pl.DataFrame | None = None,
    eta: pl.DataFrame | None = None,
    weights: pl.DataFrame | None = None,
    stock: pl.DataFrame | None = None,
    as_of: date | None = None,
    **options: Any,
) -> Tables:
    """Forecast the weeks after the last in `sales`, or after the last dated `as_of` or earlier.

    `sales` has week, store, product, units and the `drivers`. `stores` has store and the `levels` to add up by,
    `chain` by default. `options` are the fields of `casp.Options`.
    """
    sales = _checked_sales(sales, drivers)
    if as_of is not None:
        sales = sales.filter(pl.col("week") <= as_of)
    return _run(sales, stores, drivers, levels, options, plan=plan, eta=eta, weights=weights, stock=stock)


def backtest(
    sales: pl.DataFrame,
    stores: pl.DataFrame | None = None,
    *,
    weeks: int = 26,
    drivers: Sequence[str] = (),
    levels: Sequence[str] | None = None,
    eta: pl.DataFrame | None = None,
    weights: pl.DataFrame | None = None,
    **options: Any,
) -> Tables:
    """Forecast each of the last `weeks` weeks from the weeks before it, as `forecast` would have."""
    sales = _checked_sales(sales, drivers)
    return _run(sales, stores, drivers, levels, options, eta=eta, weights=weights, backtest_weeks=weeks)


def _checked_sales(sales: pl.DataFrame, drivers: Sequence[str]) -> pl.DataFrame:
    if isinstance(drivers, str):
        raise InputError(f"drivers must be a list of column names, such as {drivers.split(',')}")
    if taken := {*SALES, "closed"} & set(drivers):
        raise InputError(f"{taken.pop()!r} cannot be a driver")
    checked = typed("sales", sales, SALES | {"units": NUMBER} | driver_columns(drivers))
    if missing := [column for column in ("units", *drivers) if column not in sales]:
        raise InputError(f"sales has no column {', '.join(map(repr, missing))}; it has {', '.join(sales.columns)}")
    check_unique("sales", checked, ["week", "store", "product"])
    # A row with no figure is unknown, like a week out of stock; an absent row could be taken for a zero.
    unknown = pl.col("out_of_stock").fill_null(False) | pl.col("units").is_null()
    return checked.with_columns(pl.col("units").fill_null(0), out_of_stock=unknown)


def _run(
    sales: pl.DataFrame,
    stores: pl.DataFrame | None,
    drivers: Sequence[str],
    levels: Sequence[str] | None,
    options: Mapping[str, Any],
    **more: Any,
) -> Tables:
    if stores is not None:
        names = ["chain"] if levels is None else levels
        stores = typed("stores", stores, {"store": needed(ID)} | dict.fromkeys(names, ID) | LIFE_CYCLE)
        if absent := [name for name in names if stores[name].is_null().all()]:
            raise InputError(f"stores has no column {absent[0]!r}: name the columns to add up by in `levels`")
    job = Job.create(Options.checked(options), survey(sales, drivers), stores=stores, drivers=drivers, **more)
    return run_batch(job, sales)
