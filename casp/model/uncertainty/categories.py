"""Forecasts of categories: sums of products, whose errors have a spiked covariance just as stores' have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from casp.model.arrays import Array, Groups, Index, ratio, zero_gaps
from casp.model.hierarchy import UNASSIGNED, Sums
from casp.model.methods import METHODS
from casp.model.uncertainty.covariances import Covariances
from casp.model.uncertainty.marginals import Distribution
from casp.model.uncertainty.shapes import Moments, Shapes

GROUPINGS = ("category", "department")
_USUAL_CORRELATION = 0.1  # between the errors of a category's products
_COVARIANCE_PRIOR = 8.0  # the weight of the spiked covariance beside a sum's own past errors
_OWN_SPIKES = 8  # products, from which a category's eigenvectors are its own


@dataclass(frozen=True)
class CategoryPart:
    """One block's share, under one fit and method. Its series are products in the units above stores."""

    fit: int
    method: str
    products: Index  # (series,): positions in the catalogue
    units: Index  # (series,): rows of the hierarchy's labels
    errors: Array  # (weeks up to the fit, series), in units of sales; NaN where there is none
    targets: tuple[tuple[int, int], ...]  # origins and weeks ahead
    forecasts: Array  # (targets, 6, series): step, mean and deviation, the last two as scored, and the actual sales


def category_sums(
    parts: Sequence[CategoryPart], groups: pl.Series, total: int
) -> Iterator[tuple[tuple[int, int], pl.Series, Index, Distribution, Distribution, Array]]:
    """For each target of parts that share a fit and a method: the sums' groups and units, their forecasts, those as
    scored, and the sales. `groups` has each product's group, and `total` is the unit of all stores."""
    products, units, errors, forecasts = (
        np.concatenate([getattr(part, name) for part in parts], axis=-1)
        for name in ("products", "units", "errors", "forecasts")
    )
    names = groups.fill_null(UNASSIGNED).gather(products)
    group = names.rank("dense").to_numpy().astype(np.intp) - 1
    order = np.lexsort((units, products, group))
    products, units, errors, forecasts, group = (v[..., order] for v in (products, units, errors, forecasts, group))
    keys, rows = np.unique(group * (total + 1) + units, return_inverse=True)
    matrix = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
    sums = Sums(matrix, keys % (total + 1), np.zeros(len(keys), dtype=np.intp), Groups(keys // (total + 1)))

    # How products err together is learnt from their totals. Each sum's own record then sets its scale.
    counted = ~np.isnan(errors)
    usual, totals = (
        np.sqrt(ratio((zero_gaps(errors) ** 2).sum(axis=0), counted.sum(axis=0))),
        np.flatnonzero(units == total),
    )
    by_group, active = Groups(group[totals]), usual[totals] > 0
    side = np.clip(errors[:, totals] / np.where(active, usual[totals], np.nan), -5, 5)
    expected, estimator = np.full(len(by_group), _USUAL_CORRELATION), METHODS["casp"].covariance
    found = Covariances.fit(
        side, by_group, np.ones_like(active), by_group.sum(active) >= _OWN_SPIKES, expected, estimator, None
    )
    product = np.cumsum(np.diff(products, prepend=products[0]) != 0)
    covariances = replace(found, by_product=Groups(group), vectors=found.vectors[product])
    modelled = covariances.summed_variance(sums, counted * usual)
    prior = _COVARIANCE_PRIOR * modelled.max(axis=0, initial=0) + 1e-300
    scale = ((sums.sum(zero_gaps(errors)) ** 2).sum(axis=0) + prior) / (modelled.sum(axis=0) + prior)

    labels = names.unique().sort().gather(sums.by_product.of)
    for target, (step, *moments, actual) in zip(parts[0].targets, forecasts, strict=True):
        shared = sums.sum(step) / np.maximum(sums.sum(step > 0), 1)
        shared *= np.isclose(sums.sum(step**2), shared * sums.sum(step), atol=0) & (
            sums.sum((step == 0) & (moments[0] > 0)) == 0
        )
        made = []
        for mean, deviation in (moments[:2], moments[2:]):
            centre, variance = sums.sum(mean), scale * covariances.summed_variance(sums, deviation[None])[0]
            grain = np.where(shared > 0, shared, 1e-4 * centre + (centre == 0))
            made.append(Distribution(Shapes.typical().knots(Moments(centre, variance, grain, shared)), centre, shared))
        yield target, labels, sums.units, made[0], made[1], sums.sum_reported(actual)
