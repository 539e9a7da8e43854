"""Many products' results as one frame for each table: frames are slow to make by the thousand."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from casp.job import Job
from casp.model.hierarchy import STORE
from casp.model.results.columns import Results
from casp.tables import SCHEMAS, Tables


def assemble(job: Job, products: Sequence[Results]) -> Tables:
    frames = {table: _frame(job, products, table) for table in {table for one in products for table in one.parts}}
    models = [model for product in products for model in product.models]
    return Tables(**frames, models=pl.DataFrame(models, schema=SCHEMAS["models"]))


def _frame(job: Job, products: Sequence[Results], table: str) -> pl.DataFrame:
    parts = [(number, part) for number, product in enumerate(products) for part in product.parts.get(table, ())]
    columns = {name: np.concatenate([part[name] for _, part in parts]) for name in parts[0][1]}
    owners = np.repeat([number for number, _ in parts], [len(part["unit"]) for _, part in parts])
    labels = job.units.select("level", "unit")[columns.pop("unit")]
    named = pl.DataFrame({"product": [one.product for one in products], "status": [one.status for one in products]})
    series = {STORE: labels["unit"]} | labels.to_dict() | named[owners].to_dict()
    if "method" in columns:
        series["method"] = pl.Series(job.options.methods).gather(columns.pop("method"))
    schema = SCHEMAS[table]
    series |= {name: pl.Series(values, dtype=schema[name], nan_to_null=True) for name, values in columns.items()}
    unfilled = {name: pl.lit(None, dtype) for name, dtype in schema.items() if name not in series}
    return pl.DataFrame(series).with_columns(**unfilled).select(list(schema))
