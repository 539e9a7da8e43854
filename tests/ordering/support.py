"""Outlooks with known demand, and the orders that follow from them."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy import sparse

from casp.inputs.checked import Inputs, Sold
from casp.model.results.outlook import PAST_WEEKS, Outlook
from casp.model.uncertainty.joint import JointDemand
from casp.options import Options
from casp.ordering.desk import OrderDesk, check_orders
from casp.tables import Tables
from schemas.outputs import check_table

ORIGIN = date(2025, 1, 6)
WEEKS = 14


def week(ahead):
    return ORIGIN + timedelta(weeks=ahead)


def outlook_of(means, *, dispersion=0.0, persistence=0.0, past=None, actual=None, origin=ORIGIN):
    """`means` maps (product, store) to a weekly mean, or to a list whose last one goes on. All are in chain "north"."""
    products = sorted({product for product, _ in means})
    rows = [(product, "store", store, "north") for product, store in means]
    rows += [(product, "chain", "north", "north") for product in products]
    above = sparse.csr_array([[float(product == of) for of, _ in means] for product in products])
    mean = np.array([np.pad(np.atleast_1d(m), (0, WEEKS), "edge")[:WEEKS] for m in means.values()], dtype=float)
    mean = np.vstack([mean, above @ mean])
    usual = np.rint(np.repeat(mean[:, :1], PAST_WEEKS, axis=1))
    past = usual if past is None else np.vstack([past, above @ past])
    came = np.full(mean.shape, np.nan)
    if actual is not None:
        came[: len(means), 0] = actual
    return Outlook(
        "casp",
        origin,
        pl.DataFrame(rows, schema=["product", "level", "unit", "chain"], orient="row"),
        above,
        np.ones(len(rows), dtype=bool),
        JointDemand.negative_binomial(mean, dispersion, persistence),
        np.ones(mean.shape),
        past,
        came,
    )


def inputs_of(outlook, **files):
    stores = outlook.series.filter(level="store").select(store="unit", chain="chain").unique()
    sold = Sold(stores["store"].sort(), outlook.series["product"].unique().sort(), outlook.origin)
    frames = {name: rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows) for name, rows in files.items()}
    return Inputs.checked({"stores": stores} | frames, sold)


def tables_of(outlook, files, **options):
    options, inputs = Options.checked(options), inputs_of(outlook, **files)
    notes = pl.DataFrame({"note": [*inputs.notes, *check_orders(options, inputs)]}, schema={"note": pl.String})
    tables = OrderDesk(outlook.series, options, inputs).tables(outlook)
    return Tables.concat([Tables(notes=notes), Tables(**{name: check_table(name, t) for name, t in tables.items()})])


def order_of(mean, stock, files=None, *, dispersion=0.0, **options):
    """The row of `orders` for one store's tea."""
    outlook = outlook_of({("tea", "s1"): mean}, dispersion=dispersion)
    files = {"stock": [{"store": "s1", "product": "tea"} | stock]} | (files or {})
    return tables_of(outlook, files, **options).orders.row(0, named=True)
