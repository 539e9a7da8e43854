"""Stores or products in a table of sales that are really the sums of others.

Each id gets two sums over its rows: of the units, and of the units times a weight that depends, as if at random, on
the row's date and other id. A subtotal's two sums both equal those of its parts added up. For an id that is no
subtotal, in every one of its rows, that is all but impossible. That finds the sum of all others and of neighbours. For
a sum of any stores at all, as of a region's in a sorted file, the second sum is also kept in many buckets.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tasks.sources.bad_rows import IS_TOTAL

Kind = Literal["store", "product"]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_OTHER: dict[Kind, Kind] = {"store": "product", "product": "store"}
_IS_LABEL = rf"{IS_TOTAL}|^all[ _]?(stores|shops|branches|products|items)$"
_HAS_LABEL = r"(?i)total|totaal|gesamt|summe|\bsum\b|^all\b"
# Relative. A sum that says what it is may have been rounded.
_EXACT, _ROUNDED = 1e-6, 2e-3
_CONVINCING_ROWS = 6
_SUSPICIOUS_ROWS, _SUSPICIOUS_UNITS = 2, 50  # for the sum of all other stores
_MOST_PARTS = 16
_BUCKETS, _MOST_BUCKETED = 1024, 500


@dataclass(frozen=True)
class Verdict:
    sums: list[str]
    doubts: dict[str, str]  # id -> why it may be a sum


class Rows:
    """A block of sales as arrays, which the sums of its stores and of its products share."""

    def __init__(self, frame: pl.DataFrame, kinds: Iterable[Kind]) -> None:
        days = frame["week"].to_physical().to_numpy()
        first = days.min()
        self.units: Floats = frame["units"].to_numpy()
        self.day_weights = _weights(pl.int_range(first, days.max() + 1, eager=True)).take(days - first)
        self.ids = {kind: _coded(frame[kind]) for kind in kinds}


class Sums:
    """The two sums of each store, or of each product, in the order in which the table first names them."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._parts: list[pl.DataFrame] = []
        self._buckets: dict[str, Floats] | None = {} if kind == "store" else None

    def add(self, rows: Rows) -> None:
        units, weights = rows.units, rows.day_weights
        if _OTHER[self._kind] in rows.ids:
            others, codes = rows.ids[_OTHER[self._kind]]
            weights = weights * _weights(others).take(codes)
            if (are_labels := others.str.contains(_IS_LABEL)).any():
                units = units * ~are_labels.to_numpy().take(codes)
        ids, codes = rows.ids[self._kind]
        sums = {"rows": np.bincount(codes, None, len(ids)), "units": np.bincount(codes, units, len(ids))}
        part = pl.DataFrame({"id": ids, **sums, "weighted": self._add_weighted(ids, codes, units, weights)})
        self._parts.append(part.filter(pl.col("rows") > 0))
        if len(self._parts) > _MOST_PARTS:
            self._parts = [self._table()]

    def _add_weighted(self, ids: pl.Series, codes: NDArray[np.intp], units: Floats, weights: Floats) -> Floats:
        """Each id's second sum in this block. The last bits of a row's weight choose its bucket."""
        if self._buckets is None or max(len(ids), len(self._buckets)) > _MOST_BUCKETED:
            self._buckets = None
            return np.asarray(np.bincount(codes, units * weights, len(ids)), np.float64)
        places = weights.view(np.int64) & (_BUCKETS - 1)
        places += codes * _BUCKETS
        buckets = np.bincount(places, units * weights, len(ids) * _BUCKETS).reshape(len(ids), -1)
        for name, sums in zip(ids, buckets, strict=True):
            self._buckets[name] = self._buckets.get(name, np.zeros(_BUCKETS)) + sums
        return np.asarray(buckets.sum(axis=1), np.float64)

    def verdict(self) -> Verdict:
        """An id is taken for a sum if its name and its figures agree, or if a store's figures are convincing."""
        if not self._parts:
            return Verdict([], {})
        table, is_store = self._table(), self._kind == "store"
        ids, (rows, units, weighted) = table["id"], table.drop("id").cast(pl.Float64).to_numpy().T
        is_label = ids.str.contains(_IS_LABEL).to_numpy()
        has_label = ids.str.contains(_HAS_LABEL).to_numpy() | is_label
        if has_label.mean() > 0.5:  # then the word is a brand's
            has_label = is_label
        speaks = has_label if is_store else is_label

        fits, suggests, convinces = np.zeros((3, len(ids)), dtype=bool)
        tolerance = np.where(speaks, _ROUNDED, _EXACT) * np.abs(units)
        matches = _matches(units, weighted, ~has_label, tolerance, tolerance / np.sqrt(rows))
        matches += _matches(units, weighted, ~is_label, tolerance, tolerance / np.sqrt(rows))
        if self._buckets:
            matches += _sums_of_any(np.stack([self._buckets[name] for name in ids]), units)
        for at, parts in matches:
            fits[at] |= len(parts) >= (1 if is_label[at] else 2)
            # If all are multiples of one series, as 1, 2 and 3 times it, sums are a coincidence.
            differ = np.ptp(weighted[parts] / units[parts]) > _EXACT if len(parts) else False
            convinces[at] |= differ and rows[at] >= _CONVINCING_ROWS
            is_of_all = is_store and len(parts) == len(ids) - 1
            suggests[at] |= differ and is_of_all and rows[at] >= _SUSPICIOUS_ROWS and units[at] >= _SUSPICIOUS_UNITS

        is_sum = (fits & speaks) | (convinces & (has_label | is_store))
        mean = units / rows
        is_largest = ((~has_label).sum() > 1) & (mean >= mean[~has_label].max(initial=0))
        by_name = is_label & (is_store or len(ids) > 1) | (speaks & is_largest)
        by_figures = convinces | suggests | (fits & has_label)
        doubts = dict.fromkeys(ids.filter(by_name & ~is_sum), "is named like a total, but is not the sum of other rows")
        doubts |= dict.fromkeys(ids.filter(by_figures & ~is_sum), f"always equals the sum of other {self._kind}s")
        return Verdict(ids.filter(is_sum).to_list(), doubts)

    def _table(self) -> pl.DataFrame:
        return pl.concat(self._parts).group_by("id", maintain_order=True).sum()


