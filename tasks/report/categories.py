"""Forecasts by category and department, beside their past sales."""

import polars as pl

from tasks.report.formats import readable
from tasks.report.run import LazyTables, Outline
from tasks.report.series import Calendar, by_week

MAX_ROWS = 3_000
_KEY = ["grouping", "category", "level", "unit"]


def category_rows(tables: LazyTables, outline: Outline, products: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """One row per category and place, the totals and the largest first, at the highest quantile forecast."""
    from casp.model.hierarchy import UNASSIGNED  # Brings in scipy, which the command's start can do without.

    forecasts = (
        outline.of_method(tables["category_forecasts"])
        .filter(pl.col("quantile") == pl.col("quantile").max().over(*_KEY, "week"))
        .collect()
    )
    rows = (
        forecasts.sort("week")
        .group_by(_KEY)
        .agg(
            pl.first("quantile"),
            weeks=pl.len(),
            next_mean=readable(pl.first("mean")),
            next_high=readable(pl.first("forecast")),
            total_mean=readable(pl.sum("mean")),
        )
        .sort(pl.col("level") != "total", "grouping", -pl.col("total_mean"), "category", "unit")
        .head(MAX_ROWS)
        .with_row_index("row")
    )
    groups = (
        _own_sales(products, tables["history"])
        .with_columns(pl.col("category", "department").fill_null(UNASSIGNED))
        .unpivot(["category", "department"], index=["product", "sign"], variable_name="grouping", value_name="group")
    )
    sales = (
        tables["history"]
        .join(
            groups.lazy().rename({"group": "category"}).join(rows.lazy(), ["grouping", "category"], "semi"), "product"
        )
        .group_by(*_KEY, "week")
        .agg((pl.col("units") * pl.col("sign")).sum())
        .join(rows.lazy().select("row", *_KEY), _KEY)
        .collect(engine="streaming")
    )
    coming = forecasts.join(rows.select("row", *_KEY), _KEY)
    is_department = pl.col("grouping") == "department"
    return rows.with_columns(
        by_week(sales, "units", rows.height, calendar.past).alias("sales"),
        by_week(coming, "mean", rows.height, calendar.coming),
        by_week(coming, "forecast", rows.height, calendar.coming).alias("high"),
        label=pl.when(is_department).then(pl.format("{} (department)", "category")).otherwise("category"),
    ).with_columns(last_week=pl.col("sales").arr.last())


def _own_sales(products: pl.DataFrame, history: pl.LazyFrame) -> pl.DataFrame:
    """Whose history counts toward each product's groups, with a `sign`: a successor's includes its predecessor's."""
    heirs = products.drop_nulls("predecessor").lazy().join(history, "product", "semi").collect()
    return pl.concat([products.with_columns(sign=1), heirs.with_columns(product="predecessor", sign=-1)])
