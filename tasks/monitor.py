"""Score the forecasts that were published earlier against the sales that have since arrived."""

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from casp.scoring import drift, score_adjustments
from tasks.report import publish_table_artifact
from tasks.runs.work import Work
from tasks.terminal.console import complain, say, show_table

NAMED = 5


@task(name="score published forecasts", cache_policy=NO_CACHE)
def score_published(work: Work) -> pl.DataFrame:
    """Recent coverage and bias by method, product (null for all), level, horizon and quantile, with `drifting` flags.

    It has no rows until sales have arrived for a week that was forecast.
    """
    published = work.earlier("published_with_actuals")
    return pl.DataFrame() if published is None else drift(published)


@task(name="score planners' adjustments", cache_policy=NO_CACHE)
def judge_adjustments(work: Work) -> None:
    """Say whether the adjustments of recent weeks brought the forecast closer to the sales."""
    adjusted = work.earlier("adjustments_with_actuals")
    if adjusted is None or (scores := score_adjustments(adjusted)).is_empty():
        return
    whole = scores.row(0, named=True)
    summary = (
        f"Planners' adjustments {'helped' if whole['helped'] else 'did not help'}: over {whole['rows']:,} "
        f"store-weeks the forecast missed by {whole['error']:,.0f} units with them, and by "
        f"{whole['unadjusted_error']:,.0f} without."
    )
    each = scores.slice(1)
    publish_table_artifact("adjustment-scores", each, summary)
    errors = pl.col("unadjusted_error").alias("missed without"), pl.col("error").alias("missed with")
    show_table(each.head(NAMED).select("who", "why", pl.col("rows").alias("store-weeks"), *errors), summary)


@task(name="flag drift", cache_policy=NO_CACHE)
def flag_drift(scores: pl.DataFrame) -> str | None:
    """Show the scores of earlier forecasts in the UI, and warn of those that drift.

    Returns the warning if all products together drift. Among many products, a few stray in any week.
    """
    if scores.is_empty():
        say("No earlier forecast has sales to be scored against yet.")
        return None
    scores = scores.sort(~pl.col("drifting"), pl.col("product").is_not_null(), maintain_order=True)
    is_general = scores.filter("drifting")["product"].has_nulls()
    first = ["product", "level", "drifting", "coverage", "quantile", "bias"]
    scores = scores.select(*first, pl.exclude(first)).with_columns(pl.col("product").fill_null("all products"))
    publish_table_artifact(
        "published-forecast-scores", scores, "Earlier forecasts against the sales that have arrived."
    )
    drifting = scores.filter("drifting")
    if drifting.is_empty():
        say("Earlier forecasts show no drift in coverage or bias.")
        return None
    lines = [
        f"  {row['product']}, {row['level']} level, horizon {row['horizon']}: the {row['quantile']:g} quantile "
        f"covered {row['coverage']:.0%}, bias {'unknown' if row['bias'] is None else format(row['bias'], '+.0%')}"
        for row in drifting.head(NAMED).iter_rows(named=True)
    ]
    summary = "\n".join([f"Earlier forecasts are drifting in {drifting.height} of {scores.height} scores:", *lines])
    complain(f"Warning: {summary}")
    return summary if is_general else None
