"""The report of one backtest."""

from pathlib import Path
from typing import Any

import polars as pl

from casp import scoring
from tasks.report import scores
from tasks.report.attention import fallbacks
from tasks.report.formats import precise, readable
from tasks.report.page import pack_json, start_packing_plotly, write_page
from tasks.report.run import LazyTables, Outline, RunInfo
from tasks.report.scores import CELL

MAX_RATIO_ROWS = 50_000
MAX_CHART_POINTS = 300_000


def write_backtest_report(path: Path, run: RunInfo, tables: LazyTables) -> None:
    """Write one HTML file that needs nothing else."""
    plotly = start_packing_plotly()
    outline = Outline.of(tables)
    weekly = scores.weekly_losses(tables)
    context = _results(tables, outline, weekly) if weekly.height else {"ratios": None, "packed": {}}
    write_page(path, "backtest.html", run, tables, plotly, outline=outline, fallbacks=fallbacks(tables), **context)


def _results(tables: LazyTables, outline: Outline, weekly: pl.DataFrame) -> dict[str, Any]:
    weeks = weekly["week"].unique().sort()
    ratios = scoring.ratios_from_weeks(weekly)
    cell = scores.first_cell(ratios, outline)
    points_per_row = len(weeks) + len(scores.PROBABILITIES) + scores.WORST_MISSES
    listed, charted = (_costliest(ratios, rows) for rows in (MAX_RATIO_ROWS, MAX_CHART_POINTS // points_per_row))
    frames = {
        "ratios": _ratio_rows(_kept(ratios, listed), scores.accuracy(tables, listed)),
        "weekly": precise(_kept(scores.loss_by_week(weekly), charted)),
        "calibration": _kept(scores.calibration(tables), charted),
        "misses": _kept(scores.worst_misses(tables, outline), charted),
    }
    facts = {"cell": cell, "method": outline.method, "levels": outline.levels, "charted": charted}
    all_products = pl.col("product").is_null()
    return {
        "ratios": frames["ratios"].filter(~all_products, **cell),
        "overall": frames["ratios"].filter(all_products, **cell),
        "misses": frames["misses"].filter(all_products, **cell),
        "cell": cell,
        "weeks": weeks,
        "verdicts": scoring.verdicts(ratios),
        "orders": _lead_time_orders(tables, outline),
        "product_count": weekly["product"].n_unique(),
        "listed": len(listed),
        "charted": len(charted),
        "packed": {"data": pack_json(frames | facts | {"probabilities": scores.PROBABILITIES})},
    }


def _costliest(ratios: pl.DataFrame, rows: int) -> list[str]:
    """The products with the largest losses that have no more than `rows` rows of ratios between them."""
    products = ratios.drop_nulls("product").group_by("product").agg(pl.len(), pl.max("loss"))
    return products.sort("loss", "product", descending=True).filter(pl.cum_sum("len") <= rows)["product"].to_list()


def _kept(frame: pl.DataFrame, products: list[str]) -> pl.DataFrame:
    return frame.filter(pl.col("product").is_null() | pl.col("product").is_in(products))


def _ratio_rows(ratios: pl.DataFrame, accuracy: pl.DataFrame) -> pl.DataFrame:
    """Each loss ratio with its verdict in words and the method's other scores."""
    keys = ["product", *CELL, "method"]
    verdict = (
        pl.when(pl.col("method") == pl.col("reference"))
        .then(pl.lit("The reference"))
        .when(pl.col("distinct"))
        .then(pl.when(pl.col("ratio") < 1).then(pl.lit("Better")).otherwise(pl.lit("Worse")))
        .otherwise(pl.lit("Cannot be told apart"))
    )
    return precise(
        ratios.join(accuracy, on=keys, how="left", nulls_equal=True)
        .sort("product", *CELL, "ratio", "method")
        .select(
            *keys,
            *("k", "reference", "ratio", "low", "high", "log_score"),
            pl.col("coverage", "fill_rate", "bias", "wape").round(3),
            readable(pl.col("loss", "crps")),
            verdict=verdict,
        )
    )


def _lead_time_orders(tables: LazyTables, outline: Outline) -> pl.DataFrame:
    """Scores of orders that cover several weeks; a one-week order is the forecast over again."""
    small = scores.small_levels(tables)
    orders = scoring.score_orders({"orders": small["orders"].filter(pl.col("lead_time") > 1)}, ["level"])
    return precise(orders.sort(pl.col("level").cast(pl.Enum(outline.levels)), "check_loss"))
