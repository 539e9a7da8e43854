"""The amount in which a product is sold: one unit, or one case. It is found from the sales, whatever their units."""

import numpy as np

from casp.model.arrays import Array, Groups, Mask, ratio

_MOST_STEPS = 1e5  # a sale of more steps than this is of something weighed or poured
_TOLERANCE = 1e-4  # of a step
_AMOUNTS_TO_TRUST = 6  # weeks whose sales differ from the week before, until which a common divisor may be chance


def own_steps(amounts: Array, by_product: Groups) -> tuple[Array, Mask]:
    """(weeks, products): the greatest common divisor of the least and most sold in each week so far, and its trust.

    The divisor is 0 for continuous amounts, and before the first sale.
    """
    most = by_product.max(amounts)
    least = np.minimum(np.minimum.reduceat(np.where(amounts > 0, amounts, np.inf), by_product.starts, axis=1), most)
    smallest = np.maximum.accumulate(most, axis=0) / _MOST_STEPS
    steps, extremes, weeks = np.zeros(most.shape), np.array([least, most]), np.arange(len(most))[:, None]
    # Each round takes a product on to the next week that its divisor does not fit, until there is none.
    products = np.flatnonzero(most.any(axis=0))
    week = (most[:, products] > 0).argmax(axis=0)
    step = least[week, products]
    while len(products):
        for amount in extremes[:, week, products]:
            step = np.where(_fits(amount, step), step, _divisor(amount, step, smallest[week, products]))
        steps[:, products] = np.where(weeks >= week, step, steps[:, products])
        misfits = (weeks > week) & ~_fits(extremes[:, :, products], step).all(axis=0)
        going = misfits.any(axis=0)
        products, week, step = products[going], misfits.argmax(axis=0)[going], step[going]
    varied = np.cumsum((most > 0) & ((least != most) | (np.diff(most, axis=0, prepend=0) != 0)), axis=0)
    return steps, varied >= _AMOUNTS_TO_TRUST


def _fits(amounts: Array, steps: Array | float) -> Mask:
    """Whether each amount is a multiple of its step. A step of 0 fits all."""
    multiples = amounts / np.where(steps > 0, steps, np.inf)
    return np.abs(multiples - np.rint(multiples)) <= _TOLERANCE


def _divisor(first: Array, second: Array, smallest: Array) -> Array:
    """Euclid's algorithm, on amounts that carry rounding errors; 0 where the divisor would be under `smallest`."""
    whole, larger, smaller = second.copy(), first, second
    while True:
        usable = smaller > smallest
        unit = np.where(usable, smaller, 1.0)
        rest = np.abs(larger - np.rint(larger / unit) * unit)
        going = usable & (rest > _TOLERANCE * smaller)
        if not going.any():
            return np.where(usable, whole / np.maximum(np.rint(whole / unit), 1), 0.0)
        larger, smaller = np.where(going, smaller, larger), np.where(going, rest, smaller)


def usual_step(steps: Array, trusted: Mask) -> float:
    """The catalogue's step, from (products,) steps: the lower median of the trusted ones, or else of all."""
    chosen = steps[trusted] if trusted.any() else steps[steps > 0]
    return float(np.quantile(chosen, 0.5, method="lower")) if len(chosen) else 0.0


def settled_steps(steps: Array, trusted: Mask, usual: float) -> Array:
    """The catalogue's step in place of a product's own while that is not trusted, if it divides it."""
    return np.where(~trusted & _fits(steps, usual), usual, steps)


def counting_units(steps: Array, amounts: Array, by_product: Groups) -> Array:
    """(weeks, products): what counts as one sale in a Poisson's variance. It is tiny for continuous amounts."""
    if steps.all():
        return steps
    mean = ratio(np.cumsum(by_product.sum(amounts), axis=0), np.cumsum(by_product.sum(amounts > 0), axis=0))
    return np.where(steps > 0, steps, np.where(mean > 0, mean / _MOST_STEPS * 100, 1.0))
