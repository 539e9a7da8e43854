"""The backtest: the forecast run at past dates, and scored."""

from datetime import date
from typing import Any, cast

from prefect import flow

from tasks.backtest import report_backtest, score_backtest, show_backtest
from tasks.model import run_pieces
from tasks.prefect_server.notify import HOOKS
from tasks.prepare import executor_for, plan_pieces, read_inputs, snapshot_sales, survey_sales
from tasks.publish import Outcome, finish, publish_parquet, store_results, write_outputs
from tasks.runs.checkpoints import checkpoint_folder
from tasks.runs.request import Method, check_request
from tasks.workspace.files import scratch


@flow(name="backtest", **HOOKS)
def backtest_flow(
    workspace: str = ".",
    weeks: int = 26,
    as_of: date | None = None,
    methods: list[Method] | None = None,
    quantiles: list[float] | None = None,
    horizon: int | None = None,
    known_drivers: bool | None = None,
    own: str | None = None,
    eta: str | None = None,
    weights: str | None = None,
    out: str | None = None,
    orders: str | None = None,
    options: dict[str, Any] | None = None,
) -> Outcome:
    """Forecast the latest weeks from the sales before each, and score it. What is left empty comes from casp.toml.

    Args:
        workspace: The folder with the warehouse. Other paths are relative to it.
        weeks: How many of the latest weeks to forecast and score.
        as_of: Use only the weeks dated on or before this day.
        methods: The rules to compare; casp, casp-step1, naive-factor and unshrunk by default.
        quantiles: The quantiles to forecast, such as 0.5 and 0.95.
        horizon: Forecast each week from up to this many weeks before it, 1 to 13.
        known_drivers: Whether the prices and promotions of the weeks forecast count as known.
        own: A file with your own system's past forecasts, to score beside ours.
        eta: A file with your own forecast of past weeks, for CASP to build on.
        weights: A file with your own aggregates: unit, store, weight.
        out: A .csv, .parquet or .xlsx file to write the forecasts to.
        orders: Such a file to write the orders to.
        options: Any other settings of [forecast] in casp.toml, such as {"lead_time": 4}.
    """
    named = {"methods": methods, "quantiles": quantiles, "horizon": horizon, "known_drivers": known_drivers}
    request = check_request(
        workspace,
        options=named | (options or {}),
        inputs={"own_forecasts": own, "eta": eta, "weights": weights},
        outputs={"forecasts": out, "orders": orders},
        as_of=as_of,
        backtest_weeks=weeks,
    )
    inputs = read_inputs(request)
    with scratch(request.workspace) as folder:
        snapshot = snapshot_sales(request, folder)
        with checkpoint_folder(request, snapshot.version) as checkpoints:
            with executor_for(request, snapshot) as executor:
                pieces = plan_pieces(executor, request, snapshot, survey_sales(snapshot), inputs)
                results = run_pieces(executor, pieces, checkpoints)
            score_backtest(request, pieces, results, inputs.get("own_forecasts"))
            run = store_results(request, snapshot, results)
            publish_parquet(request)
            report_backtest(request, run, results)
            write_outputs(request, results)
            show_backtest(request, results)
            return cast(Outcome, finish(request, run, results))
