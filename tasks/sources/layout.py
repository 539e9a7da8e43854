"""What a workspace remembers about its users' files: column names, drivers, levels and the calendar."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, Self

import polars as pl
from duckdb import DuckDBPyConnection
from pydantic import BaseModel, ConfigDict, field_validator

from casp.errors import InputError
from casp.inputs.files import FILES, LIFE_CYCLE, OWN_FORECASTS, SALES
from casp.model.demand.driver_kinds import DriverKind, is_named_as_price
from schemas.time_zone import TimeZone
from tasks.sources.fiscal import FiscalYear
from tasks.warehouse import sql

Grain = Literal["weekly", "daily"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
RollUp = Literal["price", "mean", "sum", "max"]

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
ONLY_PRODUCT = ONLY_STORE = "all"
MAX_DRIVERS = 50
COLUMNS = {*SALES, "in_stock", *(name for file in (*FILES.values(), OWN_FORECASTS) for name in file.columns)}
_NOT_DRIVERS = {*SALES, "closed", "row", "date", "second", "load_id", "replaced_by", "source", ""}
_NOT_LEVELS = {*LIFE_CYCLE, "store", "total", "weighted", "row", ""}
_CALENDAR = {"grain", "anchor", "dated_by_end", "week_side_is_stated", "date_order"}
_REMEMBERED_AS_GIVEN = {"date_order", "decimal", "encoding", "fiscal_year"}


def plain(name: str) -> str:
    """A column's name without the case, spaces and punctuation in which files differ."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def names_weeks(header: str) -> bool:
    return bool(re.search("week|wk|^fw$", plain(header)))


def pairs(texts: Iterable[str], option: str, example: str) -> list[tuple[str, str]]:
    """The two sides of each `name=value`."""
    found = []
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value):
            raise InputError(f"{option} {text}: write it as in {option} {example}.")
        found.append((name, value))
    return found


