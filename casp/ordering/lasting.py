"""How much of an order can still be sold after a given week, before its shelf life, its season or its sales end."""

import numpy as np

from casp.model.arrays import Array
from casp.ordering.cohort import Cohort

LONGEST_HOLD = 52  # weeks: stock that would last longer is as good as unsold


def sales_to_come(cohort: Cohort, week: int) -> Array:
    """(series,): the mean demand from this week until the order can no longer be sold. The last mean goes on."""
    mean, terms = cohort.demand.mean, cohort.terms
    end = np.minimum(terms.weeks_left, cohort.arrival + np.minimum(terms.shelf_life, LONGEST_HOLD))
    weeks = np.arange(mean.shape[1])
    seen = (mean * ((weeks >= week) & (weeks < end[:, None]))).sum(axis=1)
    sales: Array = seen + mean[:, -1] * np.maximum(end - mean.shape[1], 0)
    return sales
