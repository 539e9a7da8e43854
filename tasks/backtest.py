"""The steps that only a backtest has: scoring it, its report and its summary."""

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from casp import scoring
from casp.options import Options
from tasks.report import publish_backtest_artifacts, write_backtest_report
from tasks.report.formats import percent
from tasks.runs.reporting import run_info
from tasks.runs.work import Work
from tasks.terminal.console import progress, show_table
from tasks.terminal.ratio_table import LEVEL_ORDER, show_gains, show_ratios
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import Run

OWN = "own"
# Beside method, level, horizon and quantile. Each is stored for every product and for all products together.
GROUPINGS: tuple[list[str], ...] = ([], ["unit"], ["week"])
_ORDER_SCORES = (pl.col("check_loss").alias("check loss"), "coverage", pl.col("fill_rate").alias("fill rate"))


@task(name="score the backtest", cache_policy=NO_CACHE)
def score_backtest(work: Work) -> None:
    """Add the user's own forecasts, then the gains and loss ratios with their intervals, and every metric."""
    results, own = work.results(), work.inputs().get("own_forecasts")
    if own is not None:
        results.save_frames(OWN, scoring.own_tables(results.tables(), own, OWN).by_name())
    pooled = {"metrics": pl.DataFrame(), "order_metrics": pl.DataFrame()}
    with progress(len(work.pieces()), "Scoring batches") as advance:
        for piece in work.pieces():
            tables = results.tables([piece.name])
            if own is not None:
                tables = _with_own(tables, results.tables([OWN]))
            scores = _score(tables, work.options())
            results.save_frames(f"scores of {piece.name}", scores)
            for name, so_far in pooled.items():
                pooled[name] = scoring.pool_products(pl.concat([scores[name], so_far], how="diagonal"))
            advance()
    results.save_frames("scores of all products", {name: _like(results.scan(name), pooled[name]) for name in pooled})
    for name, weekly in (("gains", "weekly_gains"), ("loss_ratios", "weekly_losses")):
        results.save_whole(name, scoring.ratios_from_weeks(results.scan(weekly).collect()).lazy())
    results.save_whole("category_metrics", scoring.score_categories(results.tables()).lazy())


def _like(table: pl.LazyFrame, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([table.clear().collect(), rows], how="diagonal")


def _with_own(tables: dict[str, pl.LazyFrame], own: dict[str, pl.LazyFrame]) -> dict[str, pl.LazyFrame]:
    products = tables["models"].select("product").unique()
    return tables | {
        name: pl.concat([tables[name], own[name].join(products, "product", "semi")]) for name in ("forecasts", "scores")
    }


def _score(tables: dict[str, pl.LazyFrame], options: Options) -> dict[str, pl.DataFrame]:
    linex = options.linex
    metrics = [scoring.summarise(tables, ["product", "level", "horizon", *by], linex=linex) for by in GROUPINGS]
    return {
        "weekly_gains": scoring.weekly_gains(tables, options.methods[0]),
        "weekly_losses": scoring.weekly_losses(tables),
        "metrics": pl.concat(metrics, how="diagonal"),
        "order_metrics": scoring.score_orders(tables, ["product", "level"], linex=linex),
    }


@task(name="write report and artifacts", cache_policy=NO_CACHE)
def report_backtest(work: Work, run: Run) -> None:
    """Write the HTML report, and leave the loss ratios and plots in the UI."""
    results = work.results()
    tables = results.tables() | {name: results.scan(name) for name in (*TABLES["backtest"], "weekly_losses")}
    write_backtest_report(run.report(work.request.workspace), run_info(run), tables, work.snapshot().products)
    publish_backtest_artifacts(run_info(run), tables)


def show_backtest(work: Work) -> None:
    """What the first method gains over the alternatives, its accuracy, the orders', and then the slides' table."""
    options, results = work.options(), work.results()
    if (gains := results.scan("gains").collect()).height:
        show_gains(gains)
    method = options.methods[0]
    overall = results.scan("metrics").filter(pl.all_horizontal(pl.col("product", "unit", "week").is_null()))
    quantile = pl.col("quantile").round(6).cast(pl.String)
    for horizon in sorted({1, options.horizon}):
        accuracy = overall.filter(method=method, horizon=horizon).sort(LEVEL_ORDER, "level", "quantile")
        shown = accuracy.select("level", quantile, *_ORDER_SCORES, "bias", WAPE="wape").collect()
        show_table(shown, f"Accuracy of {method}, {horizon} week{'s' * (horizon > 1)} ahead")
    categories = results.scan("category_metrics").filter(pl.col("category").is_null(), method=method, horizon=1)
    if (table := categories.sort("grouping", LEVEL_ORDER, "level", "quantile").collect()).height:
        shown = table.select("grouping", "level", quantile, *_ORDER_SCORES, "bias", WAPE="wape")
        show_table(shown, f"Accuracy of {method} for products added up, 1 week ahead")
    if options.lead_time > 1:
        orders = results.scan("order_metrics").filter(pl.col("product").is_null(), method=method)
        aim = pl.col("service_level").map_elements(percent, pl.String).alias("service level")
        shown = orders.sort(LEVEL_ORDER, "level").select("level", aim, *_ORDER_SCORES).collect()
        show_table(shown, f"Order-up-to levels of {method} against the demand of {options.lead_time} weeks")
    is_new = ~pl.col("method").is_in(gains["reference"].unique().implode())
    if (rivals := results.scan("loss_ratios").filter(pl.col("method") != pl.col("reference"), is_new).collect()).height:
        show_ratios(rivals, rivals["reference"][0])
