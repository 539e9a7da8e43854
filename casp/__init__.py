"""Store and chain demand forecasts by coordinate-wise adaptive shrinkage under a spiked covariance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casp import covariance, densities, scoring
    from casp.errors import InputError
    from casp.frames import backtest, forecast, inventory_backtest
    from casp.model.tuning import Tuning
    from casp.options import Options
    from casp.paper.prediction import Prediction, predict
    from casp.paper.spikes import Spikes, fit_spikes
    from casp.tables import Tables

__all__ = [
    "InputError",
    "Options",
    "Prediction",
    "Spikes",
    "Tables",
    "Tuning",
    "backtest",
    "covariance",
    "densities",
    "fit_spikes",
    "forecast",
    "inventory_backtest",
    "predict",
    "scoring",
]

# Imported on first use, so that `casp --help` does not wait for scipy and polars.
_MODULES = {
    "InputError": "errors",
    "Options": "options",
    "Prediction": "paper.prediction",
    "Spikes": "paper.spikes",
    "Tables": "tables",
    "Tuning": "model.tuning",
    "backtest": "frames",
    "fit_spikes": "paper.spikes",
    "forecast": "frames",
    "inventory_backtest": "frames",
    "predict": "paper.prediction",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"casp.{_MODULES[name]}"), name)
    if name in __all__:
        return import_module(f"casp.{name}")
    raise AttributeError(f"module 'casp' has no attribute {name!r}")