def _coded(ids: pl.Series) -> tuple[pl.Series, NDArray[np.intp]]:
    return ids.dtype.categories, ids.to_physical().to_numpy().astype(np.intp)  # type: ignore[attr-defined]


def _weights(values: pl.Series) -> Floats:
    return values.hash().to_numpy().view(np.int64) / 2.0**63


def _matches(
    units: Floats, weighted: Floats, may_be_part: Mask, tolerance: Floats, weighted_tolerance: Floats
) -> list[tuple[int, NDArray[np.intp]]]:
    """Each id whose sums are those of the ids just before it, just after it, or of all others; with those parts.

    All arrays have one entry for each id.
    """
    own = np.stack([units, weighted]) * may_be_part
    running = np.pad(own.cumsum(axis=1), ((0, 0), (1, 0)))
    rising, at = np.maximum.accumulate(running[0]), np.arange(len(units))
    starts = np.minimum(rising.searchsorted(running[0, :-1] - units - tolerance), at)
    ends = np.maximum(rising.searchsorted(running[0, 1:] + units + tolerance, side="right") - 1, at + 1)
    found = []
    for first, end in ((starts, at + 1), (at, ends), (np.zeros_like(at), np.full_like(at, len(at)))):
        gaps = np.abs(running[:, end] - running[:, first] - own - [units, weighted])
        for match in np.flatnonzero((gaps[0] < tolerance) & (gaps[1] < weighted_tolerance)):
            parts = at[first[match] : end[match]]
            found.append((int(match), parts[(parts != match) & (own[0, parts] != 0)]))
    return found


def _sums_of_any(buckets: Floats, units: Floats) -> list[tuple[int, NDArray[np.intp]]]:
    """Each id whose buckets (ids x buckets) are those of some smaller ids added up; with those parts.

    From the smallest id up, each is split into a combination of the earlier ones and a rest at right angles to them.
    """
    axes, of_ids = np.zeros_like(buckets), np.zeros((len(units), len(units)))  # axes = of_ids @ buckets
    found = []
    for at in np.argsort(units):
        along = axes @ buckets[at]
        rest, shares = buckets[at] - along @ axes, along @ of_ids
        if (length := np.linalg.norm(rest)) > _EXACT * np.linalg.norm(buckets[at]):
            axes[at], of_ids[at] = rest / length, -shares / length
            of_ids[at, at] = 1 / length
        elif len(parts := np.flatnonzero((shares > 0.5) & (units != 0))) > 1 and np.allclose(
            buckets[parts].sum(axis=0), buckets[at], rtol=_EXACT
        ):
            found.append((int(at), parts))
    return found
