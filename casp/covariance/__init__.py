"""The dense estimators that CASP is compared with.

Each takes side information as `fit_spikes` does, and returns a stores x stores covariance and its number of factors.
"""

from casp.covariance.bcv import bcv
from casp.covariance.dense import MAX_DENSE_STORES, refuse_too_many_stores
from casp.covariance.factmle import factmle
from casp.covariance.poet import poet

__all__ = ["MAX_DENSE_STORES", "bcv", "factmle", "poet", "refuse_too_many_stores"]
