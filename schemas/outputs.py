"""What the model's tables must satisfy before they are stored. A failure here is a fault of the program."""

import math
from datetime import date
from typing import Any

import pandera.polars as pa
import polars as pl

STATUSES = ["ok", "fallback"]
UNIT = ["method", "product", "level", "unit"]


def _finite(**rules: Any) -> Any:
    return pa.Field(gt=-math.inf, lt=math.inf, **rules)


def _quantity(**rules: Any) -> Any:
    return pa.Field(ge=0, lt=math.inf, **rules)


def _optional() -> Any:
    return pa.Field(nullable=True)


class _Table(pa.DataFrameModel):
    class Config:
        strict = True


class _Unit(_Table):
    method: str
    product: str
    level: str
    unit: str


class _Target(_Unit):
    origin: date
    week: date

    @pa.dataframe_check
    @classmethod
    def looks_ahead(cls, data: pa.PolarsData) -> pl.LazyFrame:
        return data.lazyframe.select(pl.col("week") > pl.col("origin"))


class _Decision(_Target):
    mean: float = _quantity()
    status: str = pa.Field(isin=STATUSES)
    actual: float = _optional()
    scored_forecast: float = _quantity(nullable=True)


class Forecasts(_Decision):
    horizon: pl.Int32 = pa.Field(ge=1)
    quantile: float = pa.Field(gt=0, lt=1)
    forecast: float = _quantity()

    class Config:
        unique = (*UNIT, "week", "horizon", "quantile")


class Orders(_Decision):
    lead_time: pl.Int32 = pa.Field(ge=1)
    service_level: float = pa.Field(ge=0, le=1, nullable=True)
    order_up_to: float = _quantity()
    position: float = _finite(nullable=True)
    cases: float = _quantity(nullable=True)
    order_units: float = _quantity(nullable=True)

    class Config:
        unique = (*UNIT, "origin")


class Scores(_Target):
    horizon: pl.Int32 = pa.Field(ge=1)
    actual: float = _optional()
    mean: float = _optional()
    variance: float = _optional()
    crps: float = _optional()
    log_score: float = _optional()
    pit: float = _optional()


class Models(_Table):
    method: str
    product: str
    origin: date
    status: str = pa.Field(isin=STATUSES)
    message: str = _optional()
    stores: pl.Int32 = pa.Field(ge=0, nullable=True)
    weeks: pl.Int32 = pa.Field(ge=0, nullable=True)
    k: pl.Int32 = pa.Field(ge=0, nullable=True)
    noise: float = _optional()
    tau: float = _optional()
    beta: float = _optional()
    spikes: list[float] = _optional()
    zeta: list[float] = _optional()
    eigenvalues: list[float] = _optional()
    thresholds: list[float] = _optional()


class Explanations(_Unit):
    base: float = _optional()
    season: float = _optional()
    promotion: float = _optional()
    shrinkage: float = _optional()
    shrinkage_factor: float = _optional()


class Fans(_Unit):
    week: date
    q05: float = _quantity()
    q25: float = _quantity()
    q50: float = _quantity()
    q75: float = _quantity()
    q95: float = _quantity()


class History(_Table):
    product: str
    level: str
    unit: str
    week: date
    units: float = _optional()


class Flags(_Table):
    product: str
    store: str
    flag: str = pa.Field(isin=["new", "closed", "delisted", "suspect"])
    week: date = _optional()
    units: float = _optional()


class Notes(_Table):
    note: str


MODELS = {
    model.__name__.lower(): model
    for model in (Forecasts, Orders, Scores, Models, Explanations, Fans, History, Flags, Notes)
}


def check_table(name: str, table: pl.DataFrame) -> pl.DataFrame:
    MODELS[name].validate(table)
    return table
