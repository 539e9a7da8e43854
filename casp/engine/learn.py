"""Learn from the sample, once for each fit that a job needs."""

import hashlib
import pickle
from collections.abc import MutableMapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import casp
from casp.engine.job import Job
from casp.engine.sampling import thinned
from casp.model.arrays import Index
from casp.model.context import Context, Window
from casp.model.demand.block import Block, Rows
from casp.model.learning import FAR_WEEKS, Fit
from casp.model.schedule import weeks_learnt
from casp.model.uncertainty.horizons import FAR_WEEK
from casp.threads import one_blas_thread, side_by_side

_SHAPING_OPTIONS = {"methods", "country", "absent_rows", "window", "lag", "k", "tau", "beta", "prior", "without"}


@dataclass(frozen=True)
class Learnt:
    fits: dict[int, tuple[Fit, Context]]  # by week
    lent: pl.DataFrame  # the sales of predecessors and look-alikes


def learn(job: Job, sample: pl.DataFrame, kept: MutableMapping[str, bytes] | None = None) -> Learnt:
    """`sample` holds the sales of `job.sample`. A fit that `kept` has, from the same sales, is not learnt again."""
    catalogue, overview = job.catalogue, job.overview
    assert overview is not None
    rows = catalogue.rows(job.columns.with_flags(sample), "units", "out_of_stock")
    own = None if (eta := job.inputs.get("eta")) is None else catalogue.rows(eta, "forecast")

    def of(sales: Rows, products: Index, first: int, last: int) -> Rows:
        return sales.select(np.isin(sales.product, products) & (sales.week >= first) & (sales.week <= last))

    def one(week: int) -> tuple[Fit, Context] | None:
        start, far = max(week + 1 - weeks_learnt(job.options), 0), job.reach > 1
        window = Window(catalogue, range(start, week + 1 + FAR_WEEKS[-1]), week + 1 - start)
        sampled = thinned(of(rows, overview.samples[week], start, week), job.units[: len(catalogue.stores)])
        block = window.block(sampled, None, own and own.select(own.week <= week))
        summed = window.block(of(overview.sales, overview.members[week], start, week))
        if block is None or summed is None:
            return None
        if kept is not None and (key := _fingerprint(window, block, summed, far)) in kept:
            fit: Fit = pickle.loads(kept[key])
        else:
            fit = Fit.learn(window, block, summed, far=far)
            if kept is not None and not any(isinstance(found, str) for found in fit.reaches[-1].methods.values()):
                kept[key] = pickle.dumps(fit)
        window = Window(catalogue, range(start, job.origins[week][-1] + 1 + job.reach), window.learnt)
        summed = window.block(of(overview.sales, overview.members[week], start, catalogue.weeks), overview.plan)
        assert summed is not None
        last_origin = catalogue.weeks - 1 - start if job.run == "forecast" else None
        families = window.families(summed, fit.usual_step, fit.effects)
        return fit, Context.of(window, families, fit.prototypes, max(job.reach, FAR_WEEK) if far else 1, last_origin)

    with one_blas_thread():
        fits = dict(zip(job.origins, side_by_side(one, list(job.origins)), strict=True))
    lenders = catalogue.life_cycles.products.lenders["lender"]
    lent = sample.filter(pl.col("product").cast(pl.String).is_in(lenders.implode())) if len(lenders) else sample.clear()
    return Learnt({week: found for week, found in fits.items() if found is not None}, lent)


@cache
def _code() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(casp.__file__).parent.rglob("*.py")))


def _fingerprint(window: Window, block: Block, summed: Block, far: bool) -> str:
    """Of all that a fit reads. Ids stand in it by name, as their positions move when others are added."""
    catalogue, past = window.catalogue, slice(window.learnt)
    stores = np.flatnonzero(window.trade.reported[past].any(axis=0))
    sums = catalogue.hierarchy.matrix[:, stores].tocsr()
    digest = hashlib.blake2b(_code(), digest_size=16)
    settings = catalogue.options.model_dump(include=_SHAPING_OPTIONS), catalogue.tuning, catalogue.drivers, far
    digest.update(
        repr((settings, catalogue.date(window.weeks.start), catalogue.stores.gather(stores).to_list())).encode()
    )
    arrays: list[np.ndarray] = [
        window.trade.size[past, stores],
        window.trade.surprise[past, stores],
        sums.data,
        sums.indices,
        np.unique(sums.indptr),
    ]
    for part in (block, summed):
        digest.update(repr(catalogue.products[part.products].rows()).encode())
        arrays += [
            np.searchsorted(stores, part.stores),
            part.by_product.of,
            part.units[past],
            part.drivers[:, past],
            part.out_of_stock[past],
        ]
        arrays += [] if part.own_forecast is None else [part.own_forecast[past]]
    for values in arrays:
        digest.update(np.nan_to_num(values.astype(np.float32), nan=-1e30).tobytes())
    return digest.hexdigest()
