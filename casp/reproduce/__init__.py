"""The simulations of the CASP paper and the risk curves of Xu and Zhou, as tables. `plots` draws them."""

from casp.reproduce.experiments import EXPERIMENTS, SIDE_WEEKS
from casp.reproduce.risk_curves import risk_curves
from casp.reproduce.simulation import excess_risks

__all__ = ["EXPERIMENTS", "SIDE_WEEKS", "excess_risks", "risk_curves"]
