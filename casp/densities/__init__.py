"""Predictive densities for Y ~ N(theta, v_y I) given X ~ N(theta, v_x I), and their risks (Xu and Zhou, 2011)."""

from casp.densities.harmonic import HarmonicDensity, harmonic
from casp.densities.normal import Mixture, NormalDensity
from casp.densities.risk import flat_risk, harmonic_risk, kl_risk, minimax_range, oracle_gap, oracle_risk, plug_in_risk
from casp.densities.shrinkage import (
    empirical_bayes,
    flat,
    james_stein_factor,
    marginal_mle,
    multiple_shrinkage,
    oracle,
    plug_in,
)

__all__ = [
    "HarmonicDensity",
    "Mixture",
    "NormalDensity",
    "empirical_bayes",
    "flat",
    "flat_risk",
    "harmonic",
    "harmonic_risk",
    "james_stein_factor",
    "kl_risk",
    "marginal_mle",
    "minimax_range",
    "multiple_shrinkage",
    "oracle",
    "oracle_gap",
    "oracle_risk",
    "plug_in",
    "plug_in_risk",
]
