"""What prefect.yaml names: the flows, under a package name that is ours alone.

Prefect imports an entrypoint with the current folder first on the path, where a user's own `flows/` or `tasks.py`
would be taken for ours. The library never imports this module.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

_MODULES = {
    "backtest_flow": "flows.backtest",
    "forecast_flow": "flows.forecast",
    "inventory_backtest_flow": "flows.inventory",
    "load_flow": "flows.load",
    "monthly_backtest_flow": "flows.monthly",
    "weekly_flow": "flows.weekly",
}


def workspace() -> dict[str, str]:
    """The build step that finds the deployments' workspace."""
    return {"folder": str(Path(os.environ.get("CASP_WORKSPACE", "")).expanduser().resolve())}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    search_path, here = sys.path[:], Path.cwd().resolve()
    installed = Path(__file__).resolve().parents[1]
    sys.path[:] = [entry for entry in search_path if here == installed or Path(entry).resolve() != here]
    try:
        return getattr(import_module(_MODULES[name]), name)
    finally:
        sys.path[:] = search_path
