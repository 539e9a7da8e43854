"""Forecasts and backtests for notebooks: polars frames in, `Tables` out, by the same code as the pipeline."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from casp.engine import run
from casp.errors import InputError
from casp.inputs.columns import check_unique, typed
from casp.inputs.files import FILES, ID, LIFE_CYCLE, NUMBER, SALES, RunKind, driver_columns, needed
from casp.model.demand.driver_kinds import is_words
from casp.model.tuning import Tuning
from casp.options import Options
from casp.tables import Tables


def forecast(
    sales: pl.DataFrame,
    stores: pl.DataFrame | None = None,
    *,
    drivers: Sequence[str] = (),
    levels: Sequence[str] | None = None,
    as_of: date | None = None,
    tuning: Tuning | None = None,
    **more: Any,
) -> Tables:
    """Forecast the weeks after the last in `sales`, or after the last dated `as_of` or earlier.

    `sales` has week, store, product, units and the `drivers`. `stores` has store and the `levels` to add up by,
    `chain` by default. `more` are the fields of `casp.Options`, and the frames `products`, `plan`, `stock`,
    `open_orders`, `terms`, `adjustments`, `eta` and `weights`.
    """
    return _run("forecast", sales, stores, drivers, levels, tuning, more, as_of=as_of)


def backtest(
    sales: pl.DataFrame,
    stores: pl.DataFrame | None = None,
    *,
    weeks: int = 26,
    drivers: Sequence[str] = (),
    levels: Sequence[str] | None = None,
    tuning: Tuning | None = None,
    **more: Any,
) -> Tables:
    """Forecast each of the last `weeks` weeks from the weeks before it, as `forecast` would have.

    `more` are the fields of `casp.Options`, and the frames `products`, `terms`, `eta` and `weights`.
    """
    return _run("backtest", sales, stores, drivers, levels, tuning, more, weeks=weeks)


def inventory_backtest(
    sales: pl.DataFrame,
    stores: pl.DataFrame | None = None,
    *,
    weeks: int = 26,
    drivers: Sequence[str] = (),
    levels: Sequence[str] | None = None,
    tuning: Tuning | None = None,
    **more: Any,
) -> Tables:
    """Live through the last `weeks` weeks with stock, under CASP's orders and under a moving average's.

    `more` are the fields of `casp.Options`, and the frames `products`, `terms` and `eta`. The result's `inventory` has
    each pair's outcome, and its `savings()` the totals.
    """
    return _run("inventory", sales, stores, drivers, levels, tuning, more, weeks=weeks)


def _run(
    kind: RunKind,
    sales: pl.DataFrame,
    stores: pl.DataFrame | None,
    drivers: Sequence[str],
    levels: Sequence[str] | None,
    tuning: Tuning | None,
    more: Mapping[str, Any],
    *,
    as_of: date | None = None,
    weeks: int | None = None,
) -> Tables:
    given = {name: frame for name, frame in more.items() if name in FILES and frame is not None}
    if unread := [name for name in given if FILES[name].runs and kind not in FILES[name].runs]:
        raise InputError(f"{'an inventory' if kind == 'inventory' else 'a'} backtest takes no {unread[0]}")
    options = Options.checked({name: value for name, value in more.items() if name not in FILES})
    sales = _checked_sales(sales, drivers, options.driver_kinds)
    if as_of is not None:
        sales = sales.filter(pl.col("week") <= as_of)
    if stores is not None:
        given["stores"] = _checked_stores(stores, ["chain"] if levels is None else levels)
    return run(
        options, sales, given, drivers=drivers, backtest_weeks=weeks, inventory=kind == "inventory", tuning=tuning
    )


def _checked_stores(stores: pl.DataFrame, levels: Sequence[str]) -> pl.DataFrame:
    stores = typed("stores", stores, {"store": needed(ID)} | dict.fromkeys(levels, ID) | LIFE_CYCLE)
    if absent := [name for name in levels if stores[name].is_null().all()]:
        raise InputError(f"stores has no column {absent[0]!r}: name the columns to add up by in `levels`")
    return stores


def _holds_words(sales: pl.DataFrame, driver: str) -> bool:
    if not isinstance(sales, pl.DataFrame) or driver not in sales or not is_words(sales[driver]):
        return False
    return sales[driver].drop_nulls().unique().cast(pl.String).cast(pl.Float64, strict=False).has_nulls()


def _checked_sales(sales: pl.DataFrame, drivers: Sequence[str], kinds: Mapping[str, str]) -> pl.DataFrame:
    if isinstance(drivers, str):
        raise InputError(f"drivers must be a list of column names, such as {drivers.split(',')}")
    if taken := {*SALES, "closed"} & set(drivers):
        raise InputError(f"{taken.pop()!r} cannot be a driver")
    words = [name for name in drivers if (kinds[name] == "words" if name in kinds else _holds_words(sales, name))]
    checked = typed("sales", sales, SALES | {"units": NUMBER} | driver_columns(drivers, words=words))
    if missing := [column for column in ("units", *drivers) if column not in sales]:
        raise InputError(f"sales has no column {', '.join(map(repr, missing))}; it has {', '.join(sales.columns)}")
    check_unique("sales", checked, ["week", "store", "product"])
    # A row with no figure is unknown, like a week out of stock; an absent row could be taken for a zero.
    unknown = pl.col("out_of_stock").fill_null(False) | pl.col("units").is_null()
    return checked.with_columns(pl.col("units").fill_null(0), out_of_stock=unknown)
