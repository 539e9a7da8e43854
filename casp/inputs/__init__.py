"""What users hand over: `files` declares each input, and `checked` holds them once they fit the sales."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name in ("Known", "check_weekday"):
        return getattr(import_module("casp.inputs.checked"), name)
    raise AttributeError(name)
