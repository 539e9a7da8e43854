"""Parts of a table, held as arrays until all have come. A frame for each would cost more than its forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from casp.model.arrays import Index


@dataclass(frozen=True)
class Part:
    series: Index  # the one that each row is about
    columns: dict[str, Any]  # one value for all rows, an array, or (rows, n) lists that are padded with NaN


def stacked(labels: pl.DataFrame, parts: Sequence[Part]) -> pl.DataFrame:
    """From parts with the same columns. `labels` has a row for each series."""
    part_of = np.repeat(np.arange(len(parts)), [len(part.series) for part in parts])

    def column(name: str) -> pl.Series:
        values = [part.columns[name] for part in parts]
        if not isinstance(values[0], np.ndarray):
            return pl.Series(name, values).gather(part_of)
        if values[0].ndim == 1:
            return pl.Series(name, np.concatenate(values))
        return pl.Series(name, np.concatenate(values), nan_to_null=True).arr.to_list().list.drop_nulls()

    return labels[np.concatenate([part.series for part in parts])].hstack(list(map(column, parts[0].columns)))
