"""What takes all the batches: the categories' forecasts."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import numpy as np
import polars as pl

from casp.engine.job import Job
from casp.model.arrays import Array
from casp.model.results.parts import Part, stacked
from casp.model.uncertainty.categories import GROUPINGS, CategoryPart, category_sums
from casp.tables import Tables, as_table
from casp.threads import one_blas_thread


def combine(job: Job, sums: Iterable[list[CategoryPart]]) -> Tables:
    """`sums` are those of every batch."""
    catalogue, alike, frames = job.catalogue, defaultdict(list), []
    for part in (part for parts in sums for part in parts):
        alike[part.fit, part.method].append(part)
    labels = catalogue.hierarchy.labels
    groupings = [name for name in GROUPINGS if catalogue.products[name].is_not_null().any()]
    with one_blas_thread():
        for (_, method), parts in alike.items():
            for grouping in groupings:
                found = list(category_sums(parts, catalogue.products[grouping], len(labels) - 1))
                _, names, units, *_ = found[0]
                series, rows = labels[units].with_columns(category=names), []
                wanted: list[Array | float] = [*sorted(set(job.options.quantiles))] or [_aims(job, series, grouping)]
                for ((origin, ahead), *_, made, scored, actual), quantile in product(found, wanted):
                    columns = {
                        "method": method,
                        "grouping": grouping,
                        "origin": catalogue.date(origin),
                        "week": catalogue.date(origin + ahead),
                        "horizon": ahead,
                        "mean": made.mean,
                        "actual": actual,
                        "quantile": quantile,
                        "forecast": made.quantile(quantile),
                        "scored_forecast": scored.quantile(quantile) + 0 * actual,
                    }
                    rows.append(Part(np.arange(len(series)), columns))
                frames.append(stacked(series, rows))
    return Tables(category_forecasts=as_table("category_forecasts", pl.concat(frames))) if frames else Tables()


def _aims(job: Job, rows: pl.DataFrame, grouping: str) -> Array:
    """Each row's service level: that of the most particular rule for its category or chain."""
    probability = np.full(len(rows), job.options.probability)
    for rule in sorted(job.options.overrides, key=lambda rule: (rule.category is not None, rule.chain is not None)):
        if rule.product is None and (rule.category is None or grouping == "category"):
            fits = [
                rows[name].eq_missing(value).to_numpy()
                for name in ("category", "chain")
                if (value := getattr(rule, name))
            ]
            probability[np.all(fits, axis=0)] = rule.probability
    return probability
