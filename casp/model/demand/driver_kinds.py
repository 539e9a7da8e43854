"""What sort of thing a driver is, which decides how the model reads it."""

import re
from typing import Literal

import polars as pl

DriverKind = Literal["price", "flag", "amount", "words"]

_PRICE = re.compile(r"price|preis|prix|precio|prezzo|preco|prijs|^pris$|^prc$|^rrp$|^msrp$")
# A change in a price, or another seller's price, need not lower demand when it rises.
_NOT_OUR_PRICE = re.compile(
    r"change|chg|diff|delta|gap|pct|percent|discount|reduc|drop|promo.?flag|compet|rival|fuel|oil|gas|"
    r"(^|[^a-z])(cut|off|comp|flag|is|has)([^a-z]|$)"
)
_OFTEN_ZERO = 0.25


def is_named_as_price(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_PRICE.search(words)) and not _NOT_OUR_PRICE.search(words)


def is_words(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def infer_kind(name: str, values: pl.Series) -> DriverKind:
    """A flag is usually off, and may have degrees, such as days on promotion. An amount has no such resting value."""
    if is_words(values):
        return "words"
    numbers = values.cast(pl.Float64).drop_nulls().drop_nans()
    if (numbers < 0).any():
        return "amount"
    is_switch = numbers.is_in([0.0, 1.0]).all() and (numbers == 0).any()
    if is_named_as_price(name) and not is_switch:
        return "price"
    return "flag" if numbers.is_in([0.0, 1.0]).all() or (numbers == 0).sum() >= _OFTEN_ZERO * len(numbers) else "amount"
