"""The tables that a run returns, each declared once: its columns, their ranges, its key and the runs that have it."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import polars as pl

from casp.inputs.files import EVERY_RUN, RunKind
from casp.ordering.order_file import order_file

FAN = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}
FLAGS = ("new", "launch", "closed", "delisted", "ending", "off_season", "stalled", "suspect")
PARTS = ("base", "season", "promotion", "possible_promotions", "shrinkage", "adjustment")
LIMITS = ("case size", "minimum order", "shelf life", "end of sales", "not an order week")


@dataclass(frozen=True)
class Column:
    dtype: Any
    nullable: bool = False
    between: tuple[float, float] | None = None  # an infinite end is itself left out
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    grain: str
    runs: tuple[RunKind, ...]
    columns: Mapping[str, Column]
    key: tuple[str, ...] = ()  # checked to be unique


def _optional(column: Column, *names: str) -> dict[str, Column]:
    return dict.fromkeys(names, replace(column, nullable=True))


_TEXT, _DATE, _NUMBER = Column(pl.String), Column(pl.Date), Column(pl.Float64)
_AMOUNT, _SHARE = Column(pl.Float64, between=(0, math.inf)), Column(pl.Float64, between=(0, 1))
_COUNT, _WEEKS = Column(pl.Int32, between=(0, math.inf)), Column(pl.Int32, between=(1, math.inf))
_STATUS = {"status": Column(pl.String, values=("ok", "fallback"))}
_UNIT = dict.fromkeys(("method", "product", "level", "unit"), _TEXT)
_CATEGORY = dict.fromkeys(("method", "grouping", "category", "level", "unit"), _TEXT)
# `origin` is the last week of sales that the forecast saw.
_WEEK = {"origin": _DATE, "week": _DATE}
_QUANTILE = {"horizon": _WEEKS, "quantile": _SHARE, "forecast": _AMOUNT, "mean": _AMOUNT}
# Backtests only. Both cover the unit's stores that reported, which a forecast cannot know.
_OUTCOME = _optional(_NUMBER, "actual") | _optional(_AMOUNT, "scored_forecast")
_FORECAST: tuple[RunKind, ...] = ("forecast",)
_BOTH: tuple[RunKind, ...] = ("forecast", "backtest")

TABLES: dict[str, Table] = {
    "forecasts": Table(
        "One row per method, product, unit, week, horizon and quantile.",
        _BOTH,
        _UNIT | _WEEK | _QUANTILE | _STATUS | _OUTCOME,
        key=(*_UNIT, "week", "horizon", "quantile"),
    ),
    "category_forecasts": Table(
        "One row per method, category or department, unit above stores, week, horizon and quantile.",
        _BOTH,
        _CATEGORY | {"grouping": Column(pl.String, values=("category", "department"))} | _WEEK | _QUANTILE | _OUTCOME,
        key=(*_CATEGORY, "week", "horizon", "quantile"),
    ),
    "orders": Table(
        "One row per method, product, unit and origin: demand summed over `lead_time` weeks, the last being `week`.",
        _BOTH,
        _UNIT
        | _WEEK
        | {"lead_time": _WEEKS, **_optional(_SHARE, "service_level"), "order_up_to": _AMOUNT, "mean": _AMOUNT}
        | _optional(_NUMBER, "position")
        | _optional(_AMOUNT, "cases", "order_units")
        | _STATUS
        | _OUTCOME
        # These and the three before `status` are filled for the stores and depots that have stock.
        | _optional(_NUMBER, "on_hand")
        | _optional(_AMOUNT, "on_order")
        | _optional(_DATE, "arrival_week")
        # Before this order arrives: the chance of missing a sale, the mean units missed, and the mean stock left.
        | _optional(_SHARE, "run_out_chance")
        | _optional(_AMOUNT, "units_short", "stock_at_arrival")
        # The order before cases and minimums, and the term that changed it.
        | _optional(_AMOUNT, "wanted_units")
        | _optional(Column(pl.String, values=LIMITS), "limited_by")
        | _optional(_AMOUNT, "unit_cost")
        | _optional(_TEXT, "held"),
        key=(*_UNIT, "origin"),
    ),
    "order_lines": Table(
        "One row per method, product and store or depot whose order is not zero. `held` says why one is held back.",
        _FORECAST,
        {"method": _TEXT, **_optional(_TEXT, "store", "depot"), "product": _TEXT}
        | _optional(_TEXT, "name", "supplier")
        | {"order_date": _DATE, "delivery_date": _DATE, "cases": _AMOUNT, "units": _AMOUNT}
        | _optional(_AMOUNT, "value")
        | _optional(_TEXT, "held"),
        key=("method", "store", "depot", "product"),
    ),
    "projected_stock": Table(
        "One row per method, product, store or depot with stock, and week of its lead time, with this order in it.",
        _FORECAST,
        _UNIT
        # Stock at the week's end: its mean, and its quantiles at 0.05 and 0.95.
        | {"week": _DATE, "delivered": _AMOUNT, "stock": _AMOUNT, "low": _AMOUNT, "high": _AMOUNT}
        | {"units_short": _AMOUNT, "run_out_chance": _SHARE},
    ),
    "adjustments": Table(
        "One row per method, product, store and week that a planner adjusted. `adjustment` is the row of the file.",
        _FORECAST,
        _UNIT
        | _WEEK
        | {"horizon": _WEEKS, "adjustment": _COUNT, "change": _TEXT, "who": _TEXT, "why": _TEXT}
        | {"unadjusted_mean": _AMOUNT, "mean": _AMOUNT},
    ),
    "scores": Table(
        "One row per method, product, unit, week and horizon, scoring the whole distribution.",
        ("backtest",),
        _UNIT
        | _WEEK
        | {"horizon": _WEEKS}
        # `log_score` is minus the log density; `pit` is the forecast probability of an outcome below the actual one.
        | _optional(_NUMBER, "actual", "mean", "variance", "crps", "log_score", "pit"),
    ),
    "inventory": Table(
        "One row per policy, setting, product and store: sums over the `weeks` that were replayed and scored.",
        ("inventory",),
        {"policy": _TEXT, "aim": _TEXT, **_optional(_NUMBER, "setting"), "product": _TEXT, "store": _TEXT}
        | {"weeks": _COUNT, "weeks_short": _COUNT}
        | dict.fromkeys(("demand", "lost_sales", "mean_stock", "waste", "cost"), _AMOUNT)
        | _optional(_AMOUNT, "unit_cost", "price"),
    ),
    "models": Table(
        "One row per method, product and origin, for the one-week horizon. `message` says why a product fell back.",
        EVERY_RUN,
        {"method": _TEXT, "product": _TEXT, "origin": _DATE}
        | _STATUS
        | _optional(_TEXT, "message")
        | _optional(_COUNT, "stores", "weeks", "k")
        | _optional(_NUMBER, "noise", "tau", "beta")
        | _optional(Column(pl.List(pl.Float64)), "spikes", "zeta", "eigenvalues", "thresholds"),
    ),
    "explanations": Table(
        "One row per method, product and unit, over the `weeks` of its lead time. The parts sum to its mean.",
        _FORECAST,
        _UNIT
        | _optional(_NUMBER, "base", "season", "promotion", "shrinkage", "shrinkage_factor")
        | _optional(_WEEKS, "weeks")
        | _optional(_NUMBER, "possible_promotions", "adjustment"),
    ),
    "fans": Table(
        "One row per method, product, unit and coming week.",
        _FORECAST,
        _UNIT | {"week": _DATE} | dict.fromkeys(FAN, _AMOUNT),
    ),
    "history": Table(
        "One row per product, unit above store level, and week of the last year.",
        _FORECAST,
        {"product": _TEXT, "level": _TEXT, "unit": _TEXT, "week": _DATE} | _optional(_NUMBER, "units"),
    ),
    "flags": Table(
        "One row per product, store and flag. `week` is the first or last week of sales, or the suspect week.",
        _FORECAST,
        {"product": _TEXT, "store": _TEXT, "flag": Column(pl.String, values=FLAGS)}
        | _optional(_DATE, "week")
        | _optional(_NUMBER, "units"),
    ),
    "notes": Table("What the run assumed, in sentences for the reader.", EVERY_RUN, {"note": _TEXT}),
}
SCHEMAS = {name: {column: rule.dtype for column, rule in table.columns.items()} for name, table in TABLES.items()}


def as_table(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """The table's columns, in order and of their types. NaN, and a column that `frame` lacks, become null."""
    return frame.select(_conversions(name, frozenset(frame.columns)))


