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
    "moving-average",
    "last-week",
    "seasonal-naive",
]
DriverKind = Literal["price", "flag", "amount", "words"]
Part = Literal["drivers", "seasons", "shrinkage", "covariance", "calibration"]
Probability = Annotated[float, Field(gt=0, lt=1)]
Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weeks = Annotated[int, Field(ge=1, le=MAX_HORIZON)]


def _option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Objective(BaseModel):
    """What an order aims at: a service level, a fill rate, a pair of costs, or a linex asymmetry."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    service_level: Probability | None = _option(None, "The chance of meeting demand that orders aim at, such as 0.95.")
    fill_rate: Probability | None = _option(None, "The share of demand that orders aim to meet, such as 0.98.")
    shortage_cost: Cost | None = _option(None, "The cost of a sale that is missed.")
    holding_cost: Cost | None = _option(None, "The cost of holding one unit for one week.")
    linex: float | None = _option(None, "The asymmetry of a linex loss, per unit of sales.", allow_inf_nan=False)

    @model_validator(mode="after")
    def _states_one_aim(self) -> Self:
        if (self.shortage_cost is None) != (self.holding_cost is None):
            raise ValueError("give both shortage_cost and holding_cost")
        if self._aims_stated() > 1:
            raise ValueError(
                "give only one of a service level, a fill rate, shortage and holding costs, or a linex asymmetry"
            )
        return self

    def _aims_stated(self) -> int:
        return sum(aim is not None for aim in (self.service_level, self.fill_rate, self.shortage_cost, self.linex))

    @property
    def is_stated(self) -> bool:
        return self._aims_stated() > 0

    @property
    def probability(self) -> float:
        """The quantile that minimises this check loss."""
        if self.shortage_cost and self.holding_cost:
            return self.shortage_cost / (self.shortage_cost + self.holding_cost)
        return self.service_level or self.fill_rate or DEFAULT_SERVICE_LEVEL


class AimRule(Objective):
    """Another aim for one product or category, for one chain and its stores, or for the two together."""

    product: str | None = None
    category: str | None = None
    chain: str | None = None

    @model_validator(mode="after")
    def _names_a_target(self) -> Self:
        if self.product is None and self.category is None and self.chain is None:
            raise ValueError("an override needs a product, a category or a chain")
        if self.product is not None and self.category is not None:
            raise ValueError("an override names a product or a category, not both")
        if not self.is_stated:
            raise ValueError("an override needs a service_level, a fill_rate, a pair of costs or a linex asymmetry")
        return self


class Options(Objective):
    """The `[forecast]` table of casp.toml, and the keyword arguments of `casp.forecast` and `casp.backtest`."""

    quantiles: tuple[Probability, ...] = _option((), "The quantiles to forecast, such as 0.5 and 0.95.")
    overrides: tuple[AimRule, ...] = _option((), "Other aims for some products, categories or chains.")
    horizon: Weeks = _option(1, "Forecast each week up to this many ahead, 1 to 13.")
    lead_time: Weeks = _option(1, "The weeks until the delivery after this one, 1 to 13.")
    order_every: Weeks = _option(1, "The weeks between orders.")
    back_orders: bool = _option(False, "Customers wait for what is out of stock; otherwise those sales are lost.")
    gate: float = _option(3, "Hold an order that is this many times what sales explain; 0 holds none.", ge=0)
    weeks_dated_by: Literal["auto", "first-day", "last-day"] = _option("auto", "Which day of a week its date is.")
    service_levels: tuple[Probability, ...] = _option(
        (0.7, 0.8, 0.9, 0.95, 0.98, 0.99), "The service levels that an inventory backtest replays."
    )
    methods: tuple[Method, ...] = _option(("casp",), "The forecasting rules to run.", min_length=1)
    country: str | None = _option(None, "Add the public holidays of a country (DE) or a region (DE-BY).")
    driver_kinds: dict[str, DriverKind] = _option({}, "The kinds of drivers, where they should not be inferred.")
    absent_rows: Literal["auto", "zero", "unknown"] = _option("auto", "What a week with no row means.")
    window: int = _option(104, "The weeks of side information.", ge=8, le=520)
    lag: int = _option(0, "The side information ends this many weeks ago.", ge=0, le=520)
    k: int | None = _option(None, "Fix the number of spikes.", ge=0)
    tau: float | None = _option(None, "Fix the prior's scale.", ge=0)
    beta: float | None = _option(None, "Fix the prior's power.", ge=0, le=4)
    prior: Literal["past-weeks", "marginal-likelihood"] = _option("past-weeks", "How tau and beta are chosen.")
    without: tuple[Part, ...] = _option((), "Parts of the model to leave out, to see what they earn.")
    known_drivers: bool = _option(True, "In a backtest, take the drivers of the weeks being forecast as known.")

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
