"""The files and options of a run, which commands take as flags and flows as fields of their forms."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from casp.inputs.files import RunKind, files_of
from casp.options import Options
from tasks.runs.kinds import OUTPUTS, SHORT_NAMES

Result = TypeVar("Result")

# Tables of their own in casp.toml, which no flag or field could hold.
NESTED = ("overrides", "driver_kinds")
_ONLY_IN = {"known_drivers": ("backtest", "inventory"), "service_levels": ("inventory",), "gate": ("forecast",)}


@dataclass(frozen=True)
class Field:
    kind: Any  # of one value: a number, text, a flag or a `Literal`
    help: str
    is_list: bool = False
    metavar: str | None = None
    default: Any = None

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def annotation(self, kind: Any) -> Any:
        return (list[kind] if self.is_list else kind) | None


def fields_of(kind: RunKind) -> dict[str, Field]:
    files = {SHORT_NAMES.get(name, name): file.help for name, file in files_of(kind).items()}
    files |= {name: output.help for name, output in OUTPUTS[kind].items()}
    columns = Field(str, "Your name for a column of these files, as in on_hand=Stock.", True, "OURS=YOURS")
    return (
        {name: Field(str, text, metavar="FILE") for name, text in files.items()}
        | {"columns": columns}
        | {
            name: Field(
                _one_value(option.annotation),
                option.description or "",
                is_list=get_origin(option.annotation) is tuple,
                default=option.default,
            )
            for name, option in Options.model_fields.items()
            if name not in NESTED and kind in _ONLY_IN.get(name, kind)
        }
    )


def with_form(kind: RunKind) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Give a flow these fields. Its docstring must end with its `Args`, from which Prefect takes their descriptions."""
    fields = fields_of(kind)

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        flow = with_parameters(function, {name: field.annotation(field.kind) for name, field in fields.items()})
        described = (f"    {name}: {field.help}" for name, field in fields.items())
        flow.__doc__ = "\n".join([inspect.getdoc(function) or "", *described])
        return flow

    return decorate


def with_parameters(function: Callable[..., Result], annotations: Mapping[str, Any]) -> Callable[..., Result]:
    """`function`, showing these optional keywords in place of its `**fields`, and before its own keyword-only ones."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        return function(*arguments, **keywords)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [value for value in inspect.signature(function).parameters.values() if value.kind != value.VAR_KEYWORD]
    added = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in annotations.items()]
    parameters = sorted([*added, *own], key=lambda parameter: parameter.kind)
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _one_value(annotation: Any) -> Any:
    """Without its limits, which `Options` checks in better words than a form would."""
    is_wrapped = get_origin(annotation) in (tuple, Annotated, Union, UnionType)
    return _one_value(get_args(annotation)[0]) if is_wrapped else annotation
