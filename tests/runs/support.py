"""A small simulated retailer, and ways to load it and to read back what a run stored."""

import polars as pl
from polars.testing import assert_frame_equal

import casp
from tasks.simulation.retailer import DRIVERS, Retailer
from tasks.warehouse import connect

RETAILER = Retailer(stores=12, chains=3, products=3, weeks=40, seed=1)
SALES = RETAILER.sales()
STORES = RETAILER.store_table().drop("region")
WEEKS = SALES["week"].unique().sort().to_list()


def load(workspace, sales):
    from flows.load import load_flow

    sales.write_parquet(workspace.root / "sales.parquet")
    STORES.write_csv(workspace.root / "stores.csv")
    load_flow(str(workspace.root), sales=["sales.parquet"], stores="stores.csv", drivers=list(DRIVERS))


def library_forecast(sales, **options):
    return casp.forecast(sales, STORES, drivers=DRIVERS, **options)


def library_backtest(**options):
    return casp.backtest(SALES, STORES, drivers=DRIVERS, **options)


def stored(workspace, run_id, table):
    with connect(workspace) as connection:
        return connection.table(table).pl().filter(run_id=run_id).drop("run_id")


def assert_same(table, expected):
    keys = [column for column in table.columns if not table[column].dtype.is_float() or column == "quantile"]
    keys = [key for key in keys if table[key].dtype != pl.List]
    assert table.height
    assert_frame_equal(table.sort(keys), expected.select(table.columns).sort(keys), check_dtypes=False, rel_tol=1e-9)
