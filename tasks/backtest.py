"""The steps that only a backtest has: scoring it, its report and its summary."""

from itertools import groupby

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from casp import scoring
from tasks.prepare import Piece
from tasks.publish import run_info
from tasks.report import publish_backtest_artifacts, write_backtest_report
from tasks.runs.request import Request
from tasks.runs.results import Results
from tasks.terminal.console import progress, show_table
from tasks.terminal.ratio_table import LEVEL_ORDER, show_ratios
from tasks.warehouse.runs import Run

OWN = "own"
SCORES = ("weekly_losses", "loss_ratios", "metrics", "order_metrics")
# Beside method, level, horizon and quantile. Each is stored for every product and for all products together.
GROUPINGS: tuple[list[str], ...] = ([], ["unit"], ["week"])
_ORDER_SCORES = (pl.col("check_loss").alias("check loss"), "coverage", pl.col("fill_rate").alias("fill rate"))


@task(name="score the backtest", cache_policy=NO_CACHE)
def score_backtest(request: Request, pieces: list[Piece], results: Results, own: pl.DataFrame | None) -> None:
    """Add the user's own forecasts, then the loss ratios with their intervals, and every metric."""
    if own is not None:
        results.save_frames(OWN, scoring.own_tables(results.tables(), own, OWN).by_name())
    batches = [[piece.name for piece in group] for _, group in groupby(pieces, lambda piece: piece.batch)]
    pooled = {"metrics": pl.DataFrame(), "order_metrics": pl.DataFrame()}
    with progress(len(batches), "Scoring batches") as advance:
        for names in batches:
            tables = results.tables(names)
            if own is not None:
                tables = _with_own(tables, results.tables([OWN]))
            scores = _score(tables, request.options.linex)
            results.save_frames(f"scores of {names[0]}", scores)
            for name, so_far in pooled.items():
                pooled[name] = scoring.pool_products(pl.concat([scores[name], so_far], how="diagonal"))
            advance()
    results.save_frames("scores of all products", {name: _like(results.scan(name), pooled[name]) for name in pooled})
    results.save_whole("loss_ratios", scoring.ratios_from_weeks(results.scan("weekly_losses").collect()).lazy())


def _like(table: pl.LazyFrame, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([table.clear().collect(), rows], how="diagonal")


def _with_own(tables: dict[str, pl.LazyFrame], own: dict[str, pl.LazyFrame]) -> dict[str, pl.LazyFrame]:
    products = tables["models"].select("product").unique()
    return tables | {
        name: pl.concat([tables[name], own[name].join(products, "product", "semi")]) for name in ("forecasts", "scores")
    }


def _score(tables: dict[str, pl.LazyFrame], linex: float | None) -> dict[str, pl.DataFrame]:
    metrics = [scoring.summarise(tables, ["product", "level", "horizon", *by], linex=linex) for by in GROUPINGS]
    return {
        "weekly_losses": scoring.weekly_losses(tables),
        "metrics": pl.concat(metrics, how="diagonal"),
        "order_metrics": scoring.score_orders(tables, ["product", "level"], linex=linex),
    }


@task(name="write report and artifacts", cache_policy=NO_CACHE)
def report_backtest(request: Request, run: Run, results: Results) -> None:
    """Write the HTML report, and leave the loss ratios and plots in the UI."""
    tables = results.tables() | {name: results.scan(name) for name in SCORES}
    write_backtest_report(run.report(request.workspace), run_info(run), tables)
    publish_backtest_artifacts(run_info(run), tables)


def show_backtest(request: Request, results: Results) -> None:
    """The first method's accuracy, the orders' if they cover several weeks, and then how the methods compare."""
    options = request.options
    method = options.methods[0]
    overall = results.scan("metrics").filter(pl.all_horizontal(pl.col("product", "unit", "week").is_null()))
    for horizon in sorted({1, options.horizon}):
        accuracy = overall.filter(method=method, horizon=horizon).sort(LEVEL_ORDER, "level", "quantile")
        quantile = pl.col("quantile").round(6).cast(pl.String)
        table = accuracy.select("level", quantile, *_ORDER_SCORES, "bias", WAPE="wape")
        show_table(table.collect(), f"Accuracy of {method}, {horizon} week{'s' * (horizon > 1)} ahead")
    if options.lead_time > 1:
        orders = results.scan("order_metrics").filter(pl.col("product").is_null()).sort(LEVEL_ORDER, "level", "method")
        table = orders.select("level", "method", pl.col("service_level").alias("service level"), *_ORDER_SCORES)
        show_table(table.collect(), f"Order-up-to levels against the demand of {options.lead_time} weeks")
    rivals = results.scan("loss_ratios").filter(pl.col("method") != pl.col("reference")).collect()
    if rivals.height:
        show_ratios(rivals, rivals["reference"][0])
