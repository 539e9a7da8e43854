"""Each series' terms of supply: for every term, the most specific row that gives it wins."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from casp.errors import InputError
from casp.inputs.checked import Inputs
from casp.inputs.columns import row_in_words
from casp.inputs.files import TERMS
from casp.model.arrays import Array, Index, Mask
from casp.model.hierarchy import STORE
from casp.options import Options

# From the most specific. A place is a store or a depot.
_ORDER = (
    ("stock", ("place", "product")),
    ("terms", ("place", "product")),
    ("terms", ("place", "supplier")),
    ("terms", ("product",)),
    ("products", ("product",)),
    ("terms", ("supplier",)),
    ("terms", ("place",)),
    ("terms", ()),
)
_ZERO_IS_BLANK = ("shelf_life", "shortage_cost", "holding_cost", "cost")
NEVER = 10_000  # weeks


def place() -> pl.Expr:
    """One id for a row's store or depot, which may share a name."""
    return pl.coalesce("s" + pl.col(STORE), "d" + pl.col("depot")).alias("place")


def with_terms(items: pl.DataFrame, options: Options, inputs: Inputs) -> pl.DataFrame:
    """Add a column for each of `TERMS` to rows of place, product and supplier. Refuses terms that cannot be kept."""
    items = items.with_columns(
        pl.lit(None, dtype).alias(term) for term, dtype in inputs.products[list(TERMS)].schema.items()
    )
    for name, key in _ORDER:
        if (rows := inputs.products if name == "products" else inputs.get(name)) is not None:
            items = _filled_from(items, _rows_by(rows, key, exactly=name == "terms"), key)
    usual = options.model_dump(include={"lead_time", "order_every"})
    items = items.with_columns(pl.col(term).fill_null(weeks).cast(pl.Int32) for term, weeks in usual.items())
    # One cost in the terms is paired with the run's other.
    either = pl.any_horizontal(pl.col("shortage_cost", "holding_cost").is_not_null())
    costs = options.model_dump(include={"shortage_cost", "holding_cost"})
    items = items.with_columns(pl.when(either).then(pl.coalesce(term, pl.lit(cost))) for term, cost in costs.items())
    _check(items)
    return items


def _rows_by(rows: pl.DataFrame, key: tuple[str, ...], *, exactly: bool) -> pl.DataFrame:
    rows = rows.with_columns(place()) if STORE in rows else rows
    if exactly:
        rows = rows.filter(pl.col(name).is_not_null() == (name in key) for name in ("place", "product", "supplier"))
    rows = rows.with_columns(pl.col(term).replace(0, None) for term in _ZERO_IS_BLANK if term in rows)
    return rows.select(*key, *(term for term in TERMS if term in rows and rows[term].count()))


def _filled_from(items: pl.DataFrame, rows: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    if not (terms := rows.columns[len(key) :]):
        return items
    both = joined(items, rows, list(key)) if key else items.join(rows, how="cross", maintain_order="left")
    return both.with_columns(pl.coalesce(term, f"{term}_right") for term in terms).select(items.columns)


def joined(items: pl.DataFrame, rows: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    return items.join(rows, on=key, how="left", maintain_order="left")


def _check(items: pl.DataFrame) -> None:
    key = [column for column in ("product", STORE, "depot") if column in items]
    if len(wrong := items.filter(pl.col("lead_time") < pl.col("order_every"))):
        raise InputError(
            f"the terms for {row_in_words(wrong, key)} have a lead_time of {wrong['lead_time'][0]} and an order_every "
            f"of {wrong['order_every'][0]}. The lead time runs to the delivery after this one, so it is the weeks that "
            "an order takes to come plus the weeks between orders"
        )
    if len(wrong := items.filter(pl.col("shortage_cost").is_null() != pl.col("holding_cost").is_null())):
        raise InputError(f"the terms for {row_in_words(wrong, key)} need both a shortage_cost and a holding_cost")


@dataclass(frozen=True)
class Terms:
    """The terms that the policy works to, each (series,). Weeks are counted from 0, the week after the origin."""

    lead_time: Index  # the week of the delivery after this one
    order_every: Index
    unit: Array  # the least amount that is sold; 0 for goods that are weighed or measured
    case_size: Array  # `unit` if none is given
    min_order: Array
    shelf_life: Index  # the weeks in which a delivery can be sold
    weeks_left: Index  # the weeks before sales end for good
    waste_cost: Array  # of a unit that is never sold; NaN if unknown

    @classmethod
    def of(cls, items: pl.DataFrame, weeks_left: pl.Expr, unit: Array) -> Self:
        columns = items.select(
            pl.col("lead_time", "order_every").cast(pl.Int64),
            pl.Series("unit", unit),
            pl.col("case_size").fill_null(pl.Series(unit)),
            pl.col("min_order").fill_null(0),
            pl.col("shelf_life").fill_null(NEVER).clip(1, NEVER).cast(pl.Int64),
            weeks_left.fill_null(NEVER).clip(0, NEVER).cast(pl.Int64),
            "cost",
        )
        return cls(*(column.to_numpy() for column in columns))

    @property
    def arrival(self) -> Index:
        """The week at whose start this order arrives."""
        return self.lead_time - self.order_every

    @property
    def has_lots(self) -> Mask:
        """Whether cases or a minimum order can make an order larger than is wanted."""
        has: Mask = np.maximum(self.case_size, self.min_order) > self.unit * (1 + 1e-9)
        return has

    def loose(self) -> Self:
        """With neither cases nor a minimum order."""
        return replace(self, case_size=np.where(self.has_lots, self.unit, self.case_size), min_order=0 * self.unit)

    def select(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def in_units_of(self, scale: Array) -> Self:
        return replace(self, unit=self.unit / scale, case_size=self.case_size / scale, min_order=self.min_order / scale)

    def round_up(self, amount: Array) -> Array:
        """The least order of at least `amount`: whole cases, and nothing or the minimum order."""
        least = np.maximum(amount, self.min_order)
        return np.where(amount > 0, self._in_cases(least, np.ceil, -1e-6), 0)

    def round_down(self, amount: Array) -> Array:
        """The largest order of at most `amount`."""
        most = self._in_cases(np.maximum(amount, 0), np.floor, 1e-6)
        return np.where(most >= self.min_order * (1 - 1e-9), most, 0)

    def round_nearest(self, amount: Array) -> Array:
        down, up = self.round_down(amount), self.round_up(amount)
        return np.where(amount - down < (up - amount) * (1 - 1e-6), down, up)

    def _in_cases(self, amount: Array, whole: np.ufunc, slack: float) -> Array:
        case = np.where(self.case_size > 0, self.case_size, 1)
        return np.where(self.case_size > 0, whole(amount / case + slack) * case + 0.0, amount)