class Stated(BaseModel):
    """The options of one `casp load`. What is left out stays as remembered."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    columns: list[tuple[str, str]] = []
    ignored_columns: list[str] = []
    constants: dict[Literal["store", "product", "units"], str] = {}
    drivers: list[str] | None = None
    driver_kinds: dict[str, DriverKind] = {}
    levels: list[str] | None = None
    roll_up: dict[str, RollUp] = {}
    grain: Grain | None = None
    week_start: str | None = None
    week_end: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    sheet: str | None = None
    timezone: TimeZone | None = None
    fiscal_year: str | None = None
    subtotals: list[str] = []
    not_subtotals: list[str] = []

    @field_validator("constants")
    @classmethod
    def _units_are_a_number(cls, constants: dict[str, str]) -> dict[str, str]:
        if not re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]+)?", constants.get("units", "1")):
            raise ValueError("the units of a row must be a number, as in --constant units=1")
        return constants

    @field_validator("fiscal_year")
    @classmethod
    def _is_rule(cls, rule: str) -> str:
        FiscalYear.parse(rule)
        return rule

    @field_validator("encoding")
    @classmethod
    def _is_encoding(cls, name: str) -> str:
        try:
            b"x".decode(name, "replace")
        except LookupError:
            raise ValueError("not a text encoding; use a name such as cp1252 or shift_jis") from None
        return codecs.lookup(name).name


class Layout(BaseModel):
    """Stored as JSON with each load, so fields may be added, with defaults, but never renamed."""

    model_config = ConfigDict(frozen=True)

    columns: dict[str, list[str]] = {}  # our name -> the users' names for it, the newest first
    drivers: dict[str, RollUp] = {}
    levels: list[str] = []
    grain: Grain | None = None
    anchor: int = 0  # the weekday that dates a week; Monday is 0
    dated_by_end: bool = False
    week_side_is_stated: bool = False  # by --week-start or --week-end
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    ignored_columns: list[str] = []
    constants: dict[str, str] = {}  # the value of a column that the sales lack
    driver_kinds: dict[str, DriverKind] = {}  # a driver is missing until its values have been seen
    timezone: str | None = None
    fiscal_year: str | None = None
    subtotals: dict[str, bool] = {}  # "store=North", or an id of either kind -> whether it is the sum of others
    decimals: dict[str, DecimalMark] = {}  # by the dialect of the tables for which a mark was stated
    beside_constants: list[str] = []  # the unused columns of those sales for which a constant was stated
    unended: list[str] = []  # families of pulled files that are whole without a last line end
    joined: list[str] = []  # the drivers that come in a file of their own

    @classmethod
    def remembered(cls, connection: DuckDBPyConnection) -> Self:
        """The calendar belongs to the sales, and goes when the last of them is undone."""
        [(stored, sales_undone)] = connection.execute(sql("load/latest_layout")).fetchall()
        layout = cls.model_validate_json(stored or "{}")
        return cls(**layout.model_dump(exclude=_CALENDAR)) if sales_undone else layout

    @property
    def prices(self) -> list[str]:
        return [name for name in self.drivers if self.driver_kinds.get(name, _kind_by_name(name)) == "price"]

    @property
    def words(self) -> list[str]:
        return [name for name in self.drivers if self.driver_kinds.get(name) == "words"]

    @property
    def days_to_week_end(self) -> int:
        return 0 if self.dated_by_end else 6

    def week_of(self, day: pl.Expr) -> pl.Expr:
        """The date that names the week in which a day falls."""
        after_anchor = day.dt.weekday().cast(pl.Int32) - 1 - self.anchor
        return day + pl.duration(days=-after_anchor % 7 if self.dated_by_end else -(after_anchor % 7))

    def told(self, stated: Stated, timezone: str | None = None) -> Self:
        """This layout with a command's names and formats; the calendar waits until the dates have been read."""
        changes = {
            "drivers": self._drivers_after(stated),
            "levels": self._levels_after(stated),
            "constants": self.constants | stated.constants,
            "timezone": stated.timezone or self.timezone or timezone,
            "subtotals": self.subtotals
            | dict.fromkeys(stated.subtotals, True)
            | dict.fromkeys(stated.not_subtotals, False),
        }
        layout = self.model_copy(update=changes | stated.model_dump(include=_REMEMBERED_AS_GIVEN, exclude_none=True))
        kinds = {plain(name): kind for name, kind in stated.driver_kinds.items()}
        _refuse("--driver-kind", [name for name in kinds if name not in layout.drivers], "is not one of the drivers")
        return layout.with_kinds(kinds, stated)._with_names(stated)

    def with_kinds(self, kinds: dict[str, DriverKind], stated: Stated) -> Self:
        """A price rolls up as a price and nothing else does, unless the user has chosen a rule."""
        chosen = set(map(plain, stated.roll_up))
        rules = {
            name: "price" if kind == "price" else "mean"
            for name, kind in kinds.items()
            if name not in chosen and (kind == "price") != (name in self.prices)
        }
        return self.model_copy(update={"driver_kinds": self.driver_kinds | kinds, "drivers": self.drivers | rules})

    def _drivers_after(self, stated: Stated) -> dict[str, RollUp]:
        drivers = _names("--drivers", self.drivers if stated.drivers is None else map(plain, stated.drivers))
        _refuse("--drivers", [name for name in drivers if name in _NOT_DRIVERS], "is a reserved name")
        if len(drivers) > MAX_DRIVERS:
            raise InputError(f"--drivers names {len(drivers)} columns; the limit is {MAX_DRIVERS}.")
        rules = {plain(name): rule for name, rule in stated.roll_up.items()}
        _refuse("--roll-up", [name for name in rules if name not in drivers], "is not one of the drivers")
        return {name: (self.drivers | rules).get(name) or _kind_by_name(name) or "mean" for name in drivers}

    def _levels_after(self, stated: Stated) -> list[str]:
        if stated.levels is None:
            return self.levels
        # To polars, a name that starts with ^ can be a pattern.
        levels = _names("--levels", (level.strip().lstrip("^") for level in stated.levels))
        _refuse("--levels", [name for name in levels if plain(name) in _NOT_LEVELS], "is a reserved name")
        return ["chain" if plain(level) == "chain" else level for level in levels]

    def _with_names(self, stated: Stated) -> Self:
        columns = dict(self.columns)
        for ours, theirs in stated.columns:
            name = "week" if plain(ours) in ("date", "day") else plain(ours)
            if name not in {*COLUMNS, *self.drivers, *map(plain, self.levels)}:
                raise InputError(
                    f"--column {ours}={theirs}: {ours!r} is not a column that casp reads. Put casp's name first, as in "
                    "--column week=WEEK_END_DATE, and list a driver in --drivers or a level in --levels."
                )
            columns[name] = list(dict.fromkeys([theirs.strip(), *columns.get(name, [])]))
        named = map(plain, [*(theirs for _, theirs in stated.columns), *(stated.drivers or []), *(stated.levels or [])])
        ignored = {*self.ignored_columns, *map(plain, stated.ignored_columns)}.difference(named)
        return self.model_copy(update={"columns": columns, "ignored_columns": sorted(ignored)})


def _kind_by_name(driver: str) -> Literal["price"] | None:
    return "price" if is_named_as_price(driver) else None


def _names(option: str, given: Iterable[str]) -> list[str]:
    names = list(given)
    plain_names = [plain(name) for name in names]
    _refuse(option, [name for name in names if plain_names.count(plain(name)) > 1], "is named twice")
    return names


def _refuse(option: str, names: list[str], reason: str) -> None:
    if names:
        raise InputError(f"{option}: {names[0]!r} {reason}.")
