"""The user's drivers as the model reads them, and the checks of a plan against their history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from casp.errors import InputError
from casp.inputs.columns import row_in_words
from casp.model.baseline.drivers import Driver
from casp.model.demand.driver_kinds import infer_kind
from casp.options import Options
from casp.survey import as_word

_PRICE_FACTOR = 5  # a planned price beyond this many times the highest, or under the lowest by as much, is a slip
_RANGES = 3  # so is any other value this many times its past range beyond that range


@dataclass(frozen=True)
class DriverColumns:
    """In order of name, so that the order in which they were given changes nothing."""

    numbers: tuple[Driver, ...]
    words: dict[str, list[str]]  # each driver's words, the commonest first; that one is the regular state

    @classmethod
    def of(cls, drivers: Sequence[str], by_product: pl.DataFrame, options: Options) -> Self:
        """`by_product` is the survey's."""
        if unknown := options.driver_kinds.keys() - set(drivers):
            raise InputError(f"driver_kinds names {unknown.pop()!r}, which is not a driver")
        numbers, words = [], {}
        for name in sorted(drivers):
            if f"mean {name}" not in by_product:
                shares = {
                    column.removeprefix(f"{name}="): (by_product[column] * by_product["stores"]).sum()
                    for column in by_product.columns
                    if column.startswith(f"{name}=")
                }
                words[name] = sorted(shares, key=lambda word: (word != "", -round(shares[word]), word))
            else:
                kind = options.driver_kinds.get(name) or infer_kind(
                    name, by_product[f"low {name}"].append(by_product[f"high {name}"])
                )
                if kind == "words":
                    raise InputError(f"the driver {name} holds numbers, so it cannot be read as words")
                numbers.append(Driver(name, kind))
        return cls(tuple(numbers), words)

    @property
    def drivers(self) -> tuple[Driver, ...]:
        flags = (Driver(f"{name}={word}", "flag") for name, words in self.words.items() for word in words[1:])
        return (*self.numbers, *flags)

    def with_flags(self, rows: pl.DataFrame, *, blank: str | None = "") -> pl.DataFrame:
        """With a flag for each word. An empty cell is read as `blank`."""
        return rows.with_columns(
            (as_word(name).fill_null(pl.lit(blank, pl.String)) == word).cast(pl.Float64).alias(f"{name}={word}")
            for name, words in self.words.items()
            for word in words[1:]
        )

    def means(self, by_product: pl.DataFrame) -> pl.DataFrame:
        """The survey's rows under the drivers' own names."""
        words = (pl.col(driver.name).fill_null(0) for driver in self.drivers[len(self.numbers) :])
        numbers = (pl.col(f"mean {driver.name}").alias(driver.name) for driver in self.numbers)
        return by_product.select("week", "product", "units", "stores", *numbers, *words)

    def varies(self, by_product: pl.DataFrame) -> pl.DataFrame:
        """One row per week: whether each driver differed between a product's stores, or from its week before.

        Each row has its week's `number` and its product's `place`.
        """
        rows = by_product.drop("product").sort(pl.col("place") * 2**32 + pl.col("number"))
        same_product = pl.col("place").diff() == 0
        moves = [
            (pl.col(f"high {d.name}") > pl.col(f"low {d.name}")) | (pl.col(f"high {d.name}").diff() != 0) & same_product
            for d in self.numbers
        ]
        moves += [pl.col(driver.name) > 0 for driver in self.drivers[len(self.numbers) :]]
        named = [move.fill_null(False).alias(str(number)) for number, move in enumerate(moves)]
        return rows.select("week", *named).group_by("week").agg(pl.all().any())

    def check_plan(self, plan: pl.DataFrame, by_product: pl.DataFrame) -> list[str]:
        """Refuse values far outside the history, and return notes on those whose effect is unknown."""
        notes = []
        for driver in self.numbers:
            value, low, high = (pl.col(f"{bound}{driver.name}") for bound in ("", "low ", "high "))
            bounds = (low.filter(low > 0) if driver.kind == "price" else low).min(), high.max()
            ranges = (
                by_product.group_by("product").agg(*bounds)
                if driver.kind == "price"
                else by_product.select(product=pl.lit(None, pl.String)).head(0)
            )
            whole = by_product.select(*bounds).row(0, named=True)
            rows = plan.drop_nulls(driver.name)
            rows = (
                rows.join(ranges, "product", how="left") if len(ranges) else rows.with_columns(**dict.fromkeys(whole))
            )
            rows = rows.with_columns(pl.col(name).fill_null(pl.lit(bound, pl.Float64)) for name, bound in whole.items())
            if driver.kind == "price":
                is_far = (value > _PRICE_FACTOR * high) | (value < low / _PRICE_FACTOR)
            else:
                room = _RANGES * pl.when(high > low).then(high - low).otherwise(high.abs().clip(1))
                is_far = (value > high + room) | (value < low - room)
            if len(far := rows.filter(is_far)):
                found, least, most = far.select(value, low, high).row(0)
                raise InputError(
                    f"the plan: the row for {row_in_words(far, ('week', 'store', 'product'))} has a {driver.name} of "
                    f"{found:g}, but so far it has been from {least:g} to {most:g}. Mend it, or leave the cell empty"
                )
            least, most = whole.values()
            if least == most and len(rows.filter(value.ne_missing(high))):
                notes.append(
                    f"The plan changes {driver.name}, which has never changed before, so its effect is a guess."
                )
        for name, words in self.words.items():
            if len(new := plan.select(as_word(name)).filter(~pl.col(name).is_in(["", *words]))):
                notes.append(
                    f"The plan has {new[name][0]!r} for {name}, which has never come before: no effect is assumed."
                )
        return notes
