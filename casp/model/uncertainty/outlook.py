"""CASP on one target: from eta and its past errors to the distributions of stores and of the units above them."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from casp.model.arrays import TINY, Array, Index, Mask, carry_forward, ratio
from casp.model.baseline.eta import Baseline
from casp.model.baseline.targets import NAIVE_METHODS
from casp.model.demand.reading import Demand
from casp.model.hierarchy import WEIGHTED, Hierarchy
from casp.model.uncertainty import rules, shapes
from casp.model.uncertainty.distribution import SCORES, Distribution, growth
from casp.model.uncertainty.lumpy import Record
from casp.model.uncertainty.shapes import Shapes, headroom
from casp.model.uncertainty.side import Errors
from casp.model.uncertainty.spread import WIDEST, typical_size
from casp.options import Options
from casp.paper.aggregation import Matrix
from casp.paper.prediction import Prediction, predict
from casp.paper.spikes import Spikes


@dataclass(frozen=True)
class Forecasts:
    """Distributions for the (origins, units) of one target."""

    distribution: Distribution
    listed: Mask
    actual: Array
    scored: Distribution  # over the stores that reported
    shrinkage_factor: Array
    unshrunk_mean: Array


@dataclass(frozen=True)
class Outlook:
    stores: Forecasts
    aggregates: Forecasts
    fits: list[tuple[Spikes, rules.Prior, int]]  # by origin, with the weeks of side information


class Casp:
    """Learns the prior and the calibration from the baseline's first weeks, then forecasts from any later origin."""

    def __init__(
        self,
        method: str,
        errors: Errors,
        weekly: Errors,
        baseline: Baseline,
        demand: Demand,
        hierarchy: Hierarchy,
        options: Options,
    ) -> None:
        """`weekly` holds the one-week errors, from which X comes at any horizon."""
        self._method, self._errors, self._demand = method, errors, demand
        self._hierarchy, self._options, self._baseline = hierarchy, options, baseline
        self._known = errors.known
        self._last_learnt = baseline.learnt - 1
        self._calibrated = "calibration" not in options.without

        stores = np.flatnonzero(baseline.importance > 0)
        self._first_fit = (
            stores,
            rules.fit_covariance(method, errors.side(self._last_learnt, options)[:, stores], options),
        )
        spikes = self._first_fit[1]
        latest = np.where(np.isnan(weekly.standard), 0.0, np.clip(weekly.standard, -3, 3))  # a gap is no news
        news = {retention: rules.latest_errors(latest, retention) for retention in rules.RETENTIONS}
        pairs = {retention: x[: self._known, stores] for retention, x in news.items()}
        following = errors.between(0, self._known)[:, stores]
        self._prior = rules.choose_prior(method, spikes, pairs, following, options)
        self._news = news[self._prior.retention]
        self._learn_from_past(stores, spikes)

    def _predict(self, spikes: Spikes, prior: rules.Prior, x: Array, aggregation: "Matrix | None" = None) -> Prediction:
        tau, shrink = prior.tau(spikes), self._method != "casp-step1"
        return predict(spikes, x, eta=0.0, tau=tau, beta=prior.beta, aggregation=aggregation, shrink=shrink)

    def _learn_from_past(self, stores: Index, spikes: Spikes) -> None:
        """Replay every origin with the first fit, to see how the errors of stores and aggregates compare with it."""
        errors, target, hierarchy, baseline = self._errors, self._errors.target, self._hierarchy, self._baseline
        shift = np.zeros_like(errors.scale)
        if self._method != "james-stein":
            shift[:, stores] = self._predict(spikes, self._prior, self._news[:, stores]).mean
        room = headroom(target.centre, target.offset, errors.scale)
        self._store_shapes = self._shapes(errors.standard - shift, room, baseline.importance, shapes.OF_STORES)
        self._store_group = self._store_shapes.group(room)

        counted = ~np.isnan(errors.standard)
        centre = target.centre * np.exp(errors.scale * shift)
        self._supplied_bias = target.supplied_bias(centre, self._known * self._calibrated)
        shifted_mean = self._shifted_mean(centre, errors.scale, self._store_group, target.supplied) * counted
        vectors = np.zeros((len(baseline.size), len(spikes.eigenvalues)))
        vectors[stores] = spikes.vectors
        noise, strengths = spikes.weights(lambda eigenvalues: eigenvalues)
        variance = hierarchy.past_variance(shifted_mean * errors.scale, vectors, noise, strengths)
        expected = hierarchy.sum(shifted_mean)
        spread = np.sqrt(variance) / np.where(expected > 0, expected, np.nan) + TINY
        came = hierarchy.sum(np.where(counted, target.units + target.offset, 0.0))
        standard = np.log(np.where(expected > 0, came, np.nan) / self._median(expected, spread)) / spread

        size = hierarchy.sum(baseline.size * (baseline.importance > 0))
        importance = np.sqrt(size / size.max())
        self._correction = np.ones(len(size))
        if self._calibrated:
            for units in hierarchy.levels.values():
                self._correction[units] = typical_size(standard[: self._known, units], importance[units])
        offset = hierarchy.sum(target.offset * counted)
        room = headroom(expected, offset, spread)
        past = slice(self._known * self._calibrated)
        self._store_record = Record.learn(
            (target.units + target.offset)[past], target.centre[past], target.offset[past], target.lag
        )
        self._record_above = Record.learn(came[past], self._median(expected, spread)[past], offset[past], target.lag)
        self._shapes_above = self._shapes(standard / self._correction, room, importance, shapes.OF_AGGREGATES)

    def _shapes(self, standard: Array, room: Array, importance: Array, doubt: shapes.Doubt) -> Shapes:
        if not self._calibrated:
            return Shapes.normal()
        learnt = Shapes.learn(standard[: self._known], room[: self._known], importance, doubt)
        if self._method in NAIVE_METHODS:
            return Shapes(learnt.bounds, learnt.quantiles - learnt.quantiles[:, [len(SCORES) // 2]])
        return learnt

    def _shifted_mean(self, centre: Array, spread: Array, group: Index, supplied: Mask) -> Array:
        """The mean of sales plus the offset.

        The baseline is a median, which lies below it. A naive method's forecast, or the user's, is a mean already.
        """
        if self._method in NAIVE_METHODS:
            return centre
        return centre * np.where(supplied, self._supplied_bias, growth(self._store_shapes.quantiles, group, spread))

    def _median(self, mean: Array, spread: Array) -> Array:
        return mean if self._method in NAIVE_METHODS else mean / np.sqrt(1 + spread**2)

    def forecast(self, origins: Index, *, scoring: bool) -> Outlook:
        target, demand, hierarchy = self._errors.target, self._demand, self._hierarchy
        listed = demand.listed[origins]
        is_open = demand.selling[origins] & (target.weeks_open[origins] > 0)
        uncertain = is_open & ~demand.steady[origins]
        scale = np.sqrt(self._errors.scale[origins] ** 2 + target.left_out[origins]) * uncertain
        offset = target.offset[origins] * uncertain
        centre = target.centre[origins] * uncertain
        if (is_open & ~uncertain).any():
            steady = carry_forward(demand.units)[origins] * target.weeks_open[origins]
            centre = np.where(is_open & ~uncertain, steady, centre)
        actual = np.where(listed & scoring, target.outcome[origins], np.nan)
        reported = ~np.isnan(actual)
        group = self._store_group[origins]
        before = self._shifted_mean(centre, scale, group, target.supplied[origins] & uncertain)

        shift, factor = np.zeros(centre.shape), np.ones(centre.shape)
        variance, scored_variance, factor_above = (np.zeros((len(origins), len(hierarchy.units))) for _ in range(3))
        fits = []
        for row, origin in enumerate(origins):
            stores = np.flatnonzero(self._baseline.observed[: origin + 1].any(axis=0))
            side = self._errors.side(origin, self._options)[:, stores]
            unchanged = origin == self._last_learnt and np.array_equal(stores, self._first_fit[0])
            spikes = self._first_fit[1] if unchanged else rules.fit_covariance(self._method, side, self._options)
            x = self._news[origin, stores]
            prior = rules.james_stein_prior(spikes, x, self._prior) if self._method == "james-stein" else self._prior
            fits.append((spikes, prior, len(side)))
            weights = (before * scale)[row, stores]
            shift[row, stores], factor[row, stores], variance[row], factor_above[row] = self._shrink(
                spikes, prior, x, stores, weights
            )
            scored_variance[row] = variance[row]
            if scoring and not reported[row, stores][weights > 0].all():
                scored_variance[row] = self._shrink(spikes, prior, x, stores, weights * reported[row, stores])[2]

        moved = np.exp(scale * shift)
        mean = np.maximum(before * moved - offset, 0)
        step = np.broadcast_to(demand.step[origins, None], mean.shape)
        by_store = Distribution(centre * moved, scale, offset, mean, step, group, self._store_shapes.quantiles)
        by_store = self._store_record.blend(by_store)
        unshrunk = np.maximum(before - offset, 0)
        summed = self._summed(origins, by_store, variance, listed)
        return Outlook(
            Forecasts(by_store, listed, actual, by_store, factor, unshrunk),
            Forecasts(
                summed,
                hierarchy.any(listed),
                hierarchy.sum_reported(actual),
                self._summed(origins, by_store, scored_variance, reported) if scoring else summed,
                factor_above,
                hierarchy.sum(unshrunk),
            ),
            fits,
        )

    def _shrink(
        self, spikes: Spikes, prior: rules.Prior, x: Array, stores: Index, weights: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Stores' shifts and shrinkage factors, then aggregates' variances and shrinkage factors.

        Each level has its own estimate of the shift. The stores meet them all part of the way, and every level's
        mean is then the sum of its stores'.
        """
        own, unit = self._predict(spikes, prior, x), weights.max() or 1.0
        shifts, above = [own.mean], []
        for level in self._hierarchy.levels:
            matrix = self._hierarchy.weighted(level, stores, weights / unit)
            above.append(self._predict(spikes, prior, x, matrix))
            if level != WEIGHTED:
                squares = cast(Array, matrix * matrix).sum(axis=1)  # a sparse array sums alike
                gap = ratio(above[-1].mean - matrix @ own.mean, squares)
                shifts.append(own.mean + gap @ matrix)
        variance = np.concatenate([level.variance for level in above]) * unit**2
        return np.mean(shifts, axis=0), own.shrinkage, variance, np.concatenate([level.shrinkage for level in above])

    def _summed(self, origins: Index, stores: Distribution, variance: Array, included: Mask) -> Distribution:
        mean, offset = (self._hierarchy.sum(values * included) for values in (stores.mean, stores.offset))
        # Past errors hold theta's variance as well as Sigma's, so the gain's share of the variance is not added again.
        spread = np.sqrt(variance / (1 + self._gain())) / np.where(mean + offset > 0, mean + offset, 1.0)
        step = np.repeat(stores.step[:, :1], mean.shape[1], axis=1)
        if WEIGHTED in self._hierarchy.levels:
            step[:, self._hierarchy.levels[WEIGHTED]] = 0
        corrected = np.minimum(spread * self._correction, WIDEST)
        group = self._shapes_above.group(headroom(mean + offset, offset, spread))
        return self._record_above.blend(
            Distribution(
                self._median(mean + offset, spread), corrected, offset, mean, step, group, self._shapes_above.quantiles
            )
        )

    def _gain(self) -> float:
        tau = 0.0 if self._method == "james-stein" else self._prior.relative_tau
        return 1 - 1 / (1 + tau)
