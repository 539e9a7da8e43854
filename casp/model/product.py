"""Every forecast asked of one product. A backtest is this same code, given more origins."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from casp.job import Job
from casp.model.arrays import Index
from casp.model.baseline.eta import Baseline
from casp.model.baseline.schedule import WEEKS_OF_HISTORY, last_fits
from casp.model.baseline.targets import NAIVE_METHODS, Span, Targets
from casp.model.demand.panel import Panel
from casp.model.demand.reading import WEEKS_TO_STOP, Demand, read_demand
from casp.model.fallback import recent_mean
from casp.model.results.columns import Results
from casp.model.uncertainty.outlook import Casp
from casp.model.uncertainty.side import Errors

NEW_FOR_WEEKS = 8
FLAGGED_FOR_WEEKS = 52


def forecast_product(job: Job, product: str, panel: Panel) -> Results:
    """Never fails on account of the model: the product then gets a labelled fallback."""
    results = Results(job, product, panel)
    try:
        with np.errstate(over="raise"):
            first_sale, fits = last_fits(panel)
            for fit in np.unique(fits[job.origins]).tolist():
                _from_one_fit(job, panel, results, job.origins[fits[job.origins] == fit], first_sale, fit)
    except Exception as error:
        results = Results(job, product, panel, failure=f"{type(error).__name__}: {error}")
        with np.errstate(all="ignore"):
            _plainly(job, panel, results, job.origins)
    return results


def _requests(job: Job, panel: Panel, origins: Index) -> Iterator[tuple[Span, Index]]:
    """Each span to forecast, with the origins that ask for it."""
    options = job.options
    given = np.logical_not(np.isnan(panel.drivers).all(axis=(0, 2)))
    planned = (given & (options.known_drivers or not job.is_backtest)).tolist()
    for first, last in dict.fromkeys(
        [*((week, week) for week in range(1, options.horizon + 1)), (1, options.lead_time)]
    ):
        by_span: dict[Span, list[int]] = {}
        for origin in origins.tolist():
            if job.wants(origin + last):
                by_span.setdefault(Span(first, tuple(planned[origin + first : origin + last + 1])), []).append(origin)
        yield from ((span, np.array(asking)) for span, asking in by_span.items())


def _plainly(job: Job, panel: Panel, results: Results, origins: Index) -> None:
    for span, asking in _requests(job, panel, origins):
        outlook = recent_mean(panel, results.hierarchy, span, asking, scoring=job.is_backtest)
        for method in job.options.methods:
            results.add(method, span, asking, outlook)


def _from_one_fit(job: Job, whole: Panel, results: Results, origins: Index, first_sale: int, fit: int) -> None:
    options = job.options
    start = max(first_sale, fit + 1 - max(WEEKS_OF_HISTORY, options.window + options.lag))
    learnt = fit + 1 - start
    if fit < 0:
        return _plainly(job, whole, results, origins)
    panel = whole.between(start, origins[-1] + 1 + job.reach)
    demand = read_demand(panel, learnt, options.absent_rows)
    if not (demand.units[:learnt] > 0).any():
        return _plainly(job, whole, results, origins)
    baseline = Baseline(panel, demand, learnt, options, job.catalogue.volatility[fit], job.catalogue.effects(fit))
    targets = Targets(panel, demand, baseline)
    next_week = Span(1, (bool(len(panel.drivers)),))

    @lru_cache(maxsize=2)
    def errors_of(span: Span, source: str) -> Errors:
        return Errors.of(targets.build(span, source), baseline, demand)

    for span, asking in _requests(job, whole, origins):
        for method in options.methods:
            source = method if method in NAIVE_METHODS else "casp"
            weekly = errors_of(next_week, source)
            model = Casp(method, errors_of(span, source), weekly, baseline, demand, results.hierarchy, options)
            outlook = model.forecast(asking - start, scoring=job.is_backtest)
            explained = source == "casp" and span.last == 1 and not job.is_backtest
            effects = targets.effects(asking[0] + 1 - start, planned=span.planned[0]) if explained else None
            results.add(method, span, asking, outlook, effects)
    if not job.is_backtest:
        _flag(results, panel, demand, baseline, start, int(origins[0]) - start)
    return None


def _flag(results: Results, panel: Panel, demand: Demand, baseline: Baseline, start: int, origin: int) -> None:
    def flag(name: str, weeks: Index, stores: Index) -> None:
        results.flag(name, start + weeks, stores, panel.units[weeks, stores])

    seen = baseline.observed[: origin + 1]
    first = seen.argmax(axis=0)
    new = np.flatnonzero(demand.selling[origin] & (first > origin - NEW_FOR_WEEKS) & (start + first > 0))
    flag("new", first[new], new)

    last = origin - (panel.units[origin::-1] > 0).argmax(axis=0)
    stopped = seen.any(axis=0) & ~demand.selling[origin] & (last > origin - FLAGGED_FOR_WEEKS)
    still_reports = panel.reported[: origin + 1][-WEEKS_TO_STOP:].any(axis=0)
    for name, chosen in (("closed", stopped & ~still_reports), ("delisted", stopped & still_reports)):
        flag(name, last[chosen], np.flatnonzero(chosen))

    weeks, stores = np.nonzero(baseline.suspect[: origin + 1])
    recent = weeks > origin - FLAGGED_FOR_WEEKS
    flag("suspect", weeks[recent], stores[recent])
