"""The flags that the commands for runs share, and how those commands start."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from casp.inputs.files import RunKind
from flows.cli.session import prefect_session
from flows.fields import Field, fields_of, with_parameters

_FLAGS = {
    "columns": "--column",
    "quantiles": "--quantile",
    "methods": "--method",
    "known_drivers": "--known-drivers/--unknown-drivers",
}
_METAVARS = {bool: "", int: "N", float: "NUMBER"}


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
Weeks = Annotated[int, option("--weeks", "N", "How many of the latest weeks to replay and score. [26]")]


def with_flags(kind: RunKind) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each file and option of its kind of run; it receives them as `**fields`."""
    flags = {name: _flag(name, field) for name, field in fields_of(kind).items()}
    return lambda command: with_parameters(command, flags)


def _flag(name: str, field: Field) -> Any:
    word = name.replace("_", "-")
    flag = _FLAGS.get(name, f"--{word}/--no-{word}" if field.kind is bool else f"--{word}")
    text = field.help + (f" One of {', '.join(field.choices)}." if field.choices else "")
    text += " Repeat it for more." if field.is_list else ""
    if field.default is not None and not field.is_list and field.kind is not bool:
        text += f" [{field.default}]"
    metavar = field.metavar or _METAVARS.get(field.kind, "NAME")
    return Annotated[field.annotation(str if field.choices else field.kind), option(flag, metavar, text)]


@contextmanager
def run_session(kind: RunKind, fields: dict[str, Any], **request: Any) -> Iterator[str]:
    """Refuse a mistaken request before a server starts. Otherwise begin its work, and yield the workspace."""
    from tasks.prefect_server.client import quieten_prefect
    from tasks.prefect_server.internals import has_settings
    from tasks.runs.head_start import head_start
    from tasks.runs.request import check_request

    checked = check_request(".", kind, fields, **request)
    quieten_prefect()
    session, work = prefect_session(checked.workspace), head_start(checked)
    # A server of our own is slowest to start, so it goes first. But reading the user's settings imports Prefect.
    first, second = (work, session) if has_settings() else (session, work)
    with first, second:
        yield str(Path.cwd())
