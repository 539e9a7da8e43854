"""From a distribution to an order: whose objective applies, and how many cases reach it."""

import numpy as np
import polars as pl

from casp.model.arrays import Array, Index
from casp.model.uncertainty.distribution import Distribution
from casp.options import Options


def objectives(options: Options, product: str, chains: pl.Series, units: Index) -> tuple[Array, Array]:
    """Each unit's service level and linex asymmetry (NaN if it has none), by the one of `chains` it is or is in.

    An override for the product and the chain beats one for the product, which beats one for the chain.
    """
    probability = np.full(len(units), options.probability)
    linex = np.full(len(units), np.nan if options.linex is None else options.linex)
    for override in sorted(options.overrides, key=lambda o: (o.product is not None, o.chain is not None)):
        if override.product in (None, product):
            chosen = slice(None) if override.chain is None else chains.eq_missing(override.chain).to_numpy()[units]
            probability[chosen] = override.probability
            linex[chosen] = np.nan if override.linex is None else override.linex
    return probability, linex


def best_order(distribution: Distribution, probability: Array, linex: Array) -> tuple[Array, Array]:
    """The amount to have in stock, and the service level that it gives."""
    amount, level = distribution.quantile(probability), probability.copy()
    if (chosen := ~np.isnan(linex)).any():
        part = distribution.select(chosen)
        amount[chosen] = part.linex(linex[chosen])
        level[chosen] = part.probability_below(amount[chosen])
    return amount, level


def in_cases(orders: pl.DataFrame, stock: pl.DataFrame) -> pl.DataFrame:
    """Fill each store's position, and the fewest whole cases that bring it up to its level."""
    position = pl.col("on_hand").clip(0) + pl.col("on_order")
    held = stock.select("product", "case_size", level=pl.lit("store"), unit="store", position=position)
    cases = ((pl.col("order_up_to") - pl.col("position")) / pl.col("case_size") - 1e-9).ceil().clip(0).abs()
    joined = orders.drop("position").join(held, on=["product", "level", "unit"], how="left", maintain_order="left")
    return joined.with_columns(cases=cases, order_units=cases * pl.col("case_size")).select(orders.columns)
