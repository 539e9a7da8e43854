from datetime import date, timedelta

import polars as pl
import pytest
from prefect import get_client

from flows.load import load_flow
from tasks.simulation.retailer import Retailer


class Shop:
    """A workspace with a simulated retailer's sales, all but the latest week."""

    def __init__(self, folder, latest):
        self.folder, self.latest = folder, latest
        cron = f"0 6 1 {(latest.month + 5) % 12 + 1} *"
        self.distant_schedules = f'[schedule]\nweekly = "{cron}"\nmonthly_backtest = "{cron}"\n'
        retailer = Retailer(stores=20, chains=2, products=2, weeks=40, last_week=latest)
        self.sales = retailer.sales().select("week", "store", "product", "units")
        retailer.store_table().write_csv(folder / "stores.csv")
        self.sales.filter(pl.col("week") < latest).write_csv(folder / "history.csv")
        load_flow(str(folder), ["history.csv"], stores="stores.csv")
        (folder / "incoming").mkdir(exist_ok=True)

    def drop_latest_week(self, change=lambda week: week):
        change(self.sales.filter(week=self.latest)).write_csv(self.folder / "incoming/latest.csv")

    def published_weeks(self):
        return pl.read_parquet(self.folder / "published/forecasts.parquet")["week"].unique().to_list()


@pytest.fixture
def client(prefect_server):
    with get_client(sync_client=True) as client:
        yield client


@pytest.fixture
def shop(prefect_server, tmp_path):
    return Shop(tmp_path, date.today() - timedelta(days=8))


@pytest.fixture
def quiet_shop(shop):
    """Its own crons are months away, and it has files with the names of our packages."""
    (shop.folder / "casp.toml").write_text(shop.distant_schedules)
    (shop.folder / "flows").mkdir()
    for name in ("tasks.py", "flows/__init__.py"):
        (shop.folder / name).write_text("raise SystemExit('this is the file of the user')")
    shop.drop_latest_week()
    return shop
