"""The report of one backtest."""

from pathlib import Path
from typing import Any

import polars as pl

from tasks.report import scores
from tasks.report.catalogue import catalogue
from tasks.report.formats import precise
from tasks.report.page import Page
from tasks.report.run import LazyTables, Outline, RunInfo
from tasks.report.scores import ALL_PRODUCTS

MAX_RATIO_ROWS = 50_000
MAX_CHART_POINTS = 300_000


def write_backtest_report(path: Path, run: RunInfo, tables: LazyTables, products: pl.DataFrame | None = None) -> None:
    """Write one HTML file that needs nothing else.

    Beside the backtest's own tables, `tables` has its weekly_losses, loss_ratios, gains, metrics and order_metrics.
    `products` is the product master.
    """
    page = Page("backtest.html")
    ratios = tables["loss_ratios"].collect()
    context = _results(page, run, tables, ratios) if ratios.height else {"overall": None}
    page.write(path, run, tables, catalogue(ratios["product"].drop_nulls(), products), **context)


def _results(page: Page, run: RunInfo, tables: LazyTables, ratios: pl.DataFrame) -> dict[str, Any]:
    from casp.scoring import verdicts

    outline = Outline.of(run, ratios.lazy())
    cell = scores.first_cell(ratios, outline)
    weeks = scores.scored_weeks(tables)
    points_per_row = len(weeks) + len(scores.PROBABILITIES) + scores.WORST_MISSES
    listed, charted = (_costliest(ratios, rows) for rows in (MAX_RATIO_ROWS, MAX_CHART_POINTS // points_per_row))
    is_listed, is_charted = (ALL_PRODUCTS | pl.col("product").is_in(products) for products in (listed, charted))
    rows = scores.ratio_rows(ratios.filter(is_listed), tables["metrics"])
    misses = scores.worst_misses(tables, outline).filter(is_charted)
    gains = scores.gain_rows(tables.get("gains", ratios.lazy().clear()).filter(is_listed).collect(), outline)
    data: dict[str, Any] = {
        "gains": gains,
        "ratios": rows,
        "misses": misses,
        "weekly": precise(scores.loss_by_week(tables["metrics"]).filter(is_charted).collect()),
        "calibration": scores.calibration(tables["scores"]).filter(is_charted),
        "probabilities": scores.PROBABILITIES,
        "methods": outline.methods,
        "levels": outline.levels,
        "charted": charted,
        "cell": cell,
    }
    page.add_data("data", **data)
    # A one-week order is the forecast over again.
    orders = tables["order_metrics"].filter(ALL_PRODUCTS, pl.col("lead_time") > 1).collect()
    return {
        "outline": outline,
        "cell": cell,
        "weeks": weeks,
        "overall": rows.filter(ALL_PRODUCTS, **cell),
        "by_product": rows.filter(~ALL_PRODUCTS, **cell),
        "misses": misses.filter(ALL_PRODUCTS, **cell),
        "verdicts": verdicts(ratios),
        "orders": precise(orders.sort(pl.col("level").cast(pl.Enum(outline.levels)), "check_loss")),
        "product_count": ratios["product"].drop_nulls().n_unique(),
        "listed": len(listed),
        "charted": len(charted),
        "gains": gains.filter(ALL_PRODUCTS, horizon=cell["horizon"], quantile=cell["quantile"]),
        "gains_by_product": gains.filter(~ALL_PRODUCTS, **cell),
    }


def _costliest(ratios: pl.DataFrame, rows: int) -> list[str]:
    """The products with the largest losses that have no more than `rows` rows of ratios between them."""
    products = ratios.filter(~ALL_PRODUCTS).group_by("product").agg(pl.len(), pl.max("loss"))
    return products.sort("loss", "product", descending=True).filter(pl.cum_sum("len") <= rows)["product"].to_list()
