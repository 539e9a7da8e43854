"""Every constant of the model that was chosen by trial, by stage. Pass another `Tuning` to experiment.

A retention is the weight of a week beside the one after it. A prior's weight is in the units of evidence that it names.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DemandTuning:
    dry_spell_chance: float = 0.002  # a run without sales that is rarer than this is no longer low demand
    rate_retention: float = 0.98  # of the record against which such a run is judged
    return_chances: tuple[float, ...] = (0.5, 0.35, 0.25, 0.18, 0.12)  # of selling again, by weeks off sale; then 0
    season_agreement: float = 0.5  # the overlap of two years' weeks on sale, and off it, that makes a line seasonal
    suspect_jump: float = 12.0  # times a store's nearby sales: a slipped digit, or a case counted as its units


@dataclass(frozen=True)
class EffectTuning:
    retention: float = 0.9  # both ways, of the level that a driver's effect is measured against
    stores: int = 32  # of a product, beyond which more add little
    store_correlation: float = 0.6  # between stores' errors, which limits what many stores count for
    calendar: float = 5.0  # times its typical variance, which feasts and paydays may take from the drivers
    lift_weight: float = 0.5  # a power of the lift: promotion weeks sell more, so their errors cost more
    elasticity: float = -1.0  # expected of a price before any has changed
    prior_products: float = 3.0  # the weight of the built-in prior beside the catalogue's products
    category_products: float = 3.0  # the weight of the catalogue's effects beside a category's products


@dataclass(frozen=True)
class LevelTuning:
    retention: float = 0.94  # of a store's share of a product; quicker moves are left to the correction
    prior_sales: float = 4.0  # the weight, in units sold, of a store's size as its share
    dispersion: float = 0.1  # the relative variance expected of a store's week, beside a Poisson's
    dispersion_retention: float = 0.97
    odd_week: float = 4.0  # standard deviations, up to which a week counts in full
    break_score: float = 8.0  # summed standard deviations of a run of large errors, from which the level starts anew


@dataclass(frozen=True)
class SeriesTuning:
    prototypes: int = 24  # products whose mix of patterns is learnt exactly; the others choose among them
    rounds: int = 5
    prior_weight: float = 1.0  # of the typical mix, beside one series
    usual_noise: float = 0.08  # a variance of log sales, beside which that of counting raises the noise's share
    surprise: float = 3.5  # standard deviations, from which a week is set aside until the next one confirms it
    recurring: float = 0.3  # the least share of a first year's surprise that is expected a year later
    loading: float = 0.85  # how far a product is expected to move with its group before there is evidence
    loading_deviation: float = 0.35


@dataclass(frozen=True)
class CorrectionTuning:
    rows: int = 60_000  # to learn from
    trees: int = 50
    leaves: int = 16
    learning_rate: float = 0.16
    ridge: float = 100.0  # rows' worth of belief that a feature corrects nothing
    size_weight: float = 0.5  # a power of expected sales: large series' errors cost more


@dataclass(frozen=True)
class UncertaintyTuning:
    own_spikes: int = 16  # stores that sell a unit a week, from which a product's eigenvectors are its own
    record_retention: float = 0.97  # of the size of a series' own errors
    record_prior: float = 8.0  # weeks' worth of belief in the baseline's own variance
    shape_prior: float = 100.0  # errors' worth of belief in a negative binomial with heavier tails
    tilt_prior: float = 800.0  # the precision of a feature's effect on a quantile's normal score
    calibration_retention: float = 0.98
    spike_prior: float = 300.0  # weeks' worth of belief that errors along a spike do not last


@dataclass(frozen=True)
class TiltTuning:
    rows: int = 20_000  # of stores to learn from, and half as many of sums
    trees: int = 40
    leaves: int = 12
    learning_rate: float = 0.07
    retention: float = 0.98


@dataclass(frozen=True)
class Tuning:
    demand: DemandTuning = DemandTuning()
    effects: EffectTuning = EffectTuning()
    levels: LevelTuning = LevelTuning()
    series: SeriesTuning = SeriesTuning()
    correction: CorrectionTuning = CorrectionTuning()
    uncertainty: UncertaintyTuning = UncertaintyTuning()
    tilts: TiltTuning = TiltTuning()
