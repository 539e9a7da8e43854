import json
import logging
import re
from datetime import timedelta

import polars as pl
import pytest
from pandera.errors import SchemaError
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, LogFilter

from casp.errors import InputError
from casp.model.forecasting import BlockModel
from flows.forecast import forecast_flow
from schemas.outputs import check_table
from tasks.runs import batching
from tasks.terminal.compare import compare_runs
from tasks.warehouse import connect
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import list_runs
from tests.ops.support import eventually
from tests.runs.support import (
    RETAILER,
    SALES,
    WEEKS,
    assert_same,
    library_forecast,
    load,
    stored,
)


def published(shop, table):
    return pl.read_parquet(shop.published / f"{table}.parquet", glob=False)


def test_batches_in_worker_processes_store_and_publish_what_the_library_gives(
    shop, a_batch_per_product, monkeypatch, capsys
):
    monkeypatch.setattr(batching, "THREADED_BATCHES", 1)
    plan, stock = RETAILER.plan(), RETAILER.stock()
    plan.write_csv(shop.root / "plan.csv")
    stock.write_csv(shop.root / "stock.csv")
    shop.settings_file.write_text('[forecast]\nservice_level = 0.9\n[inputs]\nplan = "plan.csv"')
    options = {"quantiles": [0.5, 0.95], "horizon": 2}

    outcome = forecast_flow(str(shop.root), stock="stock.csv", out="f.parquet", orders="o.parquet", **options)

    expected = library_forecast(SALES, plan=plan, stock=stock, service_level=0.9, **options).by_name()
    for table in ("forecasts", "orders", "models", "explanations", "fans", "history"):
        assert_same(stored(shop, outcome.run_id, table), expected[table])
        assert_same(published(shop, table).drop("run_id"), expected[table])
    assert_same(pl.read_parquet(shop.root / "f.parquet", glob=False), expected["forecasts"])
    assert_same(pl.read_parquet(shop.root / "o.parquet", glob=False), expected["orders"])
    settings = json.loads(published(shop, "runs")["settings"].item())
    assert (settings["service_level"], settings["horizon"], settings["drivers"]) == (0.9, 2, ["price", "display"])
    assert outcome.report.read_text().lstrip().lower().startswith("<!doctype html")
    assert not outcome.degraded
    assert not list((shop.state / "scratch").iterdir())
    printed = capsys.readouterr().out
    total = expected["orders"].filter(level="total", product="Coffee")["order_up_to"].item()
    assert f"{total:,.0f}" in printed or f"{total:.1f}" in printed
    assert outcome.run_id in printed


def test_as_of_uses_the_weeks_dated_up_to_it_and_leaves_a_newer_forecast_published(shop, capsys):
    latest = forecast_flow(str(shop.root))
    older = forecast_flow(str(shop.root), as_of=WEEKS[-3] + timedelta(days=6))

    expected = library_forecast(SALES.filter(pl.col("week") <= WEEKS[-3]))
    assert_same(stored(shop, older.run_id, "forecasts"), expected.forecasts)
    assert set(published(shop, "forecasts")["run_id"]) == {latest.run_id}
    assert "newer than this one" in capsys.readouterr().out

    compare_runs(shop, older.run_id, latest.run_id)
    total = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("total")).split()
    before = expected.orders.filter(level="total")["order_up_to"].sum()
    assert float(total[2].replace(",", "")) == pytest.approx(before, abs=0.5)


@pytest.fixture
def failing(monkeypatch, in_process):
    """Make the model fail on the products with these positions."""
    real = BlockModel.forecast

    def fail_on(*products):
        def forecast(self, *arguments, **keywords):
            if set(products) & set(self.block.products):
                raise NameError("no such variable")
            return real(self, *arguments, **keywords)

        monkeypatch.setattr(BlockModel, "forecast", forecast)

    return fail_on


def test_a_run_in_which_most_products_fail_publishes_nothing(shop, failing):
    failing(0, 1)
    with pytest.raises(InputError, match=r"(?s)2 of 3 products.*Traceback.*NameError"):
        forecast_flow(str(shop.root))
    assert not shop.published.exists()


