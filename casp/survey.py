"""The sums over stores, and over products, that a run needs of all its sales, gathered batch by batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from casp.errors import InputError
from casp.lazy import lazy
from casp.model.demand.driver_kinds import is_words

MAX_WORDS = 30


@dataclass(frozen=True)
class Survey:
    by_store: pl.DataFrame  # `reports`, with ids of the sales' own type, which are quicker to add up by
    # One row per week and product: its `stores`, their `units`, and each driver's mean, lowest and highest value.
    # A driver of words has the share of stores for each word, as the column "driver=word".
    products: pl.DataFrame

    @lazy
    def reports(self) -> pl.DataFrame:
        """One row per week and store that sent any row, with its `units`."""
        return self.by_store.cast({"store": pl.String})

    @classmethod
    def combine(cls, parts: Iterable[Self]) -> Self:
        """Parts must cover different products, and their stores' ids be of one type."""
        reports = pl.DataFrame(schema={"week": pl.Date, "store": pl.String, "units": pl.Float64})
        products: list[pl.DataFrame] = []
        for part in parts:
            reports = pl.concat([reports, part.by_store]).group_by("week", "store").sum() if products else part.by_store
            products.append(part.products)
        return cls(reports, pl.concat(products, how="diagonal") if products else pl.DataFrame())


def as_word(driver: str) -> pl.Expr:
    """Spaces and capitals make no other word."""
    return pl.col(driver).cast(pl.String).str.strip_chars().str.to_lowercase()


def survey(sales: pl.DataFrame, drivers: Sequence[str] = ()) -> Survey:
    units, means = pl.col("units").clip(0).sum().cast(pl.Float64), []
    for driver in drivers:
        if is_words(sales[driver]):
            words = sales.select(pl.col(driver).unique()).select(as_word(driver).fill_null("").unique()).to_series()
            if len(words) > MAX_WORDS:
                raise InputError(f"the driver {driver} has {len(words):,} different words; the limit is {MAX_WORDS}")
            means += [(as_word(driver).fill_null("") == word).mean().alias(f"{driver}={word}") for word in words]
        else:
            values = pl.col(driver).cast(pl.Float64)
            means += [
                values.mean().alias(f"mean {driver}"),
                values.min().alias(f"low {driver}"),
                values.max().alias(f"high {driver}"),
            ]
    reports = sales.lazy().group_by("week", "store").agg(units)
    products = sales.lazy().group_by("week", "product").agg(units, pl.len().alias("stores"), *means)
    return Survey(*pl.collect_all([reports, products.cast({"product": pl.String})]))