@cache
def _conversions(name: str, given: frozenset[str]) -> list[pl.Expr]:
    columns = []
    for column, dtype in SCHEMAS[name].items():
        values = (pl.col(column) if column in given else pl.repeat(None, pl.len())).cast(dtype).alias(column)
        columns.append(values.fill_nan(None) if dtype == pl.Float64 and column in given else values)
    return columns


def _empty(name: str) -> Callable[[], pl.DataFrame]:
    return pl.DataFrame(schema=SCHEMAS[name]).clone


@dataclass(frozen=True)
class Tables:
    """The result of a run; `TABLES` gives each table's columns and grain."""

    forecasts: pl.DataFrame = field(default_factory=_empty("forecasts"))
    orders: pl.DataFrame = field(default_factory=_empty("orders"))
    scores: pl.DataFrame = field(default_factory=_empty("scores"))
    models: pl.DataFrame = field(default_factory=_empty("models"))
    explanations: pl.DataFrame = field(default_factory=_empty("explanations"))
    fans: pl.DataFrame = field(default_factory=_empty("fans"))
    history: pl.DataFrame = field(default_factory=_empty("history"))
    flags: pl.DataFrame = field(default_factory=_empty("flags"))
    notes: pl.DataFrame = field(default_factory=_empty("notes"))
    category_forecasts: pl.DataFrame = field(default_factory=_empty("category_forecasts"))
    order_lines: pl.DataFrame = field(default_factory=_empty("order_lines"))
    projected_stock: pl.DataFrame = field(default_factory=_empty("projected_stock"))
    adjustments: pl.DataFrame = field(default_factory=_empty("adjustments"))
    inventory: pl.DataFrame = field(default_factory=_empty("inventory"))

    def order_file(self, release: pl.DataFrame | None = None) -> pl.DataFrame:
        """The orders to send. `release` names held ones to send all the same, by store, depot or product."""
        return order_file(self.order_lines, release)

    def savings(self) -> pl.DataFrame:
        """An inventory backtest's totals for each policy, with intervals."""
        from casp.ordering.savings import summarise  # loads scipy, which most users of this module do without

        return summarise(self.inventory)

    def by_name(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in TABLES}

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        named = [cls().by_name(), *(part.by_name() for part in parts)]
        joined = {name: pl.concat(part[name] for part in named) for name in TABLES}
        return cls(**joined | {"notes": joined["notes"].unique(maintain_order=True)})
