"""What one load is asked to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import ValidationError

from casp.errors import InputError
from casp.options import describe_mistakes
from tasks.sources.layout import Stated


class SourceDownError(InputError):
    """A source that may well answer in a moment, unlike bad data."""


@dataclass(frozen=True)
class Request:
    """With no sales, stores or database, the sources in casp.toml are pulled."""

    sales: Sequence[str] = ()
    stores: str | None = None
    database: str | None = None
    query: str | None = None
    stated: Stated = field(default_factory=Stated)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """From the load flow's parameters, in which `columns` and `roll_up` are lists of `name=value`."""
        given = {name: value for name, value in values.items() if value is not None}
        sources = {name: given.pop(name) for name in ("sales", "stores", "database", "query") if name in given}
        pairs = {
            "columns": _pairs(given.get("columns", ()), "--column", "week=WEEK_END_DATE"),
            "roll_up": dict(_pairs(given.get("roll_up", ()), "--roll-up", "footfall=sum")),
        }
        try:
            return cls(**sources, stated=Stated.model_validate(given | pairs))
        except ValidationError as error:
            raise InputError(describe_mistakes(error)) from None


def _pairs(texts: Sequence[str], option: str, example: str) -> list[tuple[str, str]]:
    pairs = [(name.strip(), value.strip()) for name, _, value in (text.partition("=") for text in texts)]
    for text, pair in zip(texts, pairs, strict=True):
        if not all(pair):
            raise InputError(f"{option} {text}: write it as in {option} {example}.")
    return pairs
