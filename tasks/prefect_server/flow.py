"""What all of casp's flows share: they report a bad end, and they let no password into Prefect's records."""

import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from pydantic_core import to_jsonable_python

from tasks.prefect_server.notify import HOOKS
from tasks.sources.passwords import refuse_password

P = ParamSpec("P")
R = TypeVar("R")

_URI = re.compile(r"\w://.+", re.DOTALL)
# For a deployment's schema, by which the server refuses a form before it stores the run, quoting the pattern.
_NO_PASSWORD = r"(?is)(?#Take the password out of the URI)^(?!.*://([^/:]*:.+@|.*(password|passwd|pwd|secret|token)=))"
NO_PASSWORDS = {"patternProperties": {"": {"pattern": _NO_PASSWORD, "items": {"pattern": _NO_PASSWORD}}}}


class _GuardedFlow(Flow[P, R]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect calls this before it creates the run."""
        stored: dict[str, Any] = to_jsonable_python(parameters, inf_nan_mode="strings", fallback=str)
        _refuse_passwords(stored)
        return stored


def casp_flow(name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Use in place of `prefect.flow`."""
    return lambda function: _GuardedFlow(function, name=name, **HOOKS)


def _refuse_passwords(value: object) -> None:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_passwords(item)
    elif isinstance(value, str) and (uri := _URI.search(value)):
        refuse_password(uri[0])
