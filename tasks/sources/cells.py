"""Ids and numbers as people type them. These functions see a block's distinct values, not its rows."""

import math

import polars as pl

from schemas.inputs import MAX_ID_LENGTH
from tasks.sources.layout import DecimalMark

# What an unreadable cell becomes. Validation refuses both, and tells them from empty cells, which are null.
BAD_NUMBER, BAD_ID = math.inf, ""

_BLANK = ["", "-", "--", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n"]
_YES_OR_NO = dict.fromkeys(["true", "yes", "y", "t", "x"], "1") | dict.fromkeys(["false", "no", "n", "f"], "0")
# What a spreadsheet shows for a formula that failed, such as #DIV/0! or #N/A.
FORMULA_ERROR = r"^#([A-Z/0]+[!?]|N/A)$"
_CURRENCY = r"(?:us|r|a|c)?\p{Sc}|usd|eur|gbp|chf|cad|aud|kr\.?|zł"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def tidy(text: pl.Series) -> pl.Series:
    """Text without what nobody sees: padding, odd spaces, accents stored apart, and quotes behind a space."""
    if not text.str.contains(r"[^ -~]|^[ =]| $").any():
        return text.fill_null("")
    spaced = text.fill_null("").str.normalize("NFC").str.replace_all(r"[\x00\x1a\u{200b}\u{feff}]", "")
    return spaced.str.replace_all(r"\p{Zs}", " ").str.replace(r'^(?: +|=)"(.*)" *$', "$1").str.strip_chars()


def read_ids(text: pl.Series) -> pl.Series:
    """Ids stay as written. `1.11101E+11` is what a spreadsheet leaves of a long code, and no longer tells it apart."""
    ruined = (text.str.len_chars() > MAX_ID_LENGTH) | text.str.contains(rf"^\d[.,]\d+[eE]\+\d+$|{FORMULA_ERROR}")
    return pl.select(pl.when(ruined).then(pl.lit(BAD_ID)).when(text != "").then(text)).to_series()


def float_ids(numbers: pl.Series) -> pl.Series:
    """Ids that a data frame turned into floats: 7.0 is store 7, and a code too long for a float is ruined."""
    exact = numbers.abs() < (2**24 if numbers.dtype == pl.Float32 else 2**53)
    text = numbers.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    rounded = pl.Series(
        [None if fine else f"{number:E}" for number, fine in zip(numbers, exact.fill_null(True), strict=True)],
        dtype=pl.String,
    )
    return rounded.fill_null(text).replace("NAN", None)


def bare_numbers(text: pl.Series, *, yes_or_no: bool) -> pl.Series:
    """Signs in front, and no currency. Decimal and thousands marks stay."""
    if not text.str.contains(r"[^0-9.,-]|-$").any():
        return text
    lower = text.str.normalize("NFKC").str.to_lowercase().replace(_BLANK, "")
    lower = lower.replace(_YES_OR_NO) if yes_or_no else lower
    bare = lower.str.replace(rf"^([-+(]?) *(?:{_CURRENCY}) *([-\d.,])", "$1$2").str.replace(
        rf"(\d) *(?:{_CURRENCY})(\)?)$", "$1$2"
    )
    return bare.str.replace("−", "-").str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^(.*\d)-$", "-$1")  # noqa: RUF001


def fits(bare: pl.Series, mark: DecimalMark) -> pl.Series:
    """Whether each value is a number under this decimal mark, with any thousands marks in their right places."""
    point, thousands = _MARKS[mark]
    in_threes = rf"[1-9][0-9]{{0,2}}([{thousands} '\u2019][0-9]{{3}})+"
    in_lakhs = rf"[1-9][0-9]?([{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    whole = f"[0-9]+|{in_threes}|{in_lakhs}"
    return bare.str.contains(rf"^[-+]?(({whole})([{point}][0-9]*)?|[{point}][0-9]+)(e[-+]?[0-9]+)? ?%?$")


def read_numbers(bare: pl.Series, mark: DecimalMark, per_percent: float | None) -> pl.Series:
    """`per_percent` is the value of `1%`, or None where a percent sign is a mistake."""
    point = _MARKS[mark][0]
    digits = bare.str.replace_all(rf"[^-+0-9e{point}]", "").str.replace(",", ".", literal=True)
    number = digits.cast(pl.Float64, strict=False)
    percentage = number / round(1 / per_percent) if per_percent else BAD_NUMBER
    number_read = pl.when(bare.str.ends_with("%")).then(percentage).otherwise(number)
    return pl.select(pl.when(fits(bare, mark)).then(number_read).when(bare != "").then(BAD_NUMBER)).to_series()


def is_blank(text: pl.Series) -> pl.Series:
    """Whether each value is empty, or one of the ways to write that."""
    return text.str.to_lowercase().is_in(_BLANK)
