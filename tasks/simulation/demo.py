"""The demo's folder and its simulated files."""

from datetime import date, timedelta
from itertools import count
from pathlib import Path

import polars as pl

from casp.errors import InputError
from tasks.simulation.retailer import Retailer
from tasks.terminal.console import say

SATURDAY = 5


def new_folder(name: Path | None) -> Path:
    """A new or empty folder, so that nothing of the user's can be overwritten."""
    numbered = (Path("casp-demo" if number == 1 else f"casp-demo-{number}") for number in count(1))
    folder = name.expanduser() if name else next(path for path in numbered if not path.exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use. Name a new or empty folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_retailer(folder: Path, *, stores: int, today: date) -> date:
    """Sales up to the last Saturday, which is returned, so that the feed is fresh if the weekly job is tried next."""
    last_week = today - timedelta(days=(today.weekday() - SATURDAY - 1) % 7 + 1)
    retailer = Retailer(stores=stores, chains=max(stores // 40, 2), last_week=last_week)
    say(
        f"Simulating a retailer in {folder}: {retailer.stores:,} stores in {retailer.chains} chains, "
        f"{retailer.products} products, {retailer.weeks} weeks."
    )
    sales = retailer.sales()
    sales.write_csv(folder / "sales.csv")
    retailer.store_table().write_csv(folder / "stores.csv")
    # The plan starts a week early, for last week's forecast.
    pl.concat([sales.filter(week=last_week).drop("units"), retailer.plan()]).write_csv(folder / "plan.csv")
    retailer.stock().write_csv(folder / "stock.csv")
    return last_week
