import json
from datetime import timedelta

import polars as pl
import pytest
from pandera.errors import SchemaError
from prefect import get_client

import casp
from flows.forecast import forecast_flow
from schemas.outputs import check_table
from tasks.compare import compare_runs
from tasks.warehouse import connect
from tasks.warehouse.runs import TABLES, list_runs
from tests.runs.support import RETAILER, SALES, STORES, WEEKS, assert_same, load, stored


def published(shop, table):
    return pl.read_parquet(shop.published / f"{table}.parquet", glob=False)


def test_batches_in_worker_processes_store_and_publish_what_the_library_gives(shop, a_batch_per_product, capsys):
    plan, stock = RETAILER.plan(), RETAILER.stock()
    plan.write_csv(shop.root / "plan.csv")
    stock.write_csv(shop.root / "stock.csv")
    shop.settings_file.write_text('[forecast]\nservice_level = 0.9\n[inputs]\nplan = "plan.csv"')
    options = {"quantiles": [0.5, 0.95], "horizon": 2}

    outcome = forecast_flow(str(shop.root), stock="stock.csv", out="f.parquet", orders="o.parquet", **options)

    expected = casp.forecast(SALES, STORES, plan=plan, stock=stock, service_level=0.9, **options).by_name()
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

    expected = casp.forecast(SALES.filter(pl.col("week") <= WEEKS[-3]), STORES)
    assert_same(stored(shop, older.run_id, "forecasts"), expected.forecasts)
    assert set(published(shop, "forecasts")["run_id"]) == {latest.run_id}
    assert "newer than this one" in capsys.readouterr().out

    compare_runs(shop, older.run_id, latest.run_id)
    total = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("total")).split()
    before = expected.orders.filter(level="total")["order_up_to"].sum()
    assert float(total[2].replace(",", "")) == pytest.approx(before, abs=0.5)


def test_a_failing_product_degrades_the_run_and_the_rest_go_on(shop, monkeypatch, capsys):
    from casp.model import product

    real, calls = product.Baseline, iter(range(99))

    def fail_once(*arguments, **keywords):
        if next(calls) == 0:
            raise FloatingPointError("no convergence")
        return real(*arguments, **keywords)

    monkeypatch.setattr(product, "Baseline", fail_once)
    state = forecast_flow(str(shop.root), return_state=True)

    assert (state.is_completed(), state.name) == (True, "Degraded")
    assert state.result().degraded == ["Coffee"]
    statuses = dict(published(shop, "orders").select("product", "status").unique().iter_rows())
    assert statuses == {"Coffee": "fallback", "Ice cream": "ok", "Orange juice": "ok"}
    assert "1 of 3 products got a fallback forecast" in capsys.readouterr().err
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(state.state_details.flow_run_id).state_name == "Degraded"


def test_a_truncated_feed_is_forecast_with_a_warning_and_keep_runs_prunes(shop, capsys):
    shop.settings_file.write_text("keep_runs = 1")
    first = forecast_flow(str(shop.root))
    load(shop, SALES.filter(week=WEEKS[-1], store="S0001").with_columns(pl.col("week") + timedelta(weeks=1)))
    second = forecast_flow(str(shop.root))

    assert "Warning: The feed looks truncated" in capsys.readouterr().err
    with connect(shop) as connection:
        assert [run.run_id for run in list_runs(connection)] == [second.run_id]
    assert all(stored(shop, first.run_id, table).is_empty() for table in TABLES["forecast"])


@pytest.mark.parametrize(
    "fault",
    [
        pl.lit(-1.0).alias("forecast"),
        pl.lit(float("nan")).alias("forecast"),
        pl.lit(None, pl.Float64).alias("mean"),
        pl.lit("S0001").alias("unit"),
        pl.col("origin").alias("week"),
    ],
)
def test_impossible_forecasts_never_reach_the_warehouse(fault):
    forecasts = casp.forecast(SALES.filter(product="Coffee"), STORES).forecasts
    check_table("forecasts", forecasts)
    with pytest.raises(SchemaError):
        check_table("forecasts", forecasts.with_columns(fault))
