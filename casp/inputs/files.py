"""Each input that goes with the sales, declared once. Light to import.

The library's checks, the schemas of files, the keys of `[inputs]`, the flags and the flows' fields derive from `FILES`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

MAX_NUMBER = 1e15
MAX_LEAD_TIME = 13
MAX_OWN_HORIZON = 260

Cell = Literal["id", "text", "date", "number", "flag"]
RunKind = Literal["forecast", "backtest", "inventory"]
EVERY_RUN: tuple[RunKind, ...] = ("forecast", "backtest", "inventory")


@dataclass(frozen=True)
class Column:
    cell: Cell
    required: bool = False  # the column must be there
    filled: bool = False  # none of its cells may be empty
    least: float = -MAX_NUMBER
    most: float = MAX_NUMBER
    whole: bool = False
    per_percent: float | None = None  # what `1%` is read as, where a percent sign makes sense
    first_date: date = date(1970, 1, 1)
    last_date: date = date(2099, 12, 31)

    @property
    def range_in_words(self) -> str:
        return f"a {'whole ' if self.whole else ''}number from {self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class InputFile:
    title: str  # as messages name it
    help: str
    columns: Mapping[str, Column]
    key: tuple[str, ...]  # no two rows agree in these columns; with no key, rows may repeat
    runs: tuple[RunKind, ...] = ()  # the runs that read it as a file; none if it is loaded with the sales
    by_product: bool = False  # a batch needs only the rows of its own products, and those that name none
    has_drivers: bool = False

    def with_drivers(
        self, numbers: Iterable[str], prices: Iterable[str] = (), words: Iterable[str] = ()
    ) -> "InputFile":
        """With a column for each driver, if this file has drivers."""
        if not self.has_drivers:
            return self
        return replace(self, columns={**self.columns, **driver_columns(numbers, prices, words)})


def needed(column: Column) -> Column:
    return replace(column, required=True, filled=True)


ID, TEXT, DATE, NUMBER, FLAG = Column("id"), Column("text"), Column("date"), Column("number"), Column("flag")
AMOUNT = Column("number", least=0)
_WEEKS = Column("number", least=1, most=MAX_LEAD_TIME, whole=True)
# A file may leave this column out when the sales have one product.
_PRODUCT = Column("id", filled=True)


def driver_columns(numbers: Iterable[str], prices: Iterable[str] = (), words: Iterable[str] = ()) -> dict[str, Column]:
    return dict.fromkeys(numbers, NUMBER) | dict.fromkeys(prices, AMOUNT) | dict.fromkeys(words, ID)


SALES = {"week": needed(DATE), "store": needed(ID), "product": _PRODUCT, "units": needed(NUMBER), "out_of_stock": FLAG}

# In the stores file these are not levels. Many systems write "never" as 9999-12-31, and "always" as 1900-01-01.
LIFE_CYCLE = {
    "start_date": replace(DATE, first_date=date.min),
    "end_date": replace(DATE, last_date=date.max),
    "look_alike": ID,
}

# A cost or a shelf life of 0 counts as not given, since that is how many systems export a blank.
_SUPPLY = {
    "lead_time": _WEEKS,
    "order_every": _WEEKS,
    "order_day": DATE,
    "case_size": Column("number", least=0.001),
    "min_order": AMOUNT,
    "shelf_life": AMOUNT,
}
# A stock file has no costs: columns of those names there are usually totals, and not rates.
TERMS = _SUPPLY | dict.fromkeys(("shortage_cost", "holding_cost", "cost"), AMOUNT)
# In a stock file, `due_2` is a delivery at the start of the second week after the sales.
DUE = {f"due_{week}": AMOUNT for week in range(1, MAX_LEAD_TIME + 1)}
_PLACE = {"store": ID, "depot": ID}

FILES: dict[str, InputFile] = {
    "products": InputFile(
        "the products",
        "The product master: names, categories, suppliers, costs, prices, life cycles and terms.",
        {"product": needed(ID), "name": TEXT, "category": ID, "department": ID, "supplier": ID, "price": AMOUNT}
        | LIFE_CYCLE
        | {"predecessor": ID}
        | TERMS,
        key=("product",),
    ),
    "plan": InputFile(
        "the plan",
        "Prices, promotions and closures of the coming weeks.",
        {"week": needed(DATE), "store": ID, "product": ID, "closed": FLAG},
        key=("week", "store", "product"),
        runs=("forecast",),
        by_product=True,
        has_drivers=True,
    ),
    "stock": InputFile(
        "the stock",
        "Stock on hand and on order, by store or depot.",
        _PLACE | {"product": _PRODUCT, "on_hand": needed(NUMBER), "on_order": AMOUNT, "date": DATE} | DUE | _SUPPLY,
        key=("store", "depot", "product"),
        runs=("forecast",),
        by_product=True,
    ),
    "open_orders": InputFile(
        "the open orders",
        "Deliveries on their way, each due at the start of a week.",
        _PLACE | {"product": _PRODUCT, "week": needed(DATE), "units": needed(AMOUNT)},
        key=(),
        runs=("forecast",),
        by_product=True,
    ),
    "terms": InputFile(
        "the terms",
        "Lead times, cases, minimum orders, shelf lives and costs, by product, supplier, store or depot.",
        _PLACE | {"product": ID, "supplier": ID} | TERMS,
        key=("store", "depot", "product", "supplier"),
        runs=EVERY_RUN,
        by_product=True,
    ),
    "adjustments": InputFile(
        "the adjustments",
        "Planners' changes to the forecast, each with who made it and why.",
        {"product": ID, "category": ID, "store": ID, "chain": ID, "week": needed(DATE), "last_week": DATE}
        | {"units": AMOUNT, "percent": Column("number", least=-100, most=100_000, per_percent=1)}
        | {"who": needed(TEXT), "why": needed(TEXT)},
        key=("week", "store", "chain", "product", "category"),
        runs=("forecast",),
    ),
    "eta": InputFile(
        "your own forecast",
        "Your own forecast by store, for past and coming weeks, for CASP to build on.",
        {"week": needed(DATE), "store": needed(ID), "product": _PRODUCT, "forecast": replace(NUMBER, required=True)},
        key=("week", "store", "product"),
        runs=EVERY_RUN,
        by_product=True,
    ),
    "weights": InputFile(
        "the weights",
        "Your own sums of stores: unit, store, weight.",
        {"unit": needed(ID), "store": needed(ID), "weight": needed(Column("number", per_percent=0.01))},
        key=("unit", "store"),
        runs=("forecast", "backtest"),
    ),
}

# Scored beside a backtest, and never seen by the model. A row names either a store, or a level and one of its units.
OWN_FORECASTS = InputFile(
    "your own forecasts",
    "Your own past forecasts, to score beside CASP's.",
    {"week": needed(DATE)}
    | dict.fromkeys(("store", "product", "level", "unit"), Column("id", filled=True))
    | {"horizon": Column("number", least=1, most=MAX_OWN_HORIZON, whole=True)}
    | {"quantile": Column("number", least=0, most=1, per_percent=0.01), "forecast": replace(NUMBER, required=True)},
    key=("week", "store", "product", "level", "unit", "horizon", "quantile"),
    runs=("backtest",),
)


def files_of(run: RunKind) -> dict[str, InputFile]:
    """The files that a kind of run reads."""
    return {name: file for name, file in (FILES | {"own_forecasts": OWN_FORECASTS}).items() if run in file.runs}
