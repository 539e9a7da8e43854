"""The methods: each one's baseline, its estimate of the stores' covariance, and its prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from casp.model.arrays import Array
from casp.model.baseline import naive
from casp.model.uncertainty import shrinkage
from casp.model.uncertainty.covariances import Estimator
from casp.options import Options
from casp.paper.spikes import Spikes, fit_spikes


def _spiked(side: Array, k: int | None, *, corrected: bool = True) -> Spikes:
    return fit_spikes(side, k=k, corrected=corrected)


def _dense(name: str, side: Array, k: int | None) -> Spikes:
    from casp import covariance  # only these comparisons need it

    if k == 0 or len(side) < 3:
        return fit_spikes(side, k=k)
    factors = () if name == "bcv" else (fit_spikes(side).k if k is None else k,)  # bcv finds its own K
    return Spikes.from_covariance(*getattr(covariance, name)(side, *factors))


@dataclass(frozen=True)
class Method:
    """With a `plain_baseline`, a method has normal errors of its own past size, and the other fields are not used."""

    plain_baseline: Callable[[Array, int], Array] | None = None
    covariance: Estimator = _spiked
    prior: shrinkage.PriorLearner = shrinkage.best_on_past_weeks
    revise_prior: shrinkage.PriorReviser | None = None
    shrinkage_factors: bool = True
    is_dense: bool = False  # holds a stores x stores matrix

    def under(self, options: Options) -> "Method":
        if "shrinkage" in options.without:
            return replace(self, prior=shrinkage.no_prior, revise_prior=None)
        if options.prior == "marginal-likelihood" and self.prior is shrinkage.best_on_past_weeks:
            return replace(self, revise_prior=partial(shrinkage.most_likely, beta=options.beta))
        return self


METHODS = {
    "casp": Method(),
    "casp-step1": Method(shrinkage_factors=False),
    "naive-factor": Method(covariance=partial(_spiked, corrected=False)),
    **{name: Method(covariance=partial(_dense, name), is_dense=True) for name in ("poet", "bcv", "factmle")},
    "unshrunk": Method(prior=shrinkage.flat_prior),
    "james-stein": Method(prior=shrinkage.no_prior, revise_prior=shrinkage.james_stein),
    "last-week": Method(naive.last_week),
    "seasonal-naive": Method(naive.last_year),
    "moving-average": Method(naive.moving_average),
}
FALLBACK = METHODS["moving-average"]
