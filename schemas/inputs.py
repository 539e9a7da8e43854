"""What each file that a user hands over must hold.

A column's `metadata` says how its cells are read; its `description` finishes the sentence "must be ...".
"""

from collections.abc import Iterable
from datetime import date

import pandera.polars as pa
import polars as pl

FIRST_DATE, LAST_DATE = date(1970, 1, 1), date(2099, 12, 31)
MAX_NUMBER = 1e15
MAX_ID_LENGTH = 200
MAX_OWN_HORIZON = 260


def _week() -> pa.Column:
    return pa.Column(
        pl.Date,
        pa.Check.in_range(FIRST_DATE, LAST_DATE),
        description=f"a real date or ISO week in the years {FIRST_DATE.year} to {LAST_DATE.year}",
        metadata={"cell": "date"},
    )


def _id(*, required: bool = True, nullable: bool = False) -> pa.Column:
    # No dtype: each block of rows has an Enum of its own ids.
    return pa.Column(
        checks=pa.Check(lambda data: data.lazyframe.select(pl.col(data.key) != "")),
        required=required,
        nullable=nullable,
        description=f"an id of at most {MAX_ID_LENGTH} characters that no spreadsheet has rounded",
        metadata={"cell": "id"},
    )


def _number(
    *, least: float = -MAX_NUMBER, most: float = MAX_NUMBER, required: bool = True, nullable: bool = False
) -> pa.Column:
    return pa.Column(
        pl.Float64,
        pa.Check.in_range(least, most),
        required=required,
        nullable=nullable,
        description=f"a number from {least:g} to {most:g}",
        metadata={"cell": "number"},
    )


def _flag() -> pa.Column:
    return pa.Column(
        pl.Float64,
        pa.Check.isin([0.0, 1.0]),
        required=False,
        nullable=True,
        description="yes or no, true or false, or 1 or 0",
        metadata={"cell": "flag"},
    )


def _horizon() -> pa.Column:
    return pa.Column(
        pl.Float64,
        pa.Check.isin([float(weeks) for weeks in range(1, MAX_OWN_HORIZON + 1)]),
        required=False,
        nullable=True,
        description=f"a whole number of weeks from 1 to {MAX_OWN_HORIZON}",
        metadata={"cell": "number"},
    )


def _drivers(drivers: Iterable[str], prices: Iterable[str], *, required: bool) -> dict[str, pa.Column]:
    least = dict.fromkeys(drivers, -MAX_NUMBER) | dict.fromkeys(prices, 0.0)
    return {name: _number(least=bound, required=required, nullable=True) for name, bound in least.items()}


def sales(drivers: Iterable[str], prices: Iterable[str]) -> pa.DataFrameSchema:
    """Negative units are returns. An empty driver is unknown, and the sale still counts."""
    fixed = {"week": _week(), "store": _id(), "product": _id(required=False), "units": _number()}
    return pa.DataFrameSchema(fixed | {"out_of_stock": _flag()} | _drivers(drivers, prices, required=True))


def stores(levels: Iterable[str]) -> pa.DataFrameSchema:
    return pa.DataFrameSchema({"store": _id()} | {level: _id(nullable=True) for level in levels})


def plan(drivers: Iterable[str], prices: Iterable[str]) -> pa.DataFrameSchema:
    """An empty store or product means all of them."""
    ids = {name: _id(required=False, nullable=True) for name in ("store", "product")}
    return pa.DataFrameSchema({"week": _week()} | ids | _drivers(drivers, prices, required=False) | {"closed": _flag()})


ETA = pa.DataFrameSchema(
    {"week": _week(), "store": _id(), "product": _id(required=False), "forecast": _number(nullable=True)}
)
WEIGHTS = pa.DataFrameSchema({"unit": _id(), "store": _id(), "weight": _number()})
STOCK = pa.DataFrameSchema(
    {
        "store": _id(),
        "product": _id(required=False),
        "on_hand": _number(),
        "on_order": _number(least=0, required=False, nullable=True),
        "case_size": _number(least=0.001, required=False, nullable=True),
    }
)
# A row names either a store, or a level and one of its units.
OWN_FORECASTS = pa.DataFrameSchema(
    {"week": _week()}
    | {name: _id(required=False) for name in ("store", "product", "level", "unit")}
    | {"horizon": _horizon(), "quantile": _number(least=0, most=1, required=False, nullable=True)}
    | {"forecast": _number(nullable=True)}
)
