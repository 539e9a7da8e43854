"""What one load is asked to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import ValidationError

from casp.errors import InputError
from casp.options import describe_mistakes
from tasks.sources.layout import Stated, pairs
from tasks.sources.problems import SourceDownError as SourceDownError


@dataclass(frozen=True)
class LoadRequest:
    """With no sales, stores or database, the sources in casp.toml are pulled."""

    sales: Sequence[str] = ()
    stores: str | None = None
    database: str | None = None
    query: str | None = None
    join: Sequence[str] = ()
    stated: Stated = field(default_factory=Stated)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """From the load flow's parameters, in which a mapping is a list of `name=value`."""
        given = {name: value for name, value in values.items() if value is not None}
        sources = {name: given.pop(name) for name in ("sales", "stores", "database", "query", "join") if name in given}
        named = {
            "columns": pairs(given.get("columns", ()), "--column", "week=WEEK_END_DATE"),
            "roll_up": dict(pairs(given.get("roll_up", ()), "--roll-up", "footfall=sum")),
            "driver_kinds": dict(pairs(given.get("driver_kinds", ()), "--driver-kind", "promotion=words")),
            "constants": dict(pairs(given.get("constants", ()), "--constant", "store=Main")),
        }
        try:
            return cls(**sources, stated=Stated.model_validate(given | named))
        except ValidationError as error:
            raise InputError(describe_mistakes(error)) from None


Request = LoadRequest
