"""Turn a raw table into typed, validated frames, block by block, and keep a list of its bad rows."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest
from typing import Any, TypeVar

import polars as pl
import pyarrow as pa
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors
from pandera.polars import DataFrameSchema

from casp.errors import InputError
from tasks.sources import cells
from tasks.sources.files import reading
from tasks.sources.formats import Formats
from tasks.sources.layout import Layout, Stated
from tasks.sources.problems import MAX_BAD_ROWS, PROBLEMS, ROW_KEY, describe
from tasks.sources.table import Block, RawTable, Wanted

Result = TypeVar("Result")

_TOTAL = r"(?i)^((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt\w*|totaal|totale|average)\b|\btotals?:?$"


@dataclass(frozen=True)
class _Column:
    """A block's column as its distinct values, raw and read, and each row's place among them."""

    raw: pl.Series
    values: pl.Series
    codes: pl.Series | None

    def read(self) -> pl.Series:
        return self.values if self.codes is None else self.values.gather(self.codes)

    def text(self, places: pl.Series) -> pl.Series:
        return (
            self.raw.gather(places if self.codes is None else self.codes.gather(places)).cast(pl.String).fill_null("")
        )


class Reader:
    """One table under one schema."""

    def __init__(self, table: RawTable, schema: DataFrameSchema, layout: Layout, stated: Stated) -> None:
        self.table, self._schema = table, schema
        self._places = Wanted.of(schema, layout).locate(table)
        self.headers = {name: table.header[at].strip() for name, at in self._places.items()}
        self.formats = Formats(table, layout, stated)
        self.refused_dates: dict[date, str] = {}
        self._bad: list[pl.DataFrame] = []
        self._last_good_row = 0

    @property
    def unused_columns(self) -> list[str]:
        used = self._places.values()
        return [cell.strip() for at, cell in enumerate(self.table.header) if cell.strip() and at not in used]

    @property
    def problems(self) -> pl.DataFrame:
        if not self._bad:
            return PROBLEMS.to_frame()
        is_footer = pl.col("remark") & (pl.col("row") > self._last_good_row) & (self._last_good_row > 0)
        return pl.concat(self._bad).filter(~is_footer).select(*PROBLEMS).sort("row", "column")

    def read_all(self, consume: Callable[[Iterator[pl.DataFrame]], Result]) -> Result:
        """Give `consume` the good rows, with their `row` numbers. Ids are Enums and flags are Booleans.

        It is called again if late rows show that early ones were read in the wrong format.
        """
        while True:
            result = consume(self._frames())
            if self.formats.settle():
                return result

    def _frames(self) -> Iterator[pl.DataFrame]:
        self._bad, self._last_good_row = [], 0
        flags = [name for name in self._places if self._kind(name) == "flag"]
        for block in self._blocks():
            columns = {
                name: self._column(name, array, numbers)
                for name, array, numbers in zip_longest(self._places, block.cells, block.numbers)
            }
            frame = pl.DataFrame({"row": block.rows} | {name: column.read() for name, column in columns.items()})
            failures = self._failures(frame, block)
            if failures.height:
                self._set_aside(failures, frame, columns)
                frame = frame.filter(~pl.int_range(pl.len()).is_in(failures["place"].implode()))
            if frame.height:
                self._last_good_row = max(self._last_good_row, frame["row"][-1])
                yield frame.with_columns(pl.col(flags) == 1)

    def _blocks(self) -> Iterator[Block]:
        """The source reads its next block while this one is checked."""
        blocks = self.table.blocks(list(self._places.values()))
        with reading(self.table.name), ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, blocks, None)
            while (block := coming.result()) is not None:
                coming = pool.submit(next, blocks, None)
                if len(block.rows):
                    yield block

    def _kind(self, name: str) -> str:
        return str(self._schema.columns[name].metadata["cell"])

    def _column(self, name: str, array: Any, numbers: pl.Series | None = None) -> _Column:
        kind = self._kind(name)
        if pa.types.is_nested(array.type):
            raise InputError(f"{self.table.name}: column {self.headers[name]} holds {array.type}, not single values.")
        if kind in ("number", "flag") and numbers is not None:
            raw = pl.Series(array)
            written = self._column(name, raw.set(numbers.is_not_null(), "").to_arrow())
            return _Column(raw, numbers.fill_null(written.read()), None)
        if kind in ("number", "flag") and _is_number(array.type):
            raw = pl.Series(array)
            # By way of text, a 32-bit 1.17 stays 1.17.
            exact = raw.cast(pl.String) if raw.dtype == pl.Float32 else raw
            return _Column(raw, exact.cast(pl.Float64).fill_nan(None), None)
        coded = array.dictionary_encode()
        raw = pl.Series(coded.dictionary)
        text = cells.tidy(cells.float_ids(raw) if raw.dtype.is_float() else raw.cast(pl.String))
        codes = pl.Series(coded.indices).cast(pl.UInt32)
        if kind == "date":
            return _Column(text, self.formats.read_dates(self.headers[name], text), codes)
        if kind == "id":
            ids = cells.read_ids(text)
            names = pl.concat([pl.Series([cells.BAD_ID]), ids]).drop_nulls().unique(maintain_order=True)
            return _Column(text, ids.cast(pl.Enum(names)), codes)
        return _Column(text, self.formats.read_numbers(self.headers[name], text), codes)

    def _failures(self, frame: pl.DataFrame, block: Block) -> pl.DataFrame:
        """Each bad cell's place in the block and column, with the problem unless it is the column's usual one."""
        found = [pl.DataFrame(schema={"place": pl.Int64, "name": pl.String, "problem": pl.String})]
        try:
            # Stated here so that no environment variable of pandera's can switch the checks off.
            with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
                self._schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            found += [
                error.check_output.select(place=pl.arg_where(~pl.first()), name=pl.lit(error.schema.name))
                for error in errors.schema_errors
            ]
        for name, key, reasons in (("week", "week", self.refused_dates), ("", "row", block.misshapen)):
            if reasons:
                problem = pl.col(key).replace_strict(reasons, default=None, return_dtype=pl.String)
                marked = frame.select(place=pl.int_range(pl.len()), name=pl.lit(name), problem=problem)
                found.append(marked.drop_nulls())
        failures = pl.concat(found, how="diagonal_relaxed").unique(["place", "name"], keep="first")
        # The cells of a misshapen row are in the wrong columns, so only its shape is reported.
        return failures.filter((pl.col("name") == "") | (pl.col("name") != "").all().over("place"))

    def _set_aside(self, failures: pl.DataFrame, frame: pl.DataFrame, columns: dict[str, _Column]) -> None:
        places = failures["place"]
        text = pl.DataFrame({name: column.text(places) for name, column in columns.items()})
        keys = [
            (frame[name].gather(places) if name in columns else pl.lit(None).alias(name)).cast(dtype)
            for name, dtype in ROW_KEY.items()
        ]
        value = pl.coalesce(pl.when(pl.col("name") == name).then(text[name]) for name in columns)
        usual = {name: f"must be {self._schema.columns[name].description}" for name in columns}
        problem = pl.when(value == "").then(pl.lit("is empty")).otherwise(pl.col("name").replace(usual))
        bad = failures.select(
            *keys,
            row=frame["row"].gather(places),
            column=pl.col("name").replace_strict(self.headers, default=None),
            value=value.str.head(1000),
            problem=pl.coalesce("problem", problem),
            record=pl.concat_str(text.get_columns(), separator=", ").str.head(1000),
        )
        self._bad.append(bad.hstack(self._harmless(text, bad["week"].is_not_null())).filter(~pl.col("no_data")))
        if sum(part.height for part in self._bad) > MAX_BAD_ROWS:
            name = self.table.name
            raise InputError(f"{name} has over {MAX_BAD_ROWS:,} bad values:\n{describe(name, self.problems)}")

    def _harmless(self, text: pl.DataFrame, dated: pl.Series) -> pl.DataFrame:
        """Which failed rows are no loss.

        `no_data` are empty rows, totals, repeats of the header and rows of units such as "$". A `remark`, such as
        "Exported by ..." or an unlabelled total, is no loss if it turns out to be below the last good row.
        """
        keys = pl.col([name for name in text.columns if self._kind(name) in ("date", "id")])
        keyless, unnamed = pl.all_horizontal(keys == ""), pl.any_horizontal(keys == "")
        is_blank = keyless & ~pl.any_horizontal(pl.all().str.contains(r"\d"))
        is_header = pl.all_horizontal(pl.col(name) == header for name, header in self.headers.items())
        is_total = pl.any_horizontal(keys.str.contains(_TOTAL)) & (unnamed | ~dated)
        is_one_cell = (pl.sum_horizontal(pl.all() != "") == 1) & ~dated
        return text.select(no_data=is_blank | is_header | is_total, remark=keyless | is_one_cell)


def _is_number(kind: Any) -> bool:
    return any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    )
