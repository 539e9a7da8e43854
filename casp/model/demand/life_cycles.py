"""When products and stores start and end, and whose history a new one borrows."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from casp.errors import InputError
from casp.model.arrays import Array, Index, Mask

_WEEKS_TO_COMPARE = 13


@dataclass(frozen=True)
class Lives:
    """Of products, or of stores. Weeks are counted from the catalogue's first, and are infinite where not given."""

    first: Array
    last: Array
    known_from: Array  # the origin from which these are known
    is_untried: Mask  # has no sales, and borrows its look-alike's
    lenders: pl.DataFrame  # borrower and lender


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
        first_week: date,
        weeks: int,
    ) -> Self:
        """The masters have a row for each id, and `stores` a `chain`. `by_...` hold the units of each id and week."""

        def lives(master: pl.DataFrame, sales: pl.DataFrame, key: str, groups: list[str]) -> Lives:
            sold = (
                sales.filter(pl.col("units") > 0)
                .group_by(key)
                .agg(
                    first_sale=pl.col("number").min(),
                    recent=pl.col("units").filter(pl.col("number") >= weeks - _WEEKS_TO_COMPARE).mean(),
                )
            )
            numbers = ((pl.col("start_date", "end_date") - first_week).dt.total_days() // 7).cast(pl.Float64)
            table = master.with_columns(numbers).join(sold, key, how="left", maintain_order="left").rename({key: "id"})
            return _lives(
                table if "predecessor" in table else table.with_columns(predecessor=pl.lit(None, pl.String)),
                key,
                groups,
                weeks,
            )

        return cls(
            lives(products, by_product, "product", ["category", "department"]),
            lives(stores, by_store, "store", ["chain"]),
        )

    def on_sale(self, products: Index, stores: Index, origin: int, weeks: int) -> Mask:
        """(weeks, pairs): whether the dates allow a sale in each week after the origin."""
        coming = origin + 1 + np.arange(weeks)[:, None]
        allowed = np.ones((weeks, len(products)), dtype=bool)
        for lives, ids in ((self.products, products), (self.stores, stores)):
            allowed &= (coming >= lives.first[ids]) & ((coming <= lives.last[ids]) | (origin < lives.known_from[ids]))
        return allowed

    def with_borrowed(
        self, sales: pl.DataFrame, lent: pl.DataFrame, drivers: list[str], *, untried: bool
    ) -> pl.DataFrame:
        """A batch's sales, with the history that its new products and stores borrow. `lent` holds the lenders' rows.

        A product with no sales goes with the batch that has its first lender. Such products and stores are left
        out unless `untried` is set.
        """
        if not len(self.products.lenders) and not len(self.stores.lenders):
            return sales
        sales, lent = (rows.cast({"store": pl.String, "product": pl.String}) for rows in (sales, lent))
        links = self.products.lenders.filter(pl.col("host").is_in(sales["product"].unique().implode()))
        links = links if untried else links.filter(pl.col("host") == pl.col("borrower"))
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
        if not untried:
            return sales
        copied = (
            sales.join(self.stores.lenders.select("borrower", store="lender"), "store")
            .drop("store")
            .rename({"borrower": "store"})
        )
        own = sales.filter(~pl.col("store").is_in(self.stores.lenders["borrower"].implode()))
        return pl.concat([own, copied], how="diagonal_relaxed")


def _lives(table: pl.DataFrame, key: str, groups: list[str], weeks: int) -> Lives:
    places = {name: place for place, name in enumerate(table["id"])}
    first, last, first_sale = (
        table[name].cast(pl.Float64).to_numpy(writable=True) for name in ("start_date", "end_date", "first_sale")
    )
    has_sold, known_from = ~np.isnan(first_sale), np.full(len(table), -np.inf)
    first = np.where(has_sold, np.minimum(first, first_sale + 1), first)
    before = {name: old for name, old in table.select("id", "predecessor").drop_nulls().iter_rows() if old in places}
    links, is_untried = [], np.zeros(len(table), dtype=bool)
    for name, old in before.items():
        new, previous = places[name], places[old]
        if np.isnan(first[new]):
            first[new] = first_sale[new] + 1 if has_sold[new] else np.fmin(last[previous] + 1, weeks)
            known_from[previous] = first[new] - 1 if np.isnan(last[previous]) else -np.inf
        last[previous] = np.fmin(last[previous], first[new] - 1)
        line = [name]
        while line[-1] in before:
            if before[line[-1]] in line:
                raise InputError(f"the {key} {name} is its own predecessor, through {', '.join(line)}")
            line.append(before[line[-1]])
        links += [(name, lender) for lender in line[1:] if has_sold[places[lender]]]
    heirs = {name for name, _ in links}
    for row in table.filter(~has_sold & ~np.isnan(first)).iter_rows(named=True):
        if row["id"] not in heirs and (lender := _look_alike(table, row, key, groups)) is not None:
            links.append((row["id"], lender))
            is_untried[places[row["id"]]] = True
    lenders = pl.DataFrame(links, schema={"borrower": pl.String, "lender": pl.String}, orient="row")
    selling = pl.col("borrower").is_in(table.filter(has_sold)["id"].implode())
    lenders = lenders.with_columns(
        host=pl.when(selling).then("borrower").otherwise(pl.col("lender").first().over("borrower"))
    )
    return Lives(np.nan_to_num(first, nan=-np.inf), np.nan_to_num(last, nan=np.inf), known_from, is_untried, lenders)


def _look_alike(table: pl.DataFrame, row: dict[str, str | None], key: str, groups: list[str]) -> str | None:
    """The one named, or else the one whose recent sales are nearest the mean of its group, or of all."""
    if (named := row["look_alike"]) is not None:
        if table.filter(pl.col("id") == named, pl.col("first_sale").is_not_null()).is_empty():
            raise InputError(f"the look-alike of the {key} {row['id']} is {named}, which has no sales")
        return named
    selling = table.drop_nulls("recent")
    for peers in (*(selling.filter(pl.col(group) == row[group]) for group in groups if row[group]), selling):
        if len(peers):
            distance = (pl.col("recent") / pl.col("recent").mean()).log().abs().round(9)
            return str(peers.sort(distance, "id")["id"][0])
    return None
