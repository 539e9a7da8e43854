"""Every metric of a backtest, grouped as the analyst likes."""

from collections.abc import Sequence

import polars as pl

from casp.errors import InputError
from casp.scoring.losses import ACTUAL, FORECAST, TARGET, UNIT, Source, check_loss, linex_loss, scored, share, table

_MEAN_ERROR = pl.col("mean") - ACTUAL
# The column that each metric is a mean over; `rows` for those not named.
_WEIGHTS = {"coverage": "rows", "fill_rate": "demand", "bias": "volume", "wape": "volume"}


def summarise(tables: Source, by: Sequence[str] = ("level", "horizon"), *, linex: float | None = None) -> pl.DataFrame:
    """One row for each method, quantile and group of `by`: any of product, level, unit, week and horizon.

    The methods of a group are scored on the rows that they all have. `linex` is an asymmetry for each unit of
    sales; without it the asymmetry is -1 for each error as large as the unit's mean sales.
    """
    groups = _groups(by, [*TARGET, "quantile"], always="quantile")
    distributions = table(tables, "scores").select(
        "method", *TARGET, pl.col("mean", "crps", "log_score").fill_nan(None)
    )
    rows = scored(tables).select("method", *TARGET, "quantile", "actual", "scored_forecast")
    rows = _comparable(rows, [*TARGET, "quantile"], groups, linex).join(distributions, ["method", *TARGET], "left")
    volume = ACTUAL.abs().filter(pl.col("mean").is_not_null()).sum()
    return _collect(
        rows,
        groups,
        *_order_metrics("quantile"),
        share(_MEAN_ERROR.sum(), volume).alias("bias"),
        share(_MEAN_ERROR.abs().sum(), volume).alias("wape"),
        pl.col("crps", "log_score").mean(),
        volume.alias("volume"),
    )


def score_orders(tables: Source, by: Sequence[str] = ("level",), *, linex: float | None = None) -> pl.DataFrame:
    """As `summarise`, for order-up-to levels against the demand of their lead time."""
    keys = [*UNIT, "week", "lead_time"]
    groups = _groups(by, [*keys, "service_level"], always="lead_time")
    rows = _comparable(scored(tables, "orders"), keys, groups, linex)
    aim = [] if "service_level" in groups else [pl.col("service_level").mean()]
    return _collect(rows, groups, *aim, *_order_metrics("service_level"))


def score_categories(tables: Source) -> pl.DataFrame:
    """One row for each method, grouping, category (null for all of the grouping), level, horizon and quantile."""
    # The mean is cut to the stores that reported, as the forecast is.
    error = pl.col("mean") * share(FORECAST, pl.col("forecast")).fill_null(1.0) - ACTUAL
    rows = scored(tables, "category_forecasts")
    rows = pl.concat([rows, rows.with_columns(category=pl.lit(None, pl.String))]).with_columns(asymmetry=0.0)
    volume = ACTUAL.abs().sum()
    return _collect(
        rows,
        ["grouping", "category", "level", "horizon", "quantile"],
        *_order_metrics("quantile"),
        share(error.sum(), volume).alias("bias"),
        share(error.abs().sum(), volume).alias("wape"),
    ).drop("linex_loss", "demand")


def pool_products(summary: pl.DataFrame) -> pl.DataFrame:
    """A frame from `summarise` or `score_orders`, grouped by product, with the products pooled.

    So a large backtest can be summarised a batch of products at a time.
    """
    groups = [name for name in (*TARGET, "quantile", "lead_time") if name in summary.columns and name != "product"]

    def pooled(name: str) -> pl.Expr:
        if name in _WEIGHTS.values():
            return pl.col(name).sum()
        weight = pl.col(_WEIGHTS.get(name, "rows")).filter(pl.col(name).is_not_null())
        return share((pl.col(name).drop_nulls() * weight).sum(), weight.sum()).alias(name)

    metrics = [pooled(name) for name in summary.columns if name not in ("method", "product", *groups)]
    return _collect(_common(summary.lazy(), ["product", *groups], groups), groups, *metrics)


def _groups(by: Sequence[str], allowed: list[str], always: str) -> list[str]:
    names = [by] if isinstance(by, str) else list(by)
    if unknown := [name for name in names if name not in ("method", *allowed)]:
        raise InputError(f"cannot group scores by {', '.join(unknown)}: choose from {', '.join(allowed)}")
    # A store and a chain may have the same id.
    level = ["level"] if "unit" in names else []
    return [name for name in allowed if name in (*names, *level, always)]


def _comparable(rows: pl.LazyFrame, keys: list[str], groups: list[str], linex: float | None) -> pl.LazyFrame:
    """The rows that every method of their group has, each with its linex asymmetry."""
    size = ACTUAL.abs().mean().over(UNIT)
    asymmetry = pl.lit(linex) if linex is not None else pl.when(size > 0).then(-1 / size).otherwise(-1.0)
    return _common(rows, keys, groups).with_columns(asymmetry=asymmetry)


def _common(rows: pl.LazyFrame, keys: list[str], groups: list[str]) -> pl.LazyFrame:
    return rows.filter(pl.len().over(keys) == pl.col("method").n_unique().over(groups))


def _order_metrics(probability: str) -> list[pl.Expr]:
    demand = ACTUAL.clip(0)
    return [
        pl.len().cast(pl.Int64).alias("rows"),
        check_loss(probability).mean().alias("check_loss"),
        linex_loss(pl.col("asymmetry") * (FORECAST - ACTUAL)).mean().alias("linex_loss"),
        ACTUAL.le(FORECAST).mean().alias("coverage"),
        share(FORECAST.clip(0, demand).sum(), demand.sum()).alias("fill_rate"),
        demand.sum().alias("demand"),
    ]


def _collect(rows: pl.LazyFrame, groups: list[str], *metrics: pl.Expr) -> pl.DataFrame:
    return rows.group_by("method", *groups).agg(metrics).sort(*groups, "method").collect()
