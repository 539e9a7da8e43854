"""The few facts that one product's forecast needs about all the others, gathered batch by batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl


@dataclass(frozen=True)
class Survey:
    reports: pl.DataFrame  # one row per week and store that sent any row
    products: pl.DataFrame  # one row per week and product: its `stores`, their `units` and each driver's mean

    @classmethod
    def combine(cls, parts: Iterable[Self]) -> Self:
        """Parts must cover different products."""
        reports, products = pl.DataFrame(schema={"week": pl.Date, "store": pl.String}), []
        for part in parts:
            reports = pl.concat([reports, part.reports]).unique()
            products.append(part.products)
        return cls(reports, pl.concat(products) if products else pl.DataFrame())


def survey(sales: pl.DataFrame, drivers: Sequence[str] = ()) -> Survey:
    reports = sales.lazy().select("week", "store").unique().cast({"store": pl.String})
    products = (
        sales.lazy()
        .group_by("week", "product")
        .agg(
            pl.col("units").clip(0).sum().cast(pl.Float64),
            pl.len().alias("stores"),
            *(pl.col(driver).cast(pl.Float64).mean().alias(f"driver {index}") for index, driver in enumerate(drivers)),
        )
    )
    return Survey(*pl.collect_all([reports, products.cast({"product": pl.String})]))
