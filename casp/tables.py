"""The tables that a forecast or a backtest returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

import polars as pl

_UNIT = {"method": pl.String, "product": pl.String, "level": pl.String, "unit": pl.String}
# `origin` is the last week of sales that the forecast saw.
_TARGET = _UNIT | {"origin": pl.Date, "week": pl.Date}
# Backtests only. Both cover the unit's stores that reported, which `forecast` cannot know.
_OUTCOME = {"actual": pl.Float64, "scored_forecast": pl.Float64}
FAN = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


def _numbers(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.Float64)


SCHEMAS: dict[str, dict[str, Any]] = {
    # One row per method, product, unit, week, horizon and quantile. `status` is "ok" or "fallback".
    "forecasts": _TARGET
    | {"horizon": pl.Int32}
    | _numbers("quantile", "forecast", "mean")
    | {"status": pl.String}
    | _OUTCOME,
    # One row per method, product, unit and origin: demand summed over `lead_time` weeks, the last being `week`.
    # The last three numbers are filled for the stores in a stock file.
    "orders": _TARGET
    | {"lead_time": pl.Int32}
    | _numbers("service_level", "order_up_to", "mean", "position", "cases", "order_units")
    | {"status": pl.String}
    | _OUTCOME,
    # Backtests only: one row per method, product, unit, week and horizon, scoring the whole distribution.
    # `log_score` is minus the log density; `pit` is the forecast probability of an outcome below the actual one.
    "scores": _TARGET | {"horizon": pl.Int32} | _numbers("actual", "mean", "variance", "crps", "log_score", "pit"),
    # One row per method, product and origin, for the one-week horizon. `message` says why a product fell back.
    "models": {"method": pl.String, "product": pl.String, "origin": pl.Date, "status": pl.String, "message": pl.String}
    | {"stores": pl.Int32, "weeks": pl.Int32, "k": pl.Int32}
    | _numbers("noise", "tau", "beta")
    | dict.fromkeys(("spikes", "zeta", "eigenvalues", "thresholds"), pl.List(pl.Float64)),
    # Forecasts only: one row per method, product and unit, for the coming week.
    # base + season + promotion + shrinkage is the mean, in units of sales.
    "explanations": _UNIT | _numbers("base", "season", "promotion", "shrinkage", "shrinkage_factor"),
    # Forecasts only: one row per method, product, unit above store level and coming week.
    "fans": _UNIT | {"week": pl.Date} | _numbers(*FAN),
    # Forecasts only: one row per product, unit above store level, and week of the last year.
    "history": {"product": pl.String, "level": pl.String, "unit": pl.String, "week": pl.Date, "units": pl.Float64},
    # Forecasts only: one row per product, store and flag ("new", "closed", "delisted" or "suspect").
    # `week` is the first week of sales, the last week of sales or the suspect week.
    "flags": {"product": pl.String, "store": pl.String, "flag": pl.String, "week": pl.Date, "units": pl.Float64},
    # What the run assumed, in sentences for the reader.
    "notes": {"note": pl.String},
}


def _empty(name: str) -> Callable[[], pl.DataFrame]:
    return pl.DataFrame(schema=SCHEMAS[name]).clone


@dataclass(frozen=True)
class Tables:
    """The result of a forecast or a backtest; `SCHEMAS` gives each table's columns and grain."""

    forecasts: pl.DataFrame = field(default_factory=_empty("forecasts"))
    orders: pl.DataFrame = field(default_factory=_empty("orders"))
    scores: pl.DataFrame = field(default_factory=_empty("scores"))
    models: pl.DataFrame = field(default_factory=_empty("models"))
    explanations: pl.DataFrame = field(default_factory=_empty("explanations"))
    fans: pl.DataFrame = field(default_factory=_empty("fans"))
    history: pl.DataFrame = field(default_factory=_empty("history"))
    flags: pl.DataFrame = field(default_factory=_empty("flags"))
    notes: pl.DataFrame = field(default_factory=_empty("notes"))

    def by_name(self) -> dict[str, pl.DataFrame]:
        return {table.name: getattr(self, table.name) for table in fields(self)}

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        named = [cls().by_name(), *(part.by_name() for part in parts)]
        joined = {name: pl.concat(part[name] for part in named) for name in SCHEMAS}
        return cls(**joined | {"notes": joined["notes"].unique(maintain_order=True)})
