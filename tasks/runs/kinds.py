"""What each kind of run is called, and which files it can be asked to write. Light to import."""

from dataclasses import dataclass

from casp.inputs.files import RunKind

ORDER_FILE = "order_file"
# Commands and flows name an input file as `casp.inputs.files` does, but for these.
SHORT_NAMES = {"own_forecasts": "own"}
TITLES: dict[RunKind, str] = {"forecast": "forecast", "backtest": "backtest", "inventory": "inventory backtest"}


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
