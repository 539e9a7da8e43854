import base64
import json
import re
from datetime import date
from xml.etree import ElementTree

import polars as pl
import pytest
from prefect import flow, get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.runtime import flow_run

import casp
from tasks.prefect_server.address import ServerHome
from tasks.prefect_server.launch import own_server
from tasks.report import (
    publish_backtest_artifacts,
    publish_forecast_artifacts,
    publish_inventory_artifacts,
    publish_table_artifact,
)
from tasks.simulation.retailer import Retailer
from tests.report.support import AWKWARD, RETAILER, RUN, awkwardly_named, edited, lazy, replayed, scored

NAME = " ".join([*AWKWARD, "**www.example.com** me@example.com http://example.com"])
QUALITY = pl.DataFrame({"last_week": [date(2025, 12, 27)], "share": [float("nan")]})


def published(publish):
    """The artifacts that a flow leaves, by key."""

    @flow
    def publishing():
        publish()
        return flow_run.id

    of_run = ArtifactFilter(flow_run_id={"any_": [publishing()]})
    with get_client(sync_client=True) as client:
        return {artifact.key: artifact for artifact in client.read_artifacts(artifact_filter=of_run)}


def plots(artifact):
    return [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r"base64,(.*?)\)", artifact.data)]


@pytest.fixture(scope="module")
def forecast():
    tables = awkwardly_named(casp.forecast(RETAILER.sales().filter(product="Coffee"), RETAILER.store_table()))
    return edited(tables, lambda table: table.with_columns(product=pl.lit(NAME)))


@pytest.fixture(scope="module")
def artifacts(prefect_server, forecast):
    return published(lambda: publish_forecast_artifacts(RUN, lazy(forecast), QUALITY))


def test_a_forecast_leaves_quality_orders_spikes_and_plots(artifacts, forecast):
    assert json.loads(artifacts["data-quality"].data) == [{"last_week": "2025-12-27", "share": None}]
    orders = {row["unit"]: row["order_up_to"] for row in json.loads(artifacts["chain-orders"].data)}
    assert orders == pytest.approx(dict(forecast.orders.filter(level="chain")["unit", "order_up_to"].rows()), abs=0.5)
    [model] = json.loads(artifacts["k-and-spikes"].data)
    assert (model["product"], model["k"]) == (NAME, forecast.models["k"].item())
    assert len(plots(artifacts["forecast-plots"])) == 2


@pytest.mark.parametrize("scale", [0.0, 1e-9, 1.0, 1e9])
def test_plots_are_drawn_at_any_scale(prefect_server, scale):
    sales = Retailer(stores=1, chains=1, products=1, weeks=20).sales().with_columns(pl.col("units") * scale)
    backtest = casp.backtest(sales, weeks=4 if scale else 1, methods=["casp", "last-week"])

    def publish():
        publish_forecast_artifacts(RUN, lazy(casp.forecast(sales)), QUALITY)
        publish_backtest_artifacts(RUN, scored(backtest))

    artifacts = published(publish)
    ratios = json.loads(artifacts["loss-ratios"].data)
    assert {(row["product"], row["method"]) for row in ratios[:2]} == {
        ("All products", m) for m in ("casp", "last-week")
    }
    assert "to 27 Dec 2025" in artifacts["loss-ratios"].description
    assert "last-week" in plots(artifacts["backtest-plots"])[0].itertext()
    assert "Sales" in plots(artifacts["forecast-plots"])[0].itertext()


def test_an_inventory_backtest_leaves_its_policies_and_their_curves(prefect_server):
    artifacts = published(lambda: publish_inventory_artifacts(RUN, replayed()))
    assert [row["mean_stock"] for row in json.loads(artifacts["inventory-policies"].data)][:2] == [300, 200]
    assert {"casp", "moving-average"} <= set(plots(artifacts["inventory-plots"])[0].itertext())


def test_a_long_table_says_that_it_was_cut(prefect_server):
    [artifact] = published(lambda: publish_table_artifact("long", pl.DataFrame({"n": range(1500)}), "Rows.")).values()
    assert len(json.loads(artifact.data)) == 1000
    assert "first 1,000 of 1,500" in artifact.description.replace("\\", "")


@pytest.fixture
def ui(prefect_server, server_workspace):
    """A server started for one run has no UI, so another shows its history, as a later `casp serve` would."""
    with own_server(ServerHome(server_workspace), one_run=False) as server:
        yield server.address


def test_the_prefect_ui_shows_the_plots_and_keeps_names_as_text(artifacts, ui, browser):
    page = browser.new_page()
    page.set_default_timeout(180_000)
    page.goto(ui.ui_url)
    page.fill("input[type=password]", ui.login)
    page.keyboard.press("Enter")
    page.wait_for_url("**/dashboard*")
    address = page.url.partition("/dashboard")[0] + "/artifacts/artifact/"

    page.goto(address + str(artifacts["forecast-plots"].id))
    markdown = page.get_by_test_id("markdown-display")
    assert markdown.locator("h3").last.inner_text() == f"{NAME}: eigenvalues"
    assert markdown.locator("h3 *").count() == 0
    assert markdown.locator("img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0

    page.goto(address + str(artifacts["chain-orders"].id))
    for name in AWKWARD[2:]:
        page.get_by_test_id("table-display").get_by_text(name, exact=True).wait_for()
