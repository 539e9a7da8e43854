"""The rows of a backtest that can be scored, and the loss of one row."""

from collections.abc import Mapping

import polars as pl

from casp.tables import Tables

Source = Tables | Mapping[str, pl.DataFrame | pl.LazyFrame]

UNIT = ["product", "level", "unit"]
TARGET = [*UNIT, "week", "horizon"]
ACTUAL, FORECAST = pl.col("actual"), pl.col("scored_forecast")
# Past this exponent the linex loss goes on along its tangent, so that it cannot overflow.
MAX_LINEX_EXPONENT = 50.0


def table(tables: Source, name: str) -> pl.LazyFrame:
    given = tables.by_name() if isinstance(tables, Tables) else tables
    return given.get(name, getattr(Tables(), name)).lazy()


def scored(tables: Source, name: str = "forecasts") -> pl.LazyFrame:
    return table(tables, name).filter(ACTUAL.is_finite() & FORECAST.is_finite())


def check_loss(probability: str = "quantile") -> pl.Expr:
    """Pinball loss: `probability` for each unit short, and 1 - `probability` for each unit over."""
    short = ACTUAL - FORECAST
    return pl.max_horizontal(pl.col(probability) * short, (pl.col(probability) - 1) * short)


def linex_loss(exponent: pl.Expr) -> pl.Expr:
    """exp(t) - t - 1, for t = asymmetry x (forecast - actual)."""
    capped = exponent.clip(upper_bound=MAX_LINEX_EXPONENT)
    return capped.exp() * (1 + exponent - capped) - exponent - 1


def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """part / whole, and null where there is no whole."""
    return pl.when(whole > 0).then(part / whole)
