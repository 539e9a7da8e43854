"""The report of one inventory backtest."""

from pathlib import Path

import polars as pl

from tasks.report.catalogue import catalogue
from tasks.report.formats import counted, percent, precise, readable
from tasks.report.page import Page
from tasks.report.run import LazyTables, RunInfo

IS_RIVAL = pl.col("aim") == "weeks of cover"
_COMPARED = ["mean_stock", "lost_sales", "stock_value", "lost_value"]


def write_inventory_report(path: Path, run: RunInfo, tables: LazyTables) -> None:
    """Write one HTML file that needs nothing else. Beside the backtest's own tables, `tables` has its savings."""
    page = Page("inventory.html")
    policies = policy_rows(tables)
    extent = tables["inventory"].select(pl.n_unique("product", "store"), pl.max("weeks")).collect()
    ours, rivals = policies.filter(~IS_RIVAL), policies.filter(IS_RIVAL)
    page.add_data("data", ours=ours, rivals=rivals)
    products = catalogue(pl.Series(dtype=pl.String), None)
    page.write(path, run, tables, products, ours=ours, rivals=rivals, extent=extent.row(0, named=True))


def policy_rows(tables: LazyTables) -> pl.DataFrame:
    """The savings of each policy that had any demand to meet, with a `label` and its gaps to the others."""
    rows = tables["savings"].drop_nulls("fill_rate").sort("aim", "setting").collect()
    labels = [_label(aim, setting) for aim, setting in rows.select("aim", "setting").iter_rows()]
    as_set = pl.col("aim") == "as set"
    quantities = pl.col("^(mean_stock|lost_sales|waste)(_low|_high)?$")
    return precise(
        rows.with_columns(
            *((pl.col(name) - pl.col(name).filter(as_set).first()).alias(f"more_{name}") for name in _COMPARED),
            label=pl.Series(labels, dtype=pl.String),
            cost_saved=pl.col("cost").filter(IS_RIVAL).min() - pl.col("cost"),
            cost_share=1 - pl.col("cost_ratio"),
            cost_share_low=1 - pl.col("cost_ratio_high"),
            cost_share_high=1 - pl.col("cost_ratio_low"),
            rival_stock=pl.col("mean_stock") / (1 - pl.col("stock_saved")),
        ).with_columns(readable(quantities))
    )


def _label(aim: str, setting: float) -> str:
    if aim == "as set":
        return "As set"
    return percent(setting) if aim == "service level" else counted(setting, "week")
