"""Checks on the frames that users pass in, and on how they fit the sales."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from casp.errors import InputError
from casp.model.hierarchy import STORE, TOTAL, UNASSIGNED, WEIGHTED

KEY = {"week": pl.Date, STORE: pl.String, "product": pl.String}


def typed(name: str, frame: pl.DataFrame, required: Mapping[str, Any], optional: Mapping[str, Any]) -> pl.DataFrame:
    """Just these columns, of these types. An optional one may hold nulls, and is all null if absent."""
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"{name} must be a polars DataFrame, not {type(frame).__name__}")
    if missing := [column for column in required if column not in frame]:
        raise InputError(f"{name} has no column {', '.join(map(repr, missing))}; it has {', '.join(frame.columns)}")
    columns = []
    for column, dtype in {**required, **optional}.items():
        given = frame.get_column(column, default=pl.Series(column, [None]).new_from_index(0, len(frame)))
        if dtype == pl.Date and given.dtype.is_numeric():
            raise InputError(f"{name}: {column} must hold dates, not numbers")
        is_text_date = dtype == pl.Date and given.dtype == pl.String
        try:
            values = given.str.to_date("%Y-%m-%d") if is_text_date else given.cast(dtype)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{name}: {str(error).splitlines()[0]} (column {column!r})") from None
        if dtype == pl.Float64:
            values = values.fill_nan(None)
            if values.is_infinite().any():
                raise InputError(f"{name}: {column} is infinite in row {values.is_infinite().arg_max()}")
        if column in required and values.has_nulls():
            raise InputError(f"{name}: {column} is empty in row {values.is_null().arg_max()}")
        columns.append(values)
    return pl.DataFrame(columns)


def check_unique(name: str, frame: pl.DataFrame, key: Sequence[str]) -> None:
    keys = frame.select(key)
    if keys.hash_rows().n_unique() < len(keys) and len(repeated := keys.filter(keys.is_duplicated())):
        where = ", ".join(f"{column} {value}" for column, value in repeated.row(0, named=True).items())
        raise InputError(f"{name} has more than one row for {where}")


def check_weekday(name: str, weeks: pl.Series, anchor: date) -> None:
    if len(others := weeks.filter(weeks.dt.weekday() != anchor.isoweekday())):
        raise InputError(
            f"{name}: the week {others[0]} is a {others[0]:%A}, but the latest week of sales is dated by a {anchor:%A}"
        )


def listing(names: pl.Series) -> str:
    shown = ", ".join(names.sort().head(3))
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3:,} more"


@dataclass
class Known:
    """The stores, products and weeks that have sales. Checking another frame against them may leave `notes`."""

    stores: pl.Series
    products: pl.Series
    origin: date
    notes: list[str] = field(default_factory=list)

    def _fitting(self, name: str, frame: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
        """The rows about known stores and products; a null stands for all of them."""
        check_unique(name, frame, key)
        if "week" in frame:
            check_weekday(name, frame["week"], self.origin)
        for column, ids in ((STORE, self.stores), ("product", self.products)):
            if column in frame and len(unknown := frame.filter(~pl.col(column).is_in(ids.implode()))[column].unique()):
                frame = frame.filter(pl.col(column).is_in(ids.implode()).fill_null(True))
                if frame.is_empty():
                    raise InputError(f"{name} names no {column} that has sales: it has {listing(unknown)}")
                self.notes.append(f"Left out of {name}, as a {column} with no sales: {listing(unknown)}.")
        return frame

    def levels(self, stores: pl.DataFrame | None) -> pl.DataFrame:
        """Every store that has sales, with its unit at each level."""
        selling = self.stores.to_frame(STORE)
        if stores is None or stores.is_empty():
            return selling
        levels = [column for column in stores.columns if column != STORE]
        if taken := {TOTAL, WEIGHTED} & set(levels):
            raise InputError(f"a level cannot be called {taken.pop()!r}: that name is taken")
        stores = typed("stores", stores, {STORE: pl.String}, dict.fromkeys(levels, pl.String)).unique()
        check_unique("stores", stores, [STORE])
        if levels and len(strays := selling.join(stores, on=STORE, how="anti")[STORE]):
            self.notes.append(f"Not in the list of stores, and so counted under {UNASSIGNED}: {listing(strays)}.")
        return selling.join(stores, on=STORE, how="left", maintain_order="left")

    def plan(self, plan: pl.DataFrame, drivers: Sequence[str]) -> pl.DataFrame:
        optional = {STORE: pl.String, "product": pl.String, "closed": pl.Boolean} | dict.fromkeys(drivers, pl.Float64)
        plan = self._fitting("the plan", typed("the plan", plan, {"week": pl.Date}, optional), list(KEY))
        if plan.select(pl.all_horizontal(pl.col("closed", *drivers).is_null().all())).item() and len(plan):
            raise InputError(f"the plan says nothing: it needs a column among {', '.join(['closed', *drivers])}")
        plan = plan.filter(pl.col("week") > self.origin)
        if plan.is_empty():
            self.notes.append(f"The plan has no week after {self.origin}, the last week of sales.")
        elif absent := [driver for driver in drivers if plan[driver].is_null().all()]:
            self.notes.append(f"The plan gives no {' or '.join(absent)}, so regular values are assumed.")
        return plan

    def eta(self, eta: pl.DataFrame) -> pl.DataFrame:
        name = "your own forecast"
        return self._fitting(name, typed(name, eta, KEY, {"forecast": pl.Float64}), list(KEY)).drop_nulls()

    def weights(self, weights: pl.DataFrame) -> pl.DataFrame:
        weights = typed("the weights", weights, {"unit": pl.String, STORE: pl.String, "weight": pl.Float64}, {})
        if len(negative := weights.filter(pl.col("weight") < 0)):
            unit, store, weight = negative.row(0)
            raise InputError(f"the weights give store {store} a weight of {weight} in {unit}: none can be negative")
        return self._fitting("the weights", weights, ["unit", STORE])

    def stock(self, stock: pl.DataFrame) -> pl.DataFrame:
        required = {STORE: pl.String, "product": pl.String, "on_hand": pl.Float64}
        stock = typed("the stock", stock, required, {"on_order": pl.Float64, "case_size": pl.Float64})
        stock = stock.with_columns(pl.col("on_order").fill_null(0), pl.col("case_size").fill_null(1))
        if len(wrong := stock.filter((pl.col("case_size") <= 0) | (pl.col("on_order") < 0))):
            raise InputError(
                f"the stock of product {wrong['product'][0]} in store {wrong[STORE][0]} needs a case_size above 0 "
                "and an on_order of 0 or more"
            )
        return self._fitting("the stock", stock, [STORE, "product"])
