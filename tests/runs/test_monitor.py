import polars as pl
import pytest

from flows.forecast import forecast_flow
from tasks.monitor import score_published
from tasks.runs.request import check_request
from tasks.runs.work import open_work
from tests.runs.support import SALES, WEEKS, load, stored


@pytest.fixture
def means(shop):
    """Publish a forecast, and return next week's sales as they would be if every store sold its mean."""
    run_id = forecast_flow(str(shop.root)).run_id
    forecasts = stored(shop, run_id, "forecasts").filter(level="store")
    return forecasts.select("week", "product", store="unit", units="mean").join(
        SALES.unique(["store", "product"]).select("store", "product", "price", "display"), ["store", "product"]
    )


def score(shop):
    with open_work(check_request(str(shop.root), "forecast", {}, by_weekly_job=True)) as work:
        work.do_all()
        return score_published.fn(work)


def overall(shop):
    scores = score(shop).filter(pl.col("product").is_null())
    return {row["level"]: row for row in scores.iter_rows(named=True)}


def test_chains_are_judged_on_the_stores_that_were_forecast_and_reported(shop, means):
    assert score(shop).is_empty()
    opened = means.filter(store="S0002").with_columns(store=pl.lit("new"), units=5000.0)
    load(shop, pl.concat([means.filter(pl.col("store") != "S0001"), opened]))

    scores = overall(shop)
    assert set(scores) == {"store", "chain", "total"}
    assert scores["store"]["rows"] == means.height - 3
    assert [(score["coverage"], score["drifting"]) for score in scores.values()] == [(1, False)] * 3
    assert [score["bias"] for score in scores.values()] == pytest.approx([0, 0, 0], abs=1e-6)


def test_a_jump_in_sales_is_flagged_and_absent_rows_are_read_as_the_model_reads_them(shop, means):
    forecast_flow(str(shop.root), as_of=WEEKS[-2])  # Never published, so never scored.
    arrived = means.with_columns(pl.col("units") * 4).slice(1)
    load(shop, arrived)

    shop.settings_file.write_text('[forecast]\nabsent_rows = "zero"')
    scores = overall(shop)
    assert scores["store"]["rows"] == means.height
    assert scores["total"]["bias"] == pytest.approx(means["units"].sum() / arrived["units"].sum() - 1)
    assert scores["store"]["drifting"]

    shop.settings_file.write_text('[forecast]\nabsent_rows = "unknown"')
    assert overall(shop)["total"]["bias"] == pytest.approx(1 / 4 - 1)
