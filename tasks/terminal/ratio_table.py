"""Loss ratios for the terminal: the slides' table, short enough to read."""

import polars as pl

from casp import scoring
from tasks.terminal.console import say, show_table

PRODUCTS_SHOWN = 5
# Stores first and the total last, as sales add up.
LEVEL_ORDER = pl.col("level").replace_strict({"store": 0, "total": 2}, default=1)
_RATIO = pl.col("ratio")
_DIRECTION = pl.when(_RATIO < 1).then(pl.lit("better")).otherwise(pl.lit("worse"))
_MARGIN = pl.when((_RATIO - 1).abs() < 0.01).then(pl.lit(", by under 1%")).otherwise(pl.lit(""))
VERDICT = pl.when("distinct").then(_DIRECTION + _MARGIN).otherwise(pl.lit("cannot tell"))
_ALTERNATIVES = {"moving-average": "a moving average", "seasonal-naive": "last year", "own": "your own forecast"}


def show_gains(gains: pl.DataFrame) -> None:
    """`gains` is a `scoring.gains` table; all products together are shown."""
    overall = _ends(gains).filter(pl.col("product").is_null())
    saved = {name: (1 - pl.col(name)).map_elements("{:.1%}".format, pl.String) for name in ("ratio", "low", "high")}
    table = overall.sort("reference", maintain_order=True).select(
        pl.col("reference").replace(_ALTERNATIVES).alias("against"),
        *_cell_columns(overall),
        saved["ratio"].alias("loss saved"),
        pl.format("{} to {}", saved["high"], saved["low"]).alias("95% interval"),
        verdict=VERDICT,
    )
    show_table(table, f"What {gains['method'][0]} gains, in check loss over all products")


def show_ratios(ratios: pl.DataFrame, against: str) -> None:
    """`ratios` is a `scoring.loss_ratios` or `scoring.compare` table; the first and last horizons are shown."""
    horizon = pl.col("horizon")
    shown = _ends(ratios)
    _show_by_product(shown.filter(pl.col("product").is_not_null(), horizon == horizon.min()), against)
    overall = shown.filter(pl.col("product").is_null())
    table = overall.select(
        *_cell_columns(overall),
        "method",
        K="k",
        ratio=_digits(_RATIO),
        interval=pl.format("{} to {}", _digits(pl.col("low")), _digits(pl.col("high"))),
        verdict=VERDICT,
    )
    show_table(table.rename({"interval": "95% interval"}), f"All products: check loss over that of {against}")
    say("\n".join([*scoring.verdicts(ratios), ""]))


def _ends(ratios: pl.DataFrame) -> pl.DataFrame:
    horizon = pl.col("horizon")
    ends = ratios.filter((horizon == horizon.min()) | (horizon == horizon.max()))
    return ends.sort(LEVEL_ORDER, "level", "horizon", "quantile", "method")


def _cell_columns(ratios: pl.DataFrame) -> list[str | pl.Expr]:
    horizon = ["horizon"] if ratios["horizon"].n_unique() > 1 else []
    return ["level", *horizon, pl.col("quantile").round(6).cast(pl.String)]


def _show_by_product(ratios: pl.DataFrame, against: str) -> None:
    products = ratios.group_by("product").agg(pl.sum("loss")).sort("loss", "product", descending=[True, False])
    if products.height < 2:
        return
    quantile = ratios.select(pl.col("quantile").mode().max()).item()
    largest = products["product"].head(PRODUCTS_SHOWN).implode()
    table = (
        ratios.filter(pl.col("product").is_in(largest), quantile=quantile)
        .with_columns(
            pl.col("k").max().over("product", "method").alias("K"),
            cell=_digits(_RATIO) + pl.when("distinct").then(pl.lit("*")).otherwise(pl.lit("")),
            # A level may be called anything, such as "product".
            level=pl.col("level") + " ",
        )
        .pivot("level", index=["product", "method", "K"], values="cell")
        .sort("product", "method")
    )
    title = f"Check loss at quantile {quantile:g} over that of {against} (* can be told apart from it)"
    if products.height > PRODUCTS_SHOWN:
        title += f"\nThese are the {PRODUCTS_SHOWN} largest of {products.height:,} products"
    show_table(table, title)


def _digits(number: pl.Expr) -> pl.Expr:
    return number.map_elements("{:.3f}".format, pl.String)
