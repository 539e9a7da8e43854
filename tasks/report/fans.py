"""Sales history and forecast fans, as compact text that fits the room left in the page."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from casp.tables import FAN
from tasks.report.formats import readable
from tasks.report.run import UNIT, LazyTables, Outline

YEAR, HALF_YEAR = 52, 26
TYPICAL_CHARACTERS = 5


@dataclass(frozen=True)
class Fans:
    """`text` has a line for each charted order row: its number, the past weeks' sales, then each quantile's weeks."""

    past_weeks: list[date]
    coming_weeks: list[date]
    text: str
    charted: int
    left_out: int


def fit_fans(tables: LazyTables, outline: Outline, rows: pl.DataFrame, origin: date, characters: int) -> Fans:
    """Chart as many of `rows` as fit, first by halving the history and then by dropping the last rows."""
    series = rows.select(UNIT).with_row_index("row").filter(pl.col("level") != "store")
    fans = outline.of_method(tables["fans"])
    coming = fans.select(pl.col("week").unique().sort()).collect()["week"].to_list()
    fan_width = len(FAN) * len(coming)
    weeks = YEAR if series.height * (YEAR + fan_width) * TYPICAL_CHARACTERS <= characters else HALF_YEAR
    past = [origin - timedelta(weeks=back) for back in reversed(range(weeks))]

    # No number takes under two characters, so rows beyond these cannot fit.
    candidates = series.head(characters // (2 * (weeks + fan_width)))
    numbers = np.hstack(
        [_grid(tables["history"], ["units"], candidates, past), _grid(fans, [*FAN], candidates, coming)]
    )
    if not numbers.size:
        return Fans(past, coming, "", 0, series.height)
    digits = readable(pl.first()).cast(pl.String).str.strip_suffix(".0").fill_null("")
    cells = pl.DataFrame(numbers.ravel()).select(digits).to_series()
    lines = candidates["row"].cast(pl.String) + "," + cells.reshape(numbers.shape).arr.join(",")
    lines = lines.filter(lines.str.len_bytes().cum_sum() <= characters)
    return Fans(past, coming, "\n".join(lines), len(lines), series.height - len(lines))


def _grid(table: pl.LazyFrame, columns: list[str], series: pl.DataFrame, weeks: list[date]) -> np.ndarray:
    """One row per series, holding each column's weeks in turn; NaN where the table has no row."""
    places = pl.LazyFrame({"week": weeks}, schema={"week": pl.Date}).with_row_index("place")
    found = (
        table.join(places, on="week")
        .join(series.lazy().with_row_index("line"), on=UNIT)
        .select("line", "place", *columns)
        .collect(engine="streaming")
    )
    grid = np.full((series.height, len(columns), len(weeks)), np.nan)
    grid[found["line"].to_numpy(), :, found["place"].to_numpy()] = found.select(columns).to_numpy()
    return grid.reshape(series.height, len(columns) * len(weeks))
