"""What an inventory backtest comes to: each policy's totals with intervals, and what CASP saves on a moving average."""

from typing import Any

import numpy as np
import polars as pl

from casp.model.arrays import Array

POLICY = ["policy", "aim", "setting"]
RESAMPLES = 1000
MOST_GROUPS, FEWEST_GROUPS = 500, 8
_SUMS = ("cost", "lost_sales", "demand", "mean_stock", "waste", "weeks", "weeks_short", "stock_value", "lost_value")
_WITH_INTERVALS = ("cost", "lost_sales", "fill_rate", "mean_stock", "waste", "stock_saved", "cost_ratio")
SCHEMA: dict[str, Any] = {"policy": pl.String, "aim": pl.String} | dict.fromkeys(
    [
        "setting",
        *(name + end for name in _WITH_INTERVALS for end in ("", "_low", "_high")),
        *("cycle_service", "stock_value", "lost_value", "stock_value_saved"),
    ],
    pl.Float64,
)


def summarise(inventory: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    """One row for each policy and setting of the table `inventory`.

    `stock_saved` is the share of stock less than the moving average needs for the same fill rate, and `cost_ratio` is
    to the moving average at its cheapest cover. The 95% intervals resample products, or stores if products are few.
    Money is summed over the products whose cost or price is known.
    """
    policies, sums = _by_group(inventory.lazy())
    if policies.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    groups = sums.shape[1]
    draws = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    totals = dict(zip(_SUMS, np.vstack([np.ones(groups), draws]) @ sums, strict=True))  # (1 + resamples, policies)
    is_rival = (policies["aim"] == "weeks of cover").to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        fill = totals["fill_rate"] = 1 - totals["lost_sales"] / totals["demand"]
        totals["cycle_service"] = 1 - totals["weeks_short"] / totals["weeks"]
        totals["stock_saved"] = 1 - totals["mean_stock"] / _rivals(totals["mean_stock"], fill, is_rival)
        totals["stock_value_saved"] = _rivals(totals["stock_value"], fill, is_rival) - totals["stock_value"]
        cheapest = totals["cost"][:, is_rival].min(axis=1, keepdims=True)
        totals["cost_ratio"] = np.where(is_rival, np.nan, totals["cost"] / cheapest)
    columns = {name: pl.Series(values[0]) for name, values in totals.items()}
    for name in _WITH_INTERVALS:
        low, high = _interval(totals[name][1:]) if groups >= FEWEST_GROUPS else np.full((2, len(policies)), np.nan)
        columns |= {f"{name}_low": pl.Series(low), f"{name}_high": pl.Series(high)}
    summary = policies.with_columns(**columns)
    return summary.with_columns(
        pl.when("has_costs").then(pl.col("stock_value", "stock_value_saved")), pl.when("has_prices").then("lost_value")
    ).select(
        pl.when(pl.col(name).is_finite()).then(name) if kind == pl.Float64 else name for name, kind in SCHEMA.items()
    )


def _by_group(rows: pl.LazyFrame) -> tuple[pl.DataFrame, Array]:
    """The policies in order, and their (sums, groups, policies)."""
    products, stores = rows.select(pl.n_unique("product", "store")).collect().row(0)
    by = "product" if products >= min(stores, 2 * FEWEST_GROUPS) else "store"
    groups = rows.select(by).unique().sort(by).with_columns(group=pl.int_range(pl.len()) % MOST_GROUPS)
    money = {
        "stock_value": pl.col("mean_stock") * pl.col("unit_cost"),
        "lost_value": pl.col("lost_sales") * pl.col("price"),
    }
    known = {"has_costs": pl.col("unit_cost").is_not_null().any(), "has_prices": pl.col("price").is_not_null().any()}
    grouped = rows.join(groups, on=by).with_columns(**money).group_by("group", *POLICY)
    sums = grouped.agg(pl.col(*_SUMS).cast(pl.Float64).sum(), **known).collect()
    policies = sums.group_by(POLICY).agg(pl.col(*known).any()).sort("aim", "policy", "setting")
    sums = sums.join(policies.select(POLICY).with_row_index("column"), on=POLICY, nulls_equal=True)
    grid = np.zeros((len(_SUMS), sums["group"].n_unique(), len(policies)))
    grid[:, sums["group"].to_numpy(), sums["column"].to_numpy()] = sums.select(_SUMS).to_numpy().T
    return policies, grid


def _rivals(amount: Array, fill: Array, is_rival: np.ndarray) -> Array:
    """What the moving average has at each fill rate, read between its covers; NaN beyond them, and on its own rows."""
    # Stock is nearly linear in the log of the share of demand that is lost.
    score = -np.log(np.maximum(1 - fill, 1e-9))
    rows = (
        np.interp(
            at, np.maximum.accumulate(at[is_rival]) + 1e-9 * np.arange(is_rival.sum()), of[is_rival], np.nan, np.nan
        )
        for at, of in zip(score, amount, strict=True)
    )
    return np.where(is_rival, np.nan, np.array(list(rows)))


def _interval(draws: Array) -> Array:
    """(2, policies); NaN where the figure is undefined in over a tenth of the draws."""
    is_defined = np.isfinite(draws).mean(axis=0) > 0.9
    ends = np.full((2, draws.shape[1]), np.nan)
    ends[:, is_defined] = np.nanquantile(
        np.where(np.isfinite(draws), draws, np.nan)[:, is_defined], [0.025, 0.975], axis=0
    )
    return ends


def headline(summary: pl.DataFrame) -> list[str]:
    """A few sentences on the orders as they are set."""
    if (as_set := summary.filter(aim="as set")).is_empty() or as_set["fill_rate"][0] is None:
        return ["No week with sales could be replayed."]
    row = as_set.row(0, named=True)

    def figure(name: str, form: str, sign: int = 1) -> str:
        ends = sorted(sign * end for end in (row[f"{name}_low"], row[f"{name}_high"]) if end is not None)
        return f"{sign * row[name]:{form}}" + (f" ({ends[0]:{form}} to {ends[1]:{form}})" if ends else "")

    met, stock = figure("fill_rate", ".1%"), row["mean_stock"]
    lines = [f"CASP's orders met {met} of demand, with a mean stock of {stock:,.0f} units."]
    if row["stock_saved"] is not None:
        sign, money = 1 if row["stock_saved"] >= 0 else -1, row["stock_value_saved"]
        lines.append(
            f"That is {figure('stock_saved', '.0%', sign)} {'less' if sign > 0 else 'more'} stock than a moving "
            "average needs to meet as much"
            + ("." if money is None else f": {abs(money):,.0f} {'less' if money >= 0 else 'more'} at cost.")
        )
    if row["cost_ratio"] is not None:
        cover = summary.filter(aim="weeks of cover").sort("cost")["setting"][0]
        lines.append(
            f"The orders cost {figure('cost_ratio', '.2f')} of the moving average's at its cheapest, which was with "
            f"{cover:g} weeks of cover beyond the lead time."
        )
    return lines
