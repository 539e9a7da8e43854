"""The real weekly panels. They are other people's data, so they are read from a folder outside the project."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

import casp

SCORED_WEEKS = 26
QUANTILES = (0.5, 0.95)
LEVELS = ("store", "chain")
DRIVERS = {
    "orange_juice": ("price", "deal", "feature"),
    "frat": ("price", "base_price", "feature", "display"),
    "frat_rest": ("price", "base_price", "feature", "display"),
    "rossmann": ("promo_days", "open_days", "school_holiday_days"),
    "iowa": (),
    "vn2": (),
    "journey": ("display", "mailer"),
}
# The drivers that mark a promotion when they are above zero.
PROMOTIONS = ("deal", "feature", "display", "mailer", "promo_days")


@dataclass(frozen=True)
class Panel:
    name: str
    folder: Path
    sales: pl.DataFrame  # week, store, product, units, the drivers and perhaps out_of_stock
    stores: pl.DataFrame  # store, chain
    products: pl.DataFrame | None  # product, category, department
    drivers: tuple[str, ...]

    def backtest(self, **options: Any) -> casp.Tables:
        """CASP's backtest of the scored weeks, through the library."""
        defaults: dict[str, Any] = {"weeks": SCORED_WEEKS, "quantiles": QUANTILES, "products": self.products}
        return casp.backtest(self.sales, self.stores, drivers=self.drivers, **defaults | options)


def read_panels(root: Path) -> Iterator[Panel]:
    """Each panel that `root` holds, as NAME/sales.parquet, NAME/stores.csv and perhaps NAME/products.csv."""
    for name, drivers in DRIVERS.items():
        if (folder := root / name).is_dir():
            stores, master = pl.read_csv(folder / "stores.csv", infer_schema=False), folder / "products.csv"
            products = pl.read_csv(master, infer_schema=False) if master.exists() else None
            yield Panel(name, folder, pl.read_parquet(folder / "sales.parquet"), stores, products, drivers)
