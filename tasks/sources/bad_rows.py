"""The rows of a table that fail validation, less those that are no loss, such as totals and footers."""

from collections.abc import Mapping

import polars as pl

from casp.errors import InputError
from tasks.sources.problems import MAX_BAD_ROWS, PROBLEMS, describe

_TOTAL = r"totals?|totaal|totale|gesamt\w*|summe|sum|average"
# An id that is nothing but such a word, and one that has it, as `North Total` and `Colgate Total` do.
IS_TOTAL = rf"(?i)^((grand|sub|overall)[ _-]?)?({_TOTAL}):?$"
_HAS_TOTAL = rf"(?i)^((grand|sub|overall)[ -]?)?({_TOTAL})\b[ :]*|[ -]*\b(sub-?)?totals?:?$"


class BadRows:
    """`headers` are the users' names for the columns, and `keys` are the columns that say what a row is about."""

    def __init__(self, name: str, headers: Mapping[str, str], keys: list[str]) -> None:
        self._name, self._headers, self._keys = name, headers, keys
        self._found: list[pl.DataFrame] = []
        self._real_ids: set[str] = set()  # those of good rows that have a word for a total in them
        self._last_good_row = 0

    @property
    def problems(self) -> pl.DataFrame:
        if not self._found:
            return PROBLEMS.to_frame()
        is_footer = pl.col("remark") & (pl.col("row") > self._last_good_row) & (self._last_good_row > 0)
        is_total = pl.col("total").is_in(list(self._real_ids)).not_().fill_null(False)
        return pl.concat(self._found).filter(~is_footer, ~is_total).select(*PROBLEMS).sort("row", "column")

    def note_good(self, rows: pl.DataFrame) -> None:
        self._last_good_row = max(self._last_good_row, rows.select(pl.col("row").max()).item())
        for name in self._keys:
            if (
                isinstance(kind := rows[name].dtype, pl.Enum)
                and (worded := kind.categories.str.contains(_HAS_TOTAL)).any()
            ):
                self._real_ids.update(rows[name].filter(worded.gather(rows[name].to_physical())).unique())

    def add(self, problems: pl.DataFrame, text: pl.DataFrame, products: pl.Series) -> None:
        """`text` has the cells of each problem's row, and `products` are the product ids of its block."""
        dated = problems["week"].is_not_null() & ("week" in self._keys)
        self._found.append(problems.hstack(self._harmless(text, dated, products)).filter(~pl.col("no_data")))
        if sum(part.height for part in self._found) > MAX_BAD_ROWS:
            raise InputError(
                f"{self._name} has over {MAX_BAD_ROWS:,} bad values:\n{describe(self._name, self.problems)}"
            )

    def _harmless(self, text: pl.DataFrame, dated: pl.Series, products: pl.Series) -> pl.DataFrame:
        """Which failed rows are no loss.

        `no_data` are empty rows, repeats of the header and rows of units such as "$". A `remark`, such as "Exported
        by ..." or an unlabelled total, is no loss if it turns out to be below the last good row. A row that lacks a
        key is a `total` by its label, unless that turns out to be the id of good rows.
        """
        keys = {name: pl.col(name) for name in self._keys}
        filled = pl.sum_horizontal(0, *(key != "" for key in keys.values()))
        is_blank = (filled == 0) & ~pl.any_horizontal(pl.all().str.contains(r"\d"))
        is_header = (filled > 0) & pl.all_horizontal(True, *(key == self._headers[name] for name, key in keys.items()))
        is_one_cell = (pl.sum_horizontal(pl.all() != "") == 1) & ~dated

        labels = {name: key.str.contains(_HAS_TOTAL) for name, key in keys.items()}
        if "product" in keys:
            # Many products have the word in their names. `Tea Total` is a total if there is a `Tea`.
            of_product = keys["product"].str.replace(_HAS_TOTAL, "").is_in(products.implode())
            labels["product"] &= keys["product"].str.contains(IS_TOTAL) | of_product | (filled == 1)
        label = pl.coalesce(pl.lit(None, pl.String), *(pl.when(labels[name]).then(keys[name]) for name in keys))
        total = pl.when((filled < len(keys)) | labels.get("week", False)).then(label)
        return text.select(no_data=is_blank | is_header, remark=(filled == 0) | is_one_cell, total=total)
