"""A run, in the steps that the flows share with the library.

Survey each batch of products; create the job; learn from its sample; run each batch; combine the batches' sums.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from casp.engine.batch import Batch, outlooks, run_batch, sum_adjustments
from casp.engine.combine import combine
from casp.engine.job import Job
from casp.engine.learn import Learnt, learn
from casp.model.tuning import Tuning
from casp.options import Options
from casp.survey import Survey, survey
from casp.tables import Tables
from casp.threads import cores

__all__ = [
    "Batch",
    "Job",
    "Learnt",
    "Survey",
    "combine",
    "learn",
    "outlooks",
    "run",
    "run_batch",
    "sum_adjustments",
    "survey",
]


def run(
    options: Options,
    sales: pl.DataFrame,
    given: Mapping[str, pl.DataFrame | None],
    *,
    drivers: Sequence[str] = (),
    backtest_weeks: int | None = None,
    inventory: bool = False,
    tuning: Tuning | None = None,
) -> Tables:
    """All the steps, on all the cores of this process."""
    whole = survey(sales, drivers)
    job = Job.create(
        options, whole, given, drivers=drivers, backtest_weeks=backtest_weeks, inventory=inventory, tuning=tuning
    )
    learnt = learn(job, sales.filter(pl.col("product").cast(pl.String).is_in(job.sample.implode())))
    sums = sum_adjustments(job, learnt, sales) if job.needs_adjustment_sums else None
    batch = run_batch(job, learnt, sales, adjustment_sums=sums, threads=cores())
    for (method, trace), products in Counter((method, trace) for method, _, trace in batch.failures).items():
        logging.getLogger("casp").error("%s failed on %d products, which got a fallback:\n%s", method, products, trace)
    if 2 * len(batch.failures) > len(job.options.methods) * batch.tables.models["product"].n_unique():
        raise RuntimeError(f"the model failed on most products, the first time like this:\n{batch.failures[0][2]}")
    return Tables.concat([batch.tables, combine(job, [batch.sums])])
