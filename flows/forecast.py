"""The forecast: from the warehouse's sales to published forecasts, orders and a report."""

from datetime import date
from typing import Any, cast

from prefect import flow

from tasks.forecast import report_forecast, show_forecast
from tasks.model import run_pieces
from tasks.prefect_server.notify import HOOKS
from tasks.prepare import executor_for, plan_pieces, read_inputs, snapshot_sales, survey_sales
from tasks.publish import Outcome, finish, publish_parquet, store_results, write_outputs
from tasks.runs.request import Method, check_request
from tasks.workspace.files import scratch


@flow(name="forecast", **HOOKS)
def forecast_flow(
    workspace: str = ".",
    as_of: date | None = None,
    quantiles: list[float] | None = None,
    horizon: int | None = None,
    service_level: float | None = None,
    lead_time: int | None = None,
    methods: list[Method] | None = None,
    plan: str | None = None,
    stock: str | None = None,
    eta: str | None = None,
    weights: str | None = None,
    out: str | None = None,
    orders: str | None = None,
    options: dict[str, Any] | None = None,
) -> Outcome:
    """Forecast the coming weeks and what to order. Whatever is left empty comes from casp.toml.

    Args:
        workspace: The folder with the warehouse. Other paths are relative to it.
        as_of: Use only the weeks dated on or before this day.
        quantiles: The quantiles to forecast, such as 0.5 and 0.95.
        horizon: Forecast each week up to this many ahead, 1 to 13.
        service_level: The chance of meeting demand that orders aim at.
        lead_time: The weeks of demand that an order must cover, 1 to 13.
        methods: The forecasting rules to run.
        plan: A file with the prices, promotions and closures of the coming weeks.
        stock: A file with stock on hand, stock on order and case sizes.
        eta: A file with your own forecast, past and coming weeks, for CASP to build on.
        weights: A file with your own aggregates: unit, store, weight.
        out: A .csv, .parquet or .xlsx file to write the forecasts to.
        orders: Such a file to write the orders to.
        options: Any other settings of [forecast] in casp.toml, such as {"country": "DE"}.
    """
    named = {"quantiles": quantiles, "horizon": horizon, "service_level": service_level, "lead_time": lead_time}
    request = check_request(
        workspace,
        options=named | {"methods": methods} | (options or {}),
        inputs={"plan": plan, "stock": stock, "eta": eta, "weights": weights},
        outputs={"forecasts": out, "orders": orders},
        as_of=as_of,
    )
    inputs = read_inputs(request)
    with scratch(request.workspace) as folder:
        snapshot = snapshot_sales(request, folder)
        with executor_for(request, snapshot) as executor:
            pieces = plan_pieces(executor, request, snapshot, survey_sales(snapshot), inputs)
            results = run_pieces(executor, pieces, folder)
        run = store_results(request, snapshot, results)
        publish_parquet(request)
        report_forecast(request, run, results, snapshot)
        write_outputs(request, results)
        show_forecast(request, results)
        return cast(Outcome, finish(request, run, results))
