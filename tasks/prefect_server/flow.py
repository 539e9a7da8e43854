"""What all of casp's flows share: they report a bad end in plain words, and let no password into the records."""

import inspect
import logging
import re
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.logging import get_logger
from pydantic import Field
from pydantic_core import to_jsonable_python

from tasks.prefect_server.notify import notify
from tasks.sources.passwords import PASSWORD, refuse_password
from tasks.terminal.failures import explain

P = ParamSpec("P")
R = TypeVar("R")

_PASSWORD_KEY = re.compile("(?i)(password|passwd|pwd) *$")
_OPTIONS_DEPTH = 3  # as in {"overrides": [{"product": ...}]}
# Lines that the timeline already shows, and that would bury ours.
_ROUTINE = ("Finished in state ", "Running hook ", "Hook 'notify' finished")


class _GuardedFlow(Flow[P, R]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect calls this before it creates the run of a flow that is called directly."""
        stored: dict[str, Any] = to_jsonable_python(parameters, inf_nan_mode="strings", fallback=str)
        _refuse_passwords(stored)
        return stored


def casp_flow(name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Use in place of `prefect.flow`."""
    hooks: dict[str, Any] = {ending: [notify] for ending in ("on_failure", "on_crashed", "on_completion")}
    return lambda function: _GuardedFlow(_with_guarded_fields(function), name=name, **hooks)


def _with_guarded_fields(function: Callable[P, R]) -> Callable[P, R]:
    """Prefect makes a deployment's schema from the signature."""
    signature = inspect.signature(function)
    fields = [
        field.replace(annotation=Annotated[field.annotation, Field(json_schema_extra=_no_password(field.name))])
        for field in signature.parameters.values()
    ]
    function.__signature__ = signature.replace(parameters=fields)  # type: ignore[attr-defined]
    return function


def _no_password(field: str) -> dict[str, Any]:
    """By this a server refuses a form before it stores the run. Its answer quotes the rule, comment first."""
    comment = "Take the password out, and put it in CASP_DATABASE_PASSWORD or a Secret block"
    return {"not": {"$comment": comment, **_holds_password(_OPTIONS_DEPTH if field == "options" else 1)}}


def _holds_password(depth: int) -> dict[str, Any]:
    """The JSON schema of text with a password, or of lists and tables that have such text within this depth."""
    text = {"type": "string", "pattern": PASSWORD.pattern}
    if not depth:
        return text
    inner = _holds_password(depth - 1)
    is_clean = {"additionalProperties": {"not": inner}, "propertyNames": {"not": {"pattern": _PASSWORD_KEY.pattern}}}
    return {"anyOf": [text, {"type": "array", "contains": inner}, {"type": "object", "not": is_clean}]}


def _refuse_passwords(value: object) -> None:
    if isinstance(value, dict):
        _refuse_passwords([*value.values(), *(f"{key}=" for key in value if _PASSWORD_KEY.search(key))])
    elif isinstance(value, list):
        for item in value:
            _refuse_passwords(item)
    elif isinstance(value, str):
        refuse_password(value)


def _in_plain_words(record: logging.LogRecord) -> bool:
    """A failure that the user can put right is logged once, as its message. Only a bug keeps its traceback."""
    error = record.exc_info[1] if record.exc_info else None
    if error and (message := explain(error)):
        record.msg, record.args, record.exc_info = message, None, None
        is_new = not getattr(error, "is_logged", False)
        vars(error)["is_logged"] = True
        return is_new
    return not str(record.msg).startswith(_ROUTINE)


for _runs in ("flow_runs", "task_runs"):
    get_logger(_runs).addFilter(_in_plain_words)