def test_a_failing_product_degrades_the_run_and_the_rest_go_on(shop, failing, capsys):
    failing(0)
    state = forecast_flow(str(shop.root), return_state=True)

    assert (state.is_completed(), state.name) == (True, "Degraded")
    assert state.result().degraded == ["Coffee"]
    statuses = dict(published(shop, "orders").select("product", "status").unique().iter_rows())
    assert statuses == {"Coffee": "fallback", "Ice cream": "ok", "Orange juice": "ok"}
    assert "1 of 3 products got a fallback forecast" in capsys.readouterr().err
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(state.state_details.flow_run_id).state_name == "Degraded"
        of_run = {"id": {"any_": [state.state_details.flow_run_id]}}
        logs = LogFilter(flow_run_id=of_run["id"], level={"ge_": logging.ERROR})
        [logged] = eventually(lambda: client.read_logs(logs))
        assert re.search(r"(?s)casp failed for Coffee.*Traceback.*NameError", logged.message)
        steps = {"side information", "K and spikes", "CASP"}
        eventually(
            lambda: steps <= {run.name for run in client.read_task_runs(flow_run_filter=FlowRunFilter(**of_run))}
        )


def test_a_truncated_feed_is_forecast_with_a_warning_and_keep_runs_prunes(shop, capsys):
    shop.settings_file.write_text("keep_runs = 1")
    first = forecast_flow(str(shop.root))
    load(shop, SALES.filter(week=WEEKS[-1], store="S0001").with_columns(pl.col("week") + timedelta(weeks=1)))
    second = forecast_flow(str(shop.root))

    assert "Warning: The feed looks truncated" in capsys.readouterr().err
    with connect(shop) as connection:
        assert [run.run_id for run in list_runs(connection)] == [second.run_id]
    assert all(stored(shop, first.run_id, table).is_empty() for table in TABLES["forecast"])


@pytest.fixture(scope="module")
def forecasts():
    return library_forecast(SALES.filter(product="Coffee")).forecasts


@pytest.mark.parametrize(
    "fault",
    [
        pl.lit(-1.0).alias("forecast"),
        pl.lit(float("nan")).alias("forecast"),
        pl.lit(None, pl.Float64).alias("mean"),
        pl.lit("S0001").alias("unit"),
        pl.col("origin").alias("week"),
        pl.lit(float("inf")).alias("mean"),
        pl.lit(1.5).alias("quantile"),
        pl.lit("fine").alias("status"),
        pl.col("horizon").cast(pl.Float64),
        pl.lit(1).alias("stray"),
    ],
)
def test_impossible_forecasts_never_reach_the_warehouse(forecasts, fault):
    check_table("forecasts", forecasts)
    with pytest.raises(SchemaError):
        check_table("forecasts", forecasts.with_columns(fault))


def test_a_batch_gets_its_own_rows_of_each_input_and_those_about_every_product(shop, a_batch_per_product, in_process):
    coming = WEEKS[-1] + timedelta(weeks=1)
    rows = [(None, "S0001", None, True), ("Coffee", "S0002", 1.0, False)]
    plan = pl.DataFrame(rows, ["product", "store", "price", "closed"], orient="row").with_columns(week=coming)
    eta = pl.concat([SALES, SALES.filter(week=WEEKS[-1]).with_columns(week=coming)]).filter(product="Ice cream")
    eta = eta.select("week", "store", "product", forecast=pl.mean("units").over("store").round(1))
    weights = pl.DataFrame({"unit": "depot", "store": ["S0002", "S0003"], "weight": [1.0, 0.5]})
    inputs = {"plan": plan, "eta": eta, "weights": weights}
    for kind, frame in inputs.items():
        frame.write_csv(shop.root / f"{kind}.csv")
    shop.settings_file.write_text('[[forecast.overrides]]\nproduct = "Coffee"\nshortage_cost = 4\nholding_cost = 1')

    run_id = forecast_flow(str(shop.root), **{kind: f"{kind}.csv" for kind in inputs}).run_id

    orders = stored(shop, run_id, "orders")
    overrides = [{"product": "Coffee", "service_level": 0.8}]
    assert_same(orders, library_forecast(SALES, overrides=overrides, **inputs).orders)
    assert orders.filter(unit="S0001")["order_up_to"].sum() == 0
    assert orders.filter(unit="depot").height == 3


def test_old_stock_gives_no_quantities_and_degrades_a_published_run_but_no_trial(shop, capsys):
    RETAILER.stock().with_columns(date=WEEKS[-3]).write_csv(shop.root / "stock.csv")
    state = forecast_flow(str(shop.root), stock="stock.csv", return_state=True)

    assert state.name == "Degraded"
    assert "No order quantities" in state.message
    assert published(shop, "forecasts").height
    assert published(shop, "order_file").is_empty()
    assert forecast_flow(str(shop.root), stock="stock.csv", publish=False, return_state=True).name == "Completed"
    assert capsys.readouterr().err.count("Warning: No order quantities") == 2
