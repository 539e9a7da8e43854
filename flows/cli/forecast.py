"""`casp forecast`."""

from typing import Annotated, Any

import typer

from flows.cli.run_options import AsOf, Eta, Orders, Out, Weights, option, run_session, with_model_options

app = typer.Typer()


@app.command("forecast")
@with_model_options
def forecast(
    options: dict[str, Any],
    out: Out = None,
    orders: Orders = None,
    as_of: AsOf = None,
    plan: Annotated[
        str | None, option("--plan", "FILE", "Prices, promotions and closures of the coming weeks.")
    ] = None,
    stock: Annotated[str | None, option("--stock", "FILE", "Stock on hand and on order, and case sizes.")] = None,
    eta: Eta = None,
    weights: Weights = None,
) -> None:
    """Forecast the coming weeks, and what to order.

    Options given here override [forecast] and [inputs] in casp.toml. Defaults are in brackets.
    """
    inputs: dict[str, Any] = {"plan": plan, "stock": stock, "eta": eta, "weights": weights}
    outputs = {"forecasts": out, "orders": orders}
    with run_session(options=options, inputs=inputs, outputs=outputs, as_of=as_of) as workspace:
        from flows.forecast import forecast_flow

        forecast_flow(workspace, as_of=as_of, out=out, orders=orders, options=options, **inputs)
