"""Loss ratios for the terminal: the slides' table, short enough to read."""

import polars as pl

from casp import scoring
from tasks.terminal.console import say, show_table

PRODUCTS_SHOWN = 12
# Stores first and the total last, as sales add up.
LEVEL_ORDER = pl.col("level").replace_strict({"store": 0, "total": 2}, default=1)
_RATIO = pl.col("ratio")
_DIRECTION = pl.when(_RATIO < 1).then(pl.lit("better")).otherwise(pl.lit("worse"))
_MARGIN = pl.when((_RATIO - 1).abs() < 0.01).then(pl.lit(", by under 1%")).otherwise(pl.lit(""))
VERDICT = pl.when("distinct").then(_DIRECTION + _MARGIN).otherwise(pl.lit("cannot tell"))


def show_ratios(ratios: pl.DataFrame, against: str) -> None:
    """`ratios` is a `scoring.loss_ratios` or `scoring.compare` table; the first and last horizons are shown."""
    horizon = pl.col("horizon")
    shown = ratios.filter((horizon == horizon.min()) | (horizon == horizon.max())).sort(
        LEVEL_ORDER, "level", "horizon", "quantile", "method"
    )
    _show_by_product(shown.filter(pl.col("product").is_not_null(), horizon == horizon.min()), against)
    overall = shown.filter(pl.col("product").is_null())
    table = overall.select(
        "level",
        *(["horizon"] if overall["horizon"].n_unique() > 1 else []),
        pl.col("quantile").round(6).cast(pl.String),
        "method",
        K="k",
        ratio=_digits(_RATIO),
        interval=pl.format("{} to {}", _digits(pl.col("low")), _digits(pl.col("high"))),
        verdict=VERDICT,
    )
    show_table(table.rename({"interval": "95% interval"}), f"All products: check loss over that of {against}")
    say("\n".join([*scoring.verdicts(ratios), ""]))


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
