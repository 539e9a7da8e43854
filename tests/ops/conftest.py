from datetime import date, timedelta

import polars as pl
import pytest

from flows.load import load_flow
from tasks.simulate import Retailer


class Shop:
    """A workspace with a simulated retailer's sales, all but the latest week."""

    def __init__(self, folder, latest):
        self.folder, self.latest = folder, latest
        retailer = Retailer(stores=20, chains=2, products=2, weeks=40, last_week=latest)
        self._sales = retailer.sales().select("week", "store", "product", "units")
        retailer.store_table().write_csv(folder / "stores.csv")
        self._sales.filter(pl.col("week") < latest).write_csv(folder / "history.csv")
        load_flow(str(folder), ["history.csv"], stores="stores.csv")
        (folder / "incoming").mkdir(exist_ok=True)

    def drop_latest_week(self, change=lambda week: week):
        change(self._sales.filter(week=self.latest)).write_csv(self.folder / "incoming/latest.csv")

    def published_weeks(self):
        return pl.read_parquet(self.folder / "published/forecasts.parquet")["week"].unique().to_list()


@pytest.fixture
def shop(prefect_server, tmp_path):
    return Shop(tmp_path, date.today() - timedelta(days=8))
