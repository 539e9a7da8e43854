"""The options that `casp forecast` and `casp backtest` share, and how both commands start."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from flows.cli.session import prefect_session
from tasks.workspace import Workspace


def option(flag: str, metavar: str, text: str, **settings: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False, **settings)


def _iso_date(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date written as YYYY-MM-DD.") from None


AsOf = Annotated[
    date | None, option("--as-of", "DATE", "Use only the weeks dated on or before this YYYY-MM-DD.", parser=_iso_date)
]
Out = Annotated[str | None, option("--out", "FILE", "Write the forecasts to a .csv, .parquet or .xlsx file.")]
Orders = Annotated[str | None, option("--orders", "FILE", "Write the order-up-to levels and orders to such a file.")]
Eta = Annotated[str | None, option("--eta", "FILE", "Your own forecast, past and coming weeks, for CASP to build on.")]
Weights = Annotated[str | None, option("--weights", "FILE", "Your own aggregates to forecast: unit, store, weight.")]

_METHODS = "casp, casp-step1, naive-factor, poet, bcv, factmle, unshrunk, james-stein, last-week or seasonal-naive"
_PARTS = "drivers, seasons, shrinkage, covariance or calibration"
# The keys are those of [forecast] in casp.toml.
MODEL_OPTIONS: dict[str, tuple[Any, Any]] = {
    "quantiles": (list[float], option("--quantile", "P", "A quantile to forecast; repeat for more. [the objective's]")),
    "horizon": (int, option("--horizon", "WEEKS", "Forecast each week up to this many ahead, 1 to 13. [1]")),
    "lead_time": (int, option("--lead-time", "WEEKS", "The weeks of demand that an order must cover, 1 to 13. [1]")),
    "service_level": (float, option("--service-level", "P", "Order for this chance of meeting demand. [0.95]")),
    "shortage_cost": (float, option("--shortage-cost", "COST", "Or order by costs: that of a unit too few...")),
    "holding_cost": (float, option("--holding-cost", "COST", "...and that of a unit too many.")),
    "linex": (float, option("--linex", "A", "Or order under linex loss; below 0, shortage costs more.")),
    "methods": (list[str], option("--method", "NAME", f"One of {_METHODS}; repeat for more.")),
    "country": (str, option("--country", "CODE", "Allow for this country's holidays, such as US or DE.")),
    "absent_rows": (str, option("--absent-rows", "RULE", "What a missing sales row is: auto, zero or unknown. [auto]")),
    "window": (int, option("--window", "WEEKS", "Weeks of side information for the covariance. [104]")),
    "lag": (int, option("--lag", "WEEKS", "Weeks between the side information and the latest week. [0]")),
    "k": (int, option("--k", "K", "Fix the number of spikes.")),
    "tau": (float, option("--tau", "TAU", "Fix the prior's scale.")),
    "beta": (float, option("--beta", "BETA", "Fix the prior's power.")),
    "prior": (str, option("--prior", "RULE", "Choose tau and beta by past-weeks or marginal-likelihood. [past-weeks]")),
    "without": (list[str], option("--without", "PART", f"Leave out {_PARTS}; repeat for more.")),
}


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one flag for each model option; it receives them together as `options`."""

    @wraps(command)
    def gather(**values: Any) -> None:
        options = {name: values.pop(name) for name in MODEL_OPTIONS}
        command(options={name: value for name, value in options.items() if value not in (None, [])}, **values)

    parameters = [value for name, value in inspect.signature(command).parameters.items() if name != "options"]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag])
        for name, (kind, flag) in MODEL_OPTIONS.items()
    ]
    gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gather


@contextmanager
def run_session(**request: Any) -> Iterator[str]:
    """Refuse a mistaken request before a server starts; otherwise yield the workspace, ready for a flow."""
    from tasks.executors.processes import spare_worker

    with spare_worker():
        from tasks.runs.request import check_request

        check_request(".", **request)
        with prefect_session(Workspace(Path.cwd())):
            yield str(Path.cwd())
