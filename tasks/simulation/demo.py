"""The demo's folder and its simulated files."""

from datetime import date, timedelta
from itertools import count
from pathlib import Path

import polars as pl

from casp.errors import InputError
from tasks.simulation.retailer import Retailer
from tasks.terminal.console import say

SATURDAY = 5
PRODUCTS = 20
FAIR_PERCENT = 40
SETTINGS = """\
[forecast]
lead_time = 2

[inputs]
plan = "plan.csv"
stock = "stock.csv"
adjustments = "adjustments.csv"
"""
_ADJUSTMENT = {
    "product": "Coffee",
    "chain": "Chain 01",
    "percent": FAIR_PERCENT,
    "who": "Buying",
    "why": "Simulated street fair",
}


def new_folder(name: Path | None) -> Path:
    """A new or empty folder, so that nothing of the user's can be overwritten."""
    numbered = (Path("casp-demo" if number == 1 else f"casp-demo-{number}") for number in count(1))
    folder = name.expanduser() if name else next(path for path in numbered if not path.exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use. Name a new or empty folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_retailer(folder: Path, *, stores: int, today: date) -> None:
    """Sales up to the last Saturday, so that the feed is fresh. The latest week waits in the drop folder."""
    last_week = today - timedelta(days=(today.weekday() - SATURDAY - 1) % 7 + 1)
    retailer = Retailer(
        stores=stores, chains=max(stores // 40, 2), products=PRODUCTS, last_week=last_week, long_tail=True
    )
    say(
        f"Simulating a retailer in {folder}: {retailer.stores:,} stores in {retailer.chains} chains, "
        f"{retailer.products} products, {retailer.weeks} weeks."
    )
    sales, coming = retailer.sales(), last_week + timedelta(weeks=1)
    at_the_fair = pl.col("store").is_in(retailer.store_table().filter(chain="Chain 01")["store"].implode())
    lift = pl.when(at_the_fair, week=last_week, product="Coffee").then(1 + FAIR_PERCENT / 100).otherwise(1)
    sales = sales.with_columns((pl.col("units") * lift).round())
    (folder / "incoming").mkdir()
    files = {
        "sales.csv": sales.filter(pl.col("week") < last_week),
        "incoming/latest.csv": sales.filter(week=last_week),
        "stores.csv": retailer.store_table(),
        "products.csv": retailer.product_table(),
        # The plan and the adjustments start a week early, for last week's forecast.
        "plan.csv": pl.concat([sales.filter(week=last_week).drop("units"), retailer.plan()]),
        "adjustments.csv": pl.DataFrame([_ADJUSTMENT | {"week": last_week, "last_week": coming}]),
        "stock.csv": retailer.stock(),
    }
    for name, table in files.items():
        table.write_csv(folder / name)
    (folder / "casp.toml").write_text(SETTINGS, encoding="utf-8")
