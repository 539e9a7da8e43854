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
    least = np.nan_to_num(-by_product.max(np.where(amounts > 0, -amounts, np.nan)))
    smallest = np.maximum.accumulate(most, axis=0) / _MOST_STEPS
    steps, step = np.zeros(most.shape), np.zeros(most.shape[1])
    continuous = np.zeros(len(step), dtype=bool)
    for week, values in enumerate(np.stack([least, most], axis=1)):
        step = np.where(step > 0, step, values[0] * ~continuous)
        multiples = values / np.where(step > 0, step, np.inf)
        if len(misfits := np.flatnonzero((np.abs(multiples - np.rint(multiples)) > _TOLERANCE).any(axis=0))):
            for amount in values[:, misfits]:
                step[misfits] = _divisor(amount, step[misfits], smallest[week, misfits])
            continuous[misfits] = step[misfits] == 0
        steps[week] = step
    varied = np.cumsum((most > 0) & ((least != most) | (np.diff(most, axis=0, prepend=0) != 0)), axis=0)
    return steps, varied >= _AMOUNTS_TO_TRUST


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
    multiples = steps / (usual or np.inf)
    return np.where(~trusted & (np.abs(multiples - np.rint(multiples)) < _TOLERANCE), usual, steps)


def counting_units(steps: Array, amounts: Array, by_product: Groups) -> Array:
    """(weeks, products): what counts as one sale in a Poisson's variance. It is tiny for continuous amounts."""
    if steps.all():
        return steps
    mean = ratio(np.cumsum(by_product.sum(amounts), axis=0), np.cumsum(by_product.sum(amounts > 0), axis=0))
    return np.where(steps > 0, steps, np.where(mean > 0, mean / _MOST_STEPS * 100, 1.0))
