"""Store small, simulated warehouses of the current format: `python -m tests.warehouse.store_format`.

Run it once for each new format. The stored files stand for users' warehouses, so a released one is never remade.
"""

import lzma
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from flows.cli.session import prefect_session
from tasks.warehouse.migrations import current_format
from tasks.workspace import Workspace
from tests.load.helpers import load, write

FORMATS = Path(__file__).with_name("formats")
STORES = pl.DataFrame({"store": ["007", "7", "8", "9"], "chain": ["NA", "NA", "West", "West"]})
SALES = pl.DataFrame(
    {
        "week": date(2025, 1, 4) + timedelta(weeks=week),
        "store": store,
        "product": product,
        "units": float(20 + 10 * place + (7 * week + 3 * place) % 11 + 15 * (week % 6 == 0)),
        "price": 1.5 if week % 6 == 0 else 2.0,
    }
    for week in range(30)
    for place, store in enumerate(STORES["store"])
    for product in ("tea", "=1+1")
)
DAYS = [
    (date(2025, 1, 6) + timedelta(day), store, product, 1 + (3 * day + 5 * place) % 7, 1.5 if day % 10 == 0 else 2.0)
    for day in range(31)
    for place, store in enumerate(["007", "8"])
    for product in ("tea", "=1+1")
]
DAILY = "date,store,product,units,price"


def fill(workspace):
    """Load the sales with one wrong figure and one bad row, correct the figure, then forecast and backtest."""
    from flows.backtest import backtest_flow
    from flows.forecast import forecast_flow
    from flows.load import load_flow

    root = workspace.root
    STORES.write_csv(root / "stores.csv")
    wrong = SALES.with_columns(units=pl.when(pl.row_index() == 0).then(999.0).otherwise("units"))
    (root / "sales.csv").write_text(wrong.write_csv() + "never,7,tea,1,2\n")
    SALES.head(8).write_csv(root / "correction.csv")
    load_flow(str(root), sales=["sales.csv"], stores="stores.csv", drivers=["price"])
    load_flow(str(root), sales=["correction.csv"])
    forecast_flow(str(root), quantiles=[0.5, 0.95])
    backtest_flow(str(root), weeks=4, methods=["casp", "last-week"])


def fill_daily(workspace):
    """Load days with one wrong figure and one bad row, correct the figure, and pull a file that overlaps them."""
    write(workspace, "stores.csv", [("007", "NA"), ("8", "West")], "store,chain")
    january = [(*DAYS[0][:3], 999, DAYS[0][4]), *DAYS[1:80], "never,8,tea,1,2"]
    load(workspace, write(workspace, "january.csv", january, DAILY), stores="stores.csv", drivers=["price"])
    load(workspace, write(workspace, "correction.csv", DAYS[:1], DAILY))
    write(workspace, "incoming/february.csv", DAYS[72:], DAILY)
    load(workspace)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, prefect_session(Workspace(Path(folder))):
        for name, make in ((f"{current_format()}", fill), (f"{current_format()}-daily", fill_daily)):
            workspace = Workspace(Path(folder, name))
            workspace.root.mkdir()
            make(workspace)
            (FORMATS / f"{name}.duckdb.xz").write_bytes(lzma.compress(workspace.warehouse.read_bytes()))
