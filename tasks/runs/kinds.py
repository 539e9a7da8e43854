"""The files that each kind of run can be asked to write. Light to import."""

from dataclasses import dataclass

from casp.inputs.files import RunKind
from tasks.workspace.outputs import ORDER_FILE

# Commands and flows name an input file as `casp.inputs.files` does, but for these.
SHORT_NAMES = {"own_forecasts": "own"}


@dataclass(frozen=True)
class Output:
    table: str
    help: str


_TABLES = {
    "out": Output("forecasts", "Write the forecasts to a .csv, .parquet or .xlsx file."),
    "orders": Output("orders", "Write the order-up-to levels and orders of every unit to such a file."),
}
OUTPUTS: dict[RunKind, dict[str, Output]] = {
    "forecast": _TABLES | {ORDER_FILE: Output(ORDER_FILE, "Write the orders to send to an ERP to such a file.")},
    "backtest": _TABLES,
    "inventory": {"out": Output("inventory", "Write each pair's results to a .csv, .parquet or .xlsx file.")},
}
