"""What to forecast and how: every modelling option, with its default."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from casp.errors import InputError

MAX_HORIZON = 13
DEFAULT_SERVICE_LEVEL = 0.95

Method = Literal[
    "casp",
    "casp-step1",
    "naive-factor",
    "poet",
    "bcv",
    "factmle",
    "unshrunk",
    "james-stein",
    "last-week",
    "seasonal-naive",
]
Part = Literal["drivers", "seasons", "shrinkage", "covariance", "calibration"]
Probability = Annotated[float, Field(gt=0, lt=1)]
Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weeks = Annotated[int, Field(ge=1, le=MAX_HORIZON)]


class Objective(BaseModel):
    """What an order aims at: a service level, a pair of costs, or a linex asymmetry."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    service_level: Probability | None = None
    shortage_cost: Cost | None = None
    holding_cost: Cost | None = None
    linex: Annotated[float, Field(allow_inf_nan=False)] | None = None

    @model_validator(mode="after")
    def _states_one_aim(self) -> Self:
        if (self.shortage_cost is None) != (self.holding_cost is None):
            raise ValueError("give both shortage_cost and holding_cost")
        if sum(aim is not None for aim in (self.service_level, self.shortage_cost, self.linex)) > 1:
            raise ValueError("give only one of a service level, shortage and holding costs, or a linex asymmetry")
        return self

    @property
    def is_stated(self) -> bool:
        return any(aim is not None for aim in (self.service_level, self.shortage_cost, self.linex))

    @property
    def probability(self) -> float:
        """The quantile that minimises this check loss."""
        if self.shortage_cost and self.holding_cost:
            return self.shortage_cost / (self.shortage_cost + self.holding_cost)
        return self.service_level or DEFAULT_SERVICE_LEVEL


class Override(Objective):
    """Another objective for one product, one chain and its stores, or one product in one chain."""

    product: str | None = None
    chain: str | None = None

    @model_validator(mode="after")
    def _names_a_target(self) -> Self:
        if self.product is None and self.chain is None:
            raise ValueError("an override needs a product, a chain or both")
        if not self.is_stated:
            raise ValueError("an override needs a service_level, a pair of costs or a linex asymmetry")
        return self


class Options(Objective):
    """The `[forecast]` table of casp.toml, and the keyword arguments of `casp.forecast` and `casp.backtest`."""

    quantiles: tuple[Probability, ...] = ()
    overrides: tuple[Override, ...] = ()
    horizon: Weeks = 1
    lead_time: Weeks = 1
    methods: tuple[Method, ...] = Field(("casp",), min_length=1)
    country: str | None = None
    absent_rows: Literal["auto", "zero", "unknown"] = "auto"
    window: int = Field(104, ge=8, le=520)
    lag: int = Field(0, ge=0, le=520)
    k: int | None = Field(None, ge=0)
    tau: float | None = Field(None, ge=0)
    beta: float | None = Field(None, ge=0, le=4)
    prior: Literal["past-weeks", "marginal-likelihood"] = "past-weeks"
    without: tuple[Part, ...] = ()
    known_drivers: bool = True

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Build options from a user's values, reporting every mistake in one `InputError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(describe_mistakes(error)) from None


def describe_mistakes(error: ValidationError) -> str:
    """One line for each setting that pydantic refused."""
    lines = []
    for mistake in error.errors():
        name = ".".join(part for part in mistake["loc"] if isinstance(part, str))
        reason = "no such setting" if mistake["type"] == "extra_forbidden" else mistake["msg"]
        reason = reason.removeprefix("Value error, ")
        lines.append(f"{name} = {mistake['input']!r}: {reason}" if name else reason)
    return "\n".join(lines)
