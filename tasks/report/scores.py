"""A backtest's scores, from `casp.scoring`, gathered a few products at a time so that memory stays bounded."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import polars.selectors as cs

from casp import scoring
from casp.scoring.losses import check_loss, scored
from tasks.report.formats import readable
from tasks.report.run import LazyTables, Outline

ROWS_AT_ONCE = 3_000_000
WORST_MISSES = 10
PROBABILITIES = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
CELL = ["level", "horizon", "quantile"]


def product_batches(tables: LazyTables) -> Iterator[LazyTables]:
    sizes = tables["forecasts"].group_by("product").len().sort("product").collect(engine="streaming")
    for _, batch in sizes.group_by(pl.col("len").cast(pl.Int64).cum_sum() // ROWS_AT_ONCE, maintain_order=True):
        yield only(tables, "product", batch["product"].to_list())


def only(tables: LazyTables, column: str, values: list[str]) -> LazyTables:
    wanted = pl.col(column).is_in(values)
    return {name: table.filter(wanted) if column in table.collect_schema() else table for name, table in tables.items()}


def weekly_losses(tables: LazyTables) -> pl.DataFrame:
    return pl.concat(scoring.weekly_losses(batch) for batch in product_batches(tables))


def loss_by_week(weekly: pl.DataFrame) -> pl.DataFrame:
    """Each product's weekly loss, and with a null product their sum."""
    keys = [*CELL, "method", "week"]
    together = weekly.group_by(keys).agg(pl.sum("loss"))
    return pl.concat([weekly.select("product", *keys, "loss"), together], how="diagonal").sort("product", *keys)


def first_cell(ratios: pl.DataFrame, outline: Outline) -> dict[str, Any]:
    """The level, horizon and quantile to show first: the nearest week and the commonest, then highest, quantile."""
    level = next(level for level in outline.levels if level in ratios["level"])
    cells = ratios.filter(level=level).group_by(CELL).len()
    return cells.sort("horizon", "len", "quantile", descending=[False, True, True]).select(CELL).row(0, named=True)


def small_levels(tables: LazyTables) -> LazyTables:
    """The levels with few enough rows to score all products together."""
    sizes = tables["forecasts"].group_by("level").len().collect(engine="streaming")
    return only(tables, "level", sizes.filter(pl.col("len") <= ROWS_AT_ONCE)["level"].to_list())


def accuracy(tables: LazyTables, products: list[str]) -> pl.DataFrame:
    """Every metric for each of `products`, and with a null product for all of the run's."""
    batches = product_batches(only(tables, "product", products))
    by_product = [scoring.summarise(batch, ["product", "level", "horizon"]) for batch in batches]
    return pl.concat([*by_product, scoring.summarise(small_levels(tables), ["level", "horizon"])], how="diagonal")


def calibration(tables: LazyTables) -> pl.DataFrame:
    """The share of outcomes at or below each of `PROBABILITIES`' quantiles, by product and for all together."""
    keys = ["level", "horizon", "method"]
    below = [f"below {probability}" for probability in PROBABILITIES]
    counts = (
        tables["scores"]
        .filter(pl.col("pit").is_finite())
        .group_by("product", *keys)
        .agg(pl.len(), **{name: (pl.col("pit") <= p).sum() for name, p in zip(below, PROBABILITIES, strict=True)})
        .collect(engine="streaming")
    )
    counts = pl.concat([counts, counts.group_by(keys).agg(pl.sum("len", *below))], how="diagonal")
    return counts.select("product", *keys, shares=pl.concat_list((pl.col(below) / pl.col("len")).round(3)))


def worst_misses(tables: LazyTables, outline: Outline) -> pl.DataFrame:
    """The first method's costliest forecasts in each cell. `product` is null in the lists for all products."""

    def worst(rows: pl.LazyFrame, groups: list[str]) -> pl.LazyFrame:
        return (
            rows.group_by(groups)
            .agg(pl.all().top_k_by(["loss", "week", "unit"], WORST_MISSES))
            .explode(cs.exclude(groups))
        )

    def of_batch(batch: LazyTables) -> pl.DataFrame:
        rows = outline.of_method(scored(batch)).with_columns(item="product", loss=check_loss())
        columns = ["product", *CELL, "item", "unit", "week", "actual", "scored_forecast", "loss"]
        return worst(rows.select(columns).filter(pl.col("loss") > 0), ["product", *CELL]).collect()

    by_product = pl.concat(of_batch(batch) for batch in product_batches(tables))
    together = worst(by_product.lazy().drop("product"), CELL).collect()
    return (
        pl.concat([by_product, together], how="diagonal")
        .sort("product", *CELL, "loss", descending=True)
        .with_columns(
            readable(pl.col("actual", "scored_forecast", "loss")),
            miss=readable(pl.col("actual") - pl.col("scored_forecast")),
        )
    )
