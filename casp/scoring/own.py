"""A user's own past forecasts, as one more method of a backtest."""

import polars as pl

from casp.errors import InputError
from casp.scoring.losses import ACTUAL, FORECAST, TARGET, Source, share, table
from casp.tables import SCHEMAS, Tables

_QUANTILE_DIGITS = 6


def with_own_forecasts(tables: Tables, own: pl.DataFrame, name: str = "own") -> Tables:
    """The backtest with `own_tables` added."""
    return Tables.concat([tables, own_tables(tables, own, name)])


def own_tables(tables: Source, own: pl.DataFrame, name: str = "own") -> Tables:
    """The rows of `own` that the backtest also forecast, with its actual sales, as the method `name`.

    `own` has week, product, forecast, and either store or level and unit. Without `horizon` it is 1.
    Without `quantile` the forecast is taken as the mean, and is scored as it stands at each quantile.
    """
    ours = table(tables, "forecasts")
    if ours.filter(pl.col("method") == name).head(1).collect().height:
        raise InputError(f"the backtest already has a method called {name}: give your own forecasts another name")
    own = _keyed(own)
    keys = [column for column in (*TARGET, "rounded") if column in own.columns]
    if "product" not in keys and ours.select(pl.col("product").n_unique()).collect().item() > 1:
        raise InputError("your own forecasts need a product column, as the backtest has several products")
    if not (repeated := own.filter(pl.struct(keys).is_duplicated())).is_empty():
        raise InputError(f"your own forecasts give unit {repeated['unit'][0]} two values for {repeated['week'][0]}")
    # An aggregate is scored on the stores that reported, so a forecast of all its stores is cut to their share.
    reporting = share(FORECAST, pl.col("forecast")).fill_null(1.0)
    rows = (
        ours.filter(ACTUAL.is_not_null())
        .with_columns(rounded=pl.col("quantile").round(_QUANTILE_DIGITS))
        .join(own.lazy(), keys, maintain_order="left")
        .unique([*TARGET, "quantile"], keep="first", maintain_order=True)
        .with_columns(
            method=pl.lit(name), status=pl.lit("ok"), forecast="own", scored_forecast=pl.col("own") * reporting
        )
        .with_columns(mean=pl.lit(None, pl.Float64) if "rounded" in keys else pl.col("own"))
        .collect()
    )
    if rows.is_empty():
        first, last = ours.select(first=pl.col("week").min(), last=pl.col("week").max()).collect().row(0)
        raise InputError(
            f"none of your own forecasts matches the backtest, whose weeks run from {first} to {last}: "
            "check their weeks, ids, horizons and quantiles"
        )
    centres = rows.filter(pl.col("rounded") == 0.5) if "rounded" in keys else rows.unique(TARGET, keep="first")
    scores = centres.select("method", *TARGET, "origin", ACTUAL, mean=FORECAST).sort(TARGET)
    notes = (
        [] if "rounded" in keys else [f"{name} gives no quantile, so each forecast is scored as an order as it stands."]
    )
    scored = ours.filter(ACTUAL.is_not_null(), pl.col("level").is_in(rows["level"].unique().implode()))
    if len(rows) < (total := scored.select(pl.struct(*TARGET, "quantile").n_unique()).collect().item()):
        notes.append(
            f"{name} covers {len(rows):,} of the {total:,} forecasts at its levels. Wherever it stands beside other "
            "methods, all of them are scored on those rows alone."
        )
    return Tables(
        forecasts=rows.select(*SCHEMAS["forecasts"]),
        scores=pl.concat([Tables().scores, scores], how="diagonal"),
        notes=pl.DataFrame({"note": notes}, schema=SCHEMAS["notes"]),
    )


def _keyed(own: pl.DataFrame) -> pl.DataFrame:
    """`own` with the backtest's key columns, its forecast as `own`, and any quantile as `rounded`."""
    empty = [column.name for column in own if len(own) and column.null_count() == len(own)]
    own = own.drop(empty)
    if "unit" not in own.columns:
        own = own.rename({"store": "unit"}, strict=False)
    if missing := [column for column in ("week", "unit", "forecast") if column not in own.columns]:
        raise InputError(f"your own forecasts have no {' or '.join(missing).replace('unit', 'store')}")
    defaults = {"level": "store", "horizon": 1}
    own = own.with_columns(
        pl.col(column).fill_null(value) if column in own.columns else pl.lit(value).alias(column)
        for column, value in defaults.items()
    )
    types = SCHEMAS["forecasts"]
    try:
        own = own.select(
            pl.col(key).cast(types[key]) for key in (*TARGET, "quantile", "forecast") if key in own.columns
        )
    except pl.exceptions.InvalidOperationError as error:
        raise InputError(f"cannot read your own forecasts: {str(error).splitlines()[0]}") from None
    if "quantile" in own.columns:
        own = own.with_columns(rounded=pl.col("quantile").round(_QUANTILE_DIGITS)).drop("quantile")
    return own.rename({"forecast": "own"}).filter(pl.col("own").is_finite()).unique()
