"""How numbers and dates read. templates/formats.js spells them the same way in the browser."""

import math
from collections.abc import Callable
from datetime import date
from typing import Any

import polars as pl
import polars.selectors as cs


def readable(quantity: pl.Expr) -> pl.Expr:
    """Whole units from 10 up and two figures below that, as no forecast is finer."""
    rounded = pl.when(quantity.abs() >= 10).then(quantity.round()).otherwise(quantity.round_sig_figs(2).round(4))
    return pl.when(quantity.is_finite()).then(rounded)


def readable_gap(larger: pl.Expr, smaller: pl.Expr) -> pl.Expr:
    """A difference that agrees with its two terms as they are printed."""
    return readable(readable(larger) - readable(smaller))


def precise(frame: pl.DataFrame) -> pl.DataFrame:
    """Round statistics, which need more figures than quantities do."""
    value = cs.float().as_expr()
    rounded = pl.when(value.abs() >= 1000).then(value.round()).otherwise(value.round_sig_figs(4))
    return frame.with_columns(pl.when(value.is_finite()).then(rounded))


def number(value: float) -> str:
    return f"{value + 0.0:,.4f}".rstrip("0").removesuffix(".")


def rough(quantity: float) -> str:
    """One quantity, rounded as by `readable`."""
    return number(round(quantity) if abs(quantity) >= 10 else float(f"{quantity:.2g}"))


def units(quantity: float) -> str:
    amount = rough(quantity)
    return f"{amount} unit{'' if amount == '1' else 's'}"


def money(value: float) -> str:
    """With no symbol, as the product master names no currency."""
    return f"{value:z,.{2 if 0 < abs(value) < 10 else 0}f}"


def percent(value: float) -> str:
    """A chance, with as many decimals as it takes not to read as certain or impossible."""
    nearest_end = min(value, 1 - value)
    decimals = max(1, -math.floor(math.log10(nearest_end) + 1e-9) - 1) if nearest_end > 0 else 1
    return f"{100 * value:.{decimals + (nearest_end < 0.01)}f}".rstrip("0").removesuffix(".") + "%"


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"


def place_name(unit: str, level: str) -> str:
    """`Store 367`, but `Chain 03` and not `Chain Chain 03`."""
    if level == "total":
        return "All stores" if unit == level else unit
    return unit if level.lower() in unit.lower() else f"{level[:1].upper()}{level[1:]} {unit}"


def counted(count: float, noun: str) -> str:
    """`1 store`, `1,200 stores`."""
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def in_words(setting: Any) -> str:
    """A setting's value, without the brackets and quotes of its lists and tables."""
    if isinstance(setting, dict):
        return ", ".join(f"{name} = {in_words(value)}" for name, value in setting.items() if value is not None)
    if isinstance(setting, list | tuple):
        return "; ".join(map(in_words, setting))
    return "" if setting is None else str(setting)


def _signed(spell: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: ("+" if value > 0 and spell(value) != spell(0) else "") + spell(value)


FORMATS: dict[str, Callable[[Any], str]] = {
    "text": str,
    "product": str,
    "amount": str,
    "day": day,
    "money": money,
    "number": number,
    "signed": _signed(number),
    "percent": percent,
    "share": lambda value: percent(value) if 0.999 < value < 1 else f"{value:z,.1%}",
    "change": _signed("{:z,.1%}".format),
    "ratio": "{:.3f}".format,
}


def spell(value: Any, kind: str = "number") -> str:
    return "\N{EN DASH}" if value is None else FORMATS[kind](value)
