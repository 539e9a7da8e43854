"""The life cycles of products and stores together: when a pair may sell, and the sales that a new one borrows."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from casp.inputs.columns import listing
from casp.model.arrays import Index, Mask
from casp.model.demand.lives import Lives, sales_summary


@dataclass(frozen=True)
class LifeCycles:
    products: Lives
    stores: Lives

    @classmethod
    def of(
        cls,
        products: pl.DataFrame,
        stores: pl.DataFrame,
        by_product: pl.DataFrame,
        by_store: pl.DataFrame,
        first_day: date,
        weeks: int,
        *,
        live: bool,
    ) -> Self:
        """The masters have a row for each id, and `stores` a `chain`. `by_...` hold the units of each id and week.

        `first_day` begins the catalogue's first week.
        """

        def lives(master: pl.DataFrame, sales: pl.DataFrame, key: str, groups: list[str]) -> Lives:
            sold = sales_summary(sales, key, weeks)
            numbers = ((pl.col("start_date", "end_date") - first_day).dt.total_days() // 7).cast(pl.Float64)
            table = master.with_columns(numbers).join(sold, key, how="left", maintain_order="left").rename({key: "id"})
            return Lives.of(
                table if "predecessor" in table else table.with_columns(predecessor=pl.lit(None, pl.String)),
                key,
                groups,
                weeks,
                live=live,
            )

        return cls(
            lives(products, by_product, "product", ["category", "department"]),
            lives(stores, by_store, "store", ["chain"]),
        )

    def notes(self, stock: pl.DataFrame | None) -> list[str]:
        """For a live forecast. An export of stock seldom lists what has never been stocked."""
        notes = [*self.products.notes, *self.stores.notes]
        for key, new in (("product", self.products.awaited), ("store", self.stores.awaited)):
            if stock is not None and stock[key].count() and len(absent := new.filter(~new.is_in(stock[key].implode()))):
                notes.append(
                    f"These new {key}s get no order until the stock lists them, if only with 0: {listing(absent)}."
                )
        return notes

    def on_sale(self, products: Index, stores: Index, origin: int, weeks: int) -> Mask:
        """(weeks, pairs): whether the dates allow a sale in each week after the origin."""
        coming = origin + 1 + np.arange(weeks)[:, None]
        allowed = np.ones((weeks, len(products)), dtype=bool)
        for lives, ids in ((self.products, products), (self.stores, stores)):
            allowed &= (coming >= lives.first[ids]) & ((coming <= lives.last[ids]) | (origin < lives.known_from[ids]))
        return allowed

    def with_borrowed(self, sales: pl.DataFrame, lent: pl.DataFrame, drivers: list[str]) -> pl.DataFrame:
        """A batch's sales, with the history that its new products and stores borrow. `lent` holds the lenders' rows."""
        if not len(self.products.lenders) and not len(self.stores.lenders):
            return sales
        sales, lent = (rows.cast({"store": pl.String, "product": pl.String}) for rows in (sales, lent))
        links = self.products.lenders.filter(pl.col("host").is_in(sales["product"].unique().implode()))
        if len(links):
            borrowed = (
                lent.join(links.select("borrower", product="lender"), "product")
                .drop("product")
                .rename({"borrower": "product"})
            )
            is_borrower = pl.col("product").is_in(links["borrower"].implode())
            flags = [pl.col("out_of_stock").all()] if "out_of_stock" in sales or "out_of_stock" in lent else []
            merged = pl.concat([sales.filter(is_borrower), borrowed], how="diagonal_relaxed").group_by(
                "week", "store", "product"
            )
            merged_rows = merged.agg(
                pl.col("units").sum(), *(pl.col(driver).drop_nulls().first() for driver in drivers), *flags
            )
            sales = pl.concat([sales.filter(~is_borrower), merged_rows], how="diagonal_relaxed")
        if not len(self.stores.lenders):
            return sales
        copied = (
            sales.join(self.stores.lenders.select("borrower", store="lender"), "store")
            .drop("store")
            .rename({"borrower": "store"})
        )
        own = sales.filter(~pl.col("store").is_in(self.stores.lenders["borrower"].implode()))
        return pl.concat([own, copied], how="diagonal_relaxed")
