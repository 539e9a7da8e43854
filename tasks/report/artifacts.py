"""What a run leaves in the Prefect UI. Names go into table artifacts, which show text as text, or are escaped."""

import re
import string

import polars as pl
import polars.selectors as cs
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from tasks.report.formats import counted, day, precise, readable
from tasks.report.run import LazyTables, Outline, RunInfo
from tasks.report.scores import ALL_PRODUCTS, first_cell, loss_by_week, scored_weeks

MAX_ROWS = 1_000
SPIKES_SHOWN = 5
EIGENVALUES_PAST_K = 10


def publish_table_artifact(key: str, frame: pl.DataFrame, description: str) -> None:
    """Show a frame's first rows in the Prefect UI. The description is plain text."""
    if frame.height > MAX_ROWS:
        description += f" These are the first {MAX_ROWS:,} of {frame.height:,} rows."
    rows = precise(frame.head(MAX_ROWS)).with_columns(cs.temporal().dt.to_string(), cs.decimal().cast(pl.Float64))
    create_table_artifact(rows.to_dicts(), key=key, description=as_markdown_text(description))


def publish_forecast_artifacts(run: RunInfo, tables: LazyTables, quality: pl.DataFrame) -> None:
    """The data-quality summary, the orders by chain, each product's K and spikes, and plots of the largest product."""
    outline = Outline.of(run, tables["orders"])
    orders = outline.of_method(tables["orders"])
    by_chain = (
        orders.filter(level=outline.level)
        .sort("product", "unit")
        .select("product", "unit", "week", readable(pl.col("order_up_to", "mean")), "service_level", "status")
        .rename({"mean": "expected"})
    )
    spikes = pl.element().round_sig_figs(3).cast(pl.String)
    models = (
        tables["models"]
        .sort("product", "method")
        .with_columns(
            pl.col("spikes").list.head(SPIKES_SHOWN).list.eval(spikes).list.join(", ").alias("largest_spikes")
        )
        .select("product", "method", "k", "largest_spikes", "noise", "tau", "beta", "status", "message")
    )
    publish_table_artifact("data-quality", quality, f"The data behind run {run.run_id}.")
    publish_table_artifact("chain-orders", by_chain.collect(), f"Order-up-to levels by {outline.level}.")
    publish_table_artifact("k-and-spikes", models.collect(), "Each product's number of spikes, K, and the largest.")
    _publish_plots("forecast-plots", run, _forecast_plots(tables, outline))


def publish_backtest_artifacts(run: RunInfo, tables: LazyTables) -> None:
    """The loss-ratio table, with all products together first, and a plot of loss by week."""
    from tasks.report import plots

    ratios = tables["loss_ratios"].collect()
    weeks = scored_weeks(tables)
    span = f" in {counted(len(weeks), 'week')}, from {day(weeks[0])} to {day(weeks[-1])}" if weeks else ""
    description = f"Run {run.run_id}: each method's loss over the reference's{span}, with a 95% interval."
    first = ["product", "level", "method", "k", "ratio", "low", "high"]
    table = ratios.select(*first, pl.exclude(first)).with_columns(pl.col("product").fill_null("All products"))
    publish_table_artifact("loss-ratios", table, description)
    if ratios.height:
        cell = first_cell(ratios, Outline.of(run, ratios.lazy()))
        losses = loss_by_week(tables["metrics"].filter(**cell)).filter(ALL_PRODUCTS).collect()
        title = "Loss by week: {level} level, horizon {horizon}, quantile {quantile:g}".format(**cell)
        _publish_plots("backtest-plots", run, {title: plots.loss_by_week(losses)})


def publish_inventory_artifacts(run: RunInfo, tables: LazyTables) -> None:
    """Each policy's totals, and a plot of service against stock."""
    from tasks.report import plots

    savings = tables["savings"].collect()
    description = f"Run {run.run_id}: each policy over all stores and products, with 95% intervals."
    publish_table_artifact("inventory-policies", savings, description)
    curves = savings.drop_nulls(["setting", "fill_rate"]).sort("policy", "setting")
    if curves.height:
        _publish_plots("inventory-plots", run, {"Service against stock": plots.service_against_stock(curves)})


def _forecast_plots(tables: LazyTables, outline: Outline) -> dict[str, str]:
    from tasks.report import plots

    totals = outline.of_method(tables["orders"]).filter(level="total")
    product = totals.select(pl.col("product").sort_by("mean", "product").last()).collect().item()
    if product is None:
        return {}
    history, fan, models = pl.collect_all(
        [
            tables["history"].filter(product=product, level="total").drop_nans().drop_nulls().sort("week"),
            outline.of_method(tables["fans"]).filter(product=product, level="total").sort("week"),
            outline.of_method(tables["models"]).filter(pl.col("eigenvalues").list.len() > 0, product=product),
        ]
    )
    images = {}
    if history.height and fan.height:
        images[f"{product}, all stores: sales and forecast"] = plots.sales_and_forecast(history, fan)
    for k, eigenvalues, thresholds in models.select(pl.col("k").fill_null(0), "eigenvalues", "thresholds").iter_rows():
        shown = k + EIGENVALUES_PAST_K
        images[f"{product}: eigenvalues"] = plots.spectrum(eigenvalues[:shown], thresholds[:shown], k)
    return images


def _publish_plots(key: str, run: RunInfo, images: dict[str, str]) -> None:
    if images:
        markdown = "\n\n".join(f"### {as_markdown_text(title)}\n\n{image}" for title, image in images.items())
        create_markdown_artifact(
            markdown, key=key, description=f"The report of run {run.run_id}, in the reports folder, has more."
        )


def as_markdown_text(text: str) -> str:
    """Escape text so that markdown shows it as typed, on one line."""
    escaped = re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", " ".join(text.split()))
    # Addresses become links even when escaped, unless something invisible breaks them up.
    return re.sub(r"(?i)(www|\\@|\\:)(?=\S)", r"\1<!---->", escaped)
