"""Prices, promotions and amounts as regressors of log demand, and the lift that a product's effects give them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from casp.model.arrays import WEEKS_IN_YEAR, Array, Groups, Index, Mask, carry_forward, delay, discounted, ratio
from casp.model.arrays import zero_gaps as zeroed

_REGULAR_WEEKS = 8  # a power of 2
_DEEP_CUT = 0.25  # in logs; from here a cut may have another slope
_LARGEST_CUT = 1.2  # in logs; a deeper one is taken for a mistake
_LARGEST_SCORE = 5.0  # standard deviations of an amount
_LARGEST_SHARE = 10.0  # of an amount's mean
_AMOUNT_RETENTION = 0.8
_FLAGS_TO_COMBINE = 8

# A "price" term is a slope on the cut, and a "lag" term acts `weeks` after its promotion.
Role = Literal["level", "cut", "deep", "general cut", "flag", "lag", "amount"]


@dataclass(frozen=True)
class Driver:
    name: str
    kind: Literal["price", "flag", "amount"]  # a driver of words becomes one flag for each word


@dataclass(frozen=True)
class Term:
    """One regressor: `values`, times the cut of the `price` if it is a "cut" term."""

    role: Role
    driver: str
    deviation: float  # of its effect, before any evidence
    values: Array | float
    weeks: int = 0


@dataclass(frozen=True)
class Lift:
    """What drivers do to log demand, as (weeks, pairs) arrays."""

    total: Array
    price: Array  # the part of it that moves with that week's prices
    resting: Array  # at regular prices as known in that week, with no promotion
    amounts: Array | None  # the running mean of the amounts' part
    carried: tuple[Array, Array]  # what that week's promotions do to the next, and to the one after
    variance: Array  # that comes of not knowing the effects
    planned: Mask

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        nothing = np.broadcast_to(0.0, shape)
        return cls(nothing, nothing, nothing, None, (nothing, nothing), nothing, np.broadcast_to(True, shape))

    @property
    def promotion(self) -> Array:
        """The part that cuts and flags give."""
        return self.total - self.resting - (0 if self.amounts is None else self.amounts)

    def unplanned(self, origins: Index, ahead: int, *, after_plan: bool) -> Array:
        """(origins, pairs): the lift `ahead` weeks on at regular prices, with amounts moving as they did last year."""
        lift: Array = self.resting[origins]
        if self.amounts is not None:
            year_before = np.maximum(origins - WEEKS_IN_YEAR, 0)
            moved = self.amounts[np.minimum(year_before + ahead + 2, origins)] - self.amounts[year_before]
            lift += self.amounts[origins] + moved * (origins >= WEEKS_IN_YEAR)[:, None]
        for weeks, carried in enumerate(self.carried, 1):
            if after_plan or ahead <= weeks:
                lift += carried[np.maximum(origins + ahead - weeks, 0)]
        return lift


@dataclass(frozen=True)
class _Price:
    level: Array  # log price, less the pair's first
    regular: Array  # as known once that week has passed
    cut: Array  # under the regular price of the weeks before
    general_cut: Array  # its mean over the product's stores


@dataclass(frozen=True)
class Regressors:
    """Drivers without gaps, as (weeks, pairs) arrays on scales that are alike for all products."""

    prices: dict[str, _Price]
    flags: dict[str, Array]
    general_flags: dict[str, Array]  # their means over the product's stores
    amounts: dict[str, Array]  # standard scores
    log_amounts: dict[str, Array]
    planned: Mask

    @classmethod
    def read(cls, drivers: Sequence[Driver], raw: Array, largest: Array, by_product: Groups, learnt: int) -> Self:
        """`raw` is (drivers, weeks, pairs), and a flag is divided by its `largest` value.

        A store with no value, as for a week with no sale, follows the others.
        """
        prices, flags, amounts, logs = {}, {}, {}, {}
        for driver, values, unit in zip(drivers, raw, largest, strict=True):
            if driver.kind == "price":
                prices[driver.name] = _read_price(values, by_product, learnt)
            elif driver.kind == "flag":
                flags[driver.name] = np.clip(_as_other_stores(values, by_product, learnt) / unit, -2, 2)
            else:
                amounts[driver.name], logs[driver.name] = _read_amount(values, by_product, learnt)
        known = ~np.all(np.isnan(raw[:, :learnt]), axis=(0, 1))
        general = {name: by_product.spread(by_product.mean(values, known)) for name, values in flags.items()}
        return cls(prices, flags, general, amounts, logs, ~np.all(np.isnan(raw), axis=0))

    def of_pairs(self, weeks: int, pairs: Index) -> Self:
        def chosen(values: NDArray[Any]) -> NDArray[Any]:
            return values[:weeks].take(pairs, axis=1)

        prices = {name: _Price(*map(chosen, vars(price).values())) for name, price in self.prices.items()}
        flags, general, amounts, logs = (
            {name: chosen(values) for name, values in named.items()}
            for named in (self.flags, self.general_flags, self.amounts, self.log_amounts)
        )
        return type(self)(prices, flags, general, amounts, logs, chosen(self.planned))

    def terms(self) -> Iterator[Term]:
        for name, price in self.prices.items():
            yield Term("level", name, 1.5, price.level)
            yield Term("cut", name, 0.6, 1.0)
            yield Term("cut", name, 0.6, delay(np.minimum(price.cut / _DEEP_CUT, 1), 1, 0))
            yield from (Term("cut", name, 0.6, flag) for flag in self.flags.values())
            yield Term("general cut", name, 0.6, price.general_cut)
            yield Term("deep", name, 0.6, np.maximum(price.cut - _DEEP_CUT, 0))
            yield from (Term("lag", name, 0.3, price.cut, weeks) for weeks in (1, 2))
        for name, flag in self.flags.items():
            yield Term("flag", name, 0.5, flag)
            yield Term("flag", name, 0.3, self.general_flags[name])
            yield Term("flag", name, 0.12, flag * delay(flag, 1, 0))
            yield from (Term("lag", name, 0.1, flag, weeks) for weeks in (1, 2))
        if len(self.flags) <= _FLAGS_TO_COMBINE:
            yield from (Term("flag", "", 0.2, one * other) for one, other in combinations(self.flags.values(), 2))
        for name, amount in self.amounts.items():
            yield Term("amount", name, 0.3, amount)
            yield Term("amount", name, 1.0, self.log_amounts[name])
            yield Term("amount", name, 0.02, amount**2)
            yield Term("amount", name, 0.04, delay(amount, 1))

    def column(self, term: Term) -> Array:
        values = term.values * self.prices[term.driver].cut if term.role == "cut" else np.asarray(term.values)
        return delay(values, term.weeks, 0) if term.weeks else values

    def lift(self, effects: Array, variances: Array) -> Lift:
        """Both are (terms, pairs). Demand falls with the price along each of its three straight pieces.

        With level effect b <= 0 and slopes c on the cut and d on its deep part, c >= b and c + d >= b.
        """
        shape = self.planned.shape
        total, amounts, price, resting, variance, *carried = (np.zeros(shape) for _ in range(7))
        level, shallow, deep = {}, dict.fromkeys(self.prices, np.zeros(())), {}

        for term, effect, unsure in zip(self.terms(), effects, variances, strict=True):
            if term.role == "flag":
                variance += np.square(term.values) * unsure
            if term.role == "level":
                level[term.driver] = np.minimum(effect, 0)
                variance += self.prices[term.driver].cut ** 2 * unsure
            elif term.role == "cut":
                shallow[term.driver] = effect * term.values + shallow[term.driver]
            elif term.role == "general cut":
                price += np.maximum(effect, 0) * term.values
            elif term.role == "deep":
                deep[term.driver] = effect, term.values
            else:
                {"flag": total, "amount": amounts, "lag": carried[term.weeks - 1]}[term.role] += effect * term.values
        for name, prices in self.prices.items():
            price += level[name] * prices.level
            price += np.maximum(shallow[name], level[name]) * np.minimum(prices.cut, _DEEP_CUT)
            price += np.maximum(shallow[name] + deep[name][0], level[name]) * deep[name][1]
            resting += level[name] * prices.regular
        total += price
        for weeks, lag in enumerate(carried, 1):
            total[weeks:] += lag[:-weeks]
        usual = None
        if self.amounts:
            total += amounts
            usual = ratio(
                discounted(amounts * self.planned, _AMOUNT_RETENTION), discounted(self.planned, _AMOUNT_RETENTION)
            )
        return Lift(total, price, resting, usual, (carried[0], carried[1]), variance, self.planned)


def _as_other_stores(values: Array, by_product: Groups, learnt: int) -> Array:
    """Gaps filled by that week's mean in the product's stores that the fit knows, or by 0."""
    gaps = np.isnan(values)
    filled, counted = np.where(gaps, 0.0, values), ~gaps & ~gaps[:learnt].all(axis=0)
    np.copyto(filled, by_product.spread(by_product.mean(filled, counted)), where=gaps)
    return filled


def _second_highest(values: Array) -> Array:
    """Over the last `_REGULAR_WEEKS`: one odd week does not set the regular price."""
    padded = np.concatenate([np.full((_REGULAR_WEEKS - 1, len(values.T)), -np.inf), values])
    highest, second, span = np.maximum(padded[1:], padded[:-1]), np.minimum(padded[1:], padded[:-1]), 2
    while span < _REGULAR_WEEKS:  # each round joins two spans of weeks
        second = np.maximum(second[span:], second[:-span])
        np.maximum(second, np.minimum(highest[span:], highest[:-span]), out=second)
        highest, span = np.maximum(highest[span:], highest[:-span]), 2 * span
    second[0] = values[0]
    return np.asarray(second)


def _read_price(prices: Array, by_product: Groups, learnt: int) -> _Price:
    logs = np.log(prices, out=np.full(prices.shape, np.nan), where=prices > 0)
    gaps = np.isnan(logs)
    logs -= logs[gaps.argmin(axis=0), np.arange(logs.shape[1])]
    regular = _second_highest(zeroed(carry_forward(logs)))
    before = delay(regular, 1)
    departure = np.clip(_as_other_stores(logs - before, by_product, learnt), -_LARGEST_CUT, _LARGEST_CUT)
    cut = np.maximum(-departure, 0)
    return _Price(
        before + departure, regular, cut, by_product.spread(by_product.mean(cut, ~np.all(gaps[:learnt], axis=0)))
    )


def _read_amount(values: Array, by_product: Groups, learnt: int) -> tuple[Array, Array]:
    """In standard deviations from the product's mean, and as the log of the share of that mean.

    The log suits what sales go up and down with, such as days open; it is 0 for an amount that has been negative.
    A gap keeps the latest value.
    """
    seen, past = ~np.isnan(values[:learnt]), zeroed(values[:learnt])
    count = by_product.sum(seen.sum(axis=0))
    mean = by_product.spread(ratio(by_product.sum(past.sum(axis=0)), count))
    deviation = by_product.spread(np.sqrt(ratio(by_product.sum(((past - mean) ** 2 * seen).sum(axis=0)), count)))
    departures, moves = zeroed(carry_forward(values - mean)), deviation > 1e-9 * np.abs(mean)
    is_positive = moves & ~by_product.spread(by_product.max(np.any(past < 0, axis=0)))
    scores, shares = (
        departures / np.where(moves, deviation, np.inf),
        departures / np.where(is_positive, mean, np.inf) + 1,
    )
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE), np.log(shares.clip(1 / _LARGEST_SHARE, _LARGEST_SHARE))
