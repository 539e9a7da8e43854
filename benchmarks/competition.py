"""The VN2 inventory competition's rules, played on past weeks of its sales.

An order placed after week t arrives at the start of week t + 3. A lost sale costs 1, and a unit left at the end of a
week 0.2. There are six orders, and the score is the cost of weeks 3 to 8.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

import casp
from casp.model.arrays import Array

SHORTAGE_COST, HOLDING_COST = 1.0, 0.2
LEAD_TIME, ORDERS = 3, 6
_WARM_UP = 6  # weeks under the organiser's rule, which give every rule the same opening stock

# From the last week seen, and the (pairs, 3) stock on hand and due in one and two weeks, to the orders.
Rule = Callable[[int, Array], Array]


@dataclass(frozen=True)
class Competition:
    pairs: pl.DataFrame  # store, product
    weeks: pl.Series
    units: Array  # (pairs, weeks)
    in_stock: Array  # (pairs, weeks): 1 or 0
    master: pl.DataFrame  # store, product, chain, category, department

    @classmethod
    def read(cls, folder: Path) -> Self:
        ids = {"Store": pl.String, "Product": pl.String}
        sales, flags = (pl.read_csv(folder / f"vn2_{name}.csv", schema_overrides=ids) for name in ("sales", "in_stock"))
        dates = sales.columns[2:]
        master = pl.read_csv(folder / "vn2_master.csv", infer_schema=False).select(
            store="Store", product="Product", chain="StoreFormat", category="ProductGroup", department="Department"
        )
        flags = sales.select(*ids).join(flags, on=list(ids), maintain_order="left")
        units, in_stock = (frame.select(dates).cast(pl.Float64).to_numpy() for frame in (sales, flags))
        pairs = sales.select(store="Store", product="Product")
        return cls(pairs, pl.Series(dates).str.to_date(), units, in_stock, master)

    def cost(self, start: int, rule: Rule) -> Array:
        """Of lost sales and of holding, with the first order placed after week `start`."""
        stock, cost = np.zeros((len(self.pairs), LEAD_TIME)), np.zeros(2)
        stock[:, 0] = self.organiser(start - _WARM_UP, stock)
        for week in range(start - _WARM_UP, start + ORDERS + LEAD_TIME - 1):
            orders = (
                (self.organiser if week < start else rule)(week, stock) if week < start + ORDERS else 0 * stock[:, 0]
            )
            left = stock[:, 0] + stock[:, 1] - self.units[:, week + 1]
            stock = np.column_stack([np.maximum(left, 0), stock[:, 2], orders])
            if week >= start + LEAD_TIME - 1:
                cost += SHORTAGE_COST * np.maximum(-left, 0).sum(), HOLDING_COST * stock[:, 0].sum()
        return cost

    def organiser(self, week: int, stock: Array) -> Array:
        """Up to four weeks of the last 13 weeks' mean in stock, under one seasonal index by week of the year."""
        known = self.in_stock[:, : week + 1]
        sold, of_year = self.units[:, : week + 1] * known, np.arange(week + 5) % 52
        weekly = sold.sum(axis=0) / known.sum(axis=0)
        season = (np.bincount(of_year[:-4], weekly) / np.bincount(of_year[:-4]))[of_year]
        level = (sold / season[:-4])[:, -13:].sum(axis=1) / np.maximum(known[:, -13:].sum(axis=1), 1)
        orders: Array = np.rint(np.maximum(level * season[-4:].sum() - stock.sum(axis=1), 0))
        return orders

    @property
    def sales(self) -> pl.DataFrame:
        rows = self.pairs.join(self.weeks.to_frame("week"), how="cross", maintain_order="left_right")
        return rows.with_columns(units=self.units.ravel(), out_of_stock=self.in_stock.ravel() == 0)

    def casp(self, week: int, stock: Array) -> Array:
        tables = casp.forecast(
            self.sales,
            self.master.select("store", "chain").unique("store", keep="first"),
            products=self.master.select("product", "category", "department").unique("product", keep="first"),
            stock=self.pairs.with_columns(on_hand=stock[:, 0], due_1=stock[:, 1], due_2=stock[:, 2]),
            as_of=self.weeks[week],
            lead_time=LEAD_TIME,
            shortage_cost=SHORTAGE_COST,
            holding_cost=HOLDING_COST,
        )
        orders = self.pairs.join(tables.order_file(), on=["store", "product"], how="left", maintain_order="left")
        return orders["units"].fill_null(0).to_numpy()
