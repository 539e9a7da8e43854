"""What one load is asked to read."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from casp.errors import InputError
from casp.options import describe_mistakes
from tasks.sources.layout import Stated, pairs

Overlap = Literal["add", "replace", "keep"]
LookAlikes = Literal["same", "different"]


class LoadRequest(BaseModel):
    model_config = ConfigDict(frozen=True)

    sales: list[str] = []
    stores: str | None = None
    products: str | None = None
    join: list[str] = []
    database: str | None = None
    query: str | None = None
    overlap: Overlap | None = None
    look_alikes: LookAlikes | None = None
    stated: Stated = Stated()

    @property
    def is_pull(self) -> bool:
        """With nothing named, the drop folder and the sources in casp.toml are read."""
        return not (self.sales or self.stores or self.products or self.join or self.database or self.query)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """From the load flow's parameters, in which a mapping is a list of `name=value`."""
        given = {name: value for name, value in values.items() if value is not None}
        own = {name: given.pop(name) for name in cls.model_fields if name in given}
        named = {
            "columns": pairs(given.get("columns", ()), "--column", "week=WEEK_END_DATE"),
            "roll_up": dict(pairs(given.get("roll_up", ()), "--roll-up", "footfall=sum")),
            "driver_kinds": dict(pairs(given.get("driver_kinds", ()), "--driver-kind", "promotion=words")),
            "constants": dict(pairs(given.get("constants", ()), "--constant", "store=Main")),
        }
        try:
            return cls(**own, stated=Stated.model_validate(given | named))
        except ValidationError as error:
            raise InputError(describe_mistakes(error)) from None
