"""What all of casp's flows share: they report a bad end in plain words, and let no password into the records."""

import logging
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.logging import get_logger
from pydantic_core import to_jsonable_python

from tasks.prefect_server.notify import notify
from tasks.sources.passwords import refuse_password
from tasks.terminal.failures import explain

P = ParamSpec("P")
R = TypeVar("R")

_URI = re.compile(r"\w://.+", re.DOTALL)
# For a deployment's schema, by which the server refuses a form before it stores the run, quoting the pattern.
_NO_PASSWORD = r"(?is)(?#Take the password out of the URI)^(?!.*://([^/:]*:.+@|.*(password|passwd|pwd|secret|token)=))"
NO_PASSWORDS = {"patternProperties": {"": {"pattern": _NO_PASSWORD, "items": {"pattern": _NO_PASSWORD}}}}
# Lines that the timeline already shows, and that would bury ours.
_ROUTINE = ("Finished in state Completed()", "Running hook ", "Hook 'notify' finished")


class _GuardedFlow(Flow[P, R]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect calls this before it creates the run."""
        stored: dict[str, Any] = to_jsonable_python(parameters, inf_nan_mode="strings", fallback=str)
        _refuse_passwords(stored)
        return stored


def casp_flow(name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Use in place of `prefect.flow`."""
    hooks: dict[str, Any] = {ending: [notify] for ending in ("on_failure", "on_crashed", "on_completion")}
    return lambda function: _GuardedFlow(function, name=name, **hooks)


def _refuse_passwords(value: object) -> None:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_passwords(item)
    elif isinstance(value, str) and (uri := _URI.search(value)):
        refuse_password(uri[0])


def _in_plain_words(record: logging.LogRecord) -> bool:
    """A failure that the user can put right is logged as its message. Only a bug keeps its traceback."""
    if record.exc_info and record.exc_info[1] and (message := explain(record.exc_info[1])):
        record.msg, record.args, record.exc_info = message, None, None
    return not str(record.msg).startswith(_ROUTINE)


for _runs in ("flow_runs", "task_runs"):
    get_logger(_runs).addFilter(_in_plain_words)
