"""Turn a raw table into typed, validated frames, block by block, and keep a list of its bad rows."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors

from casp.errors import InputError
from casp.inputs.files import Column
from schemas.inputs import schema
from tasks.sources import cells, typed
from tasks.sources.bad_rows import BadRows
from tasks.sources.driver_kinds import DriverKinds
from tasks.sources.files import reading
from tasks.sources.formats import Formats
from tasks.sources.layout import Layout, Stated
from tasks.sources.problems import ROW_KEY
from tasks.sources.table import Block, RawTable, Wanted
from tasks.sources.wide import lengthened

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Cells:
    """A block's column as its distinct values, raw and read, and each row's place among them."""

    raw: pl.Series
    values: pl.Series
    codes: pl.Series | None = None
    seconds: pl.Series | None = None
    numbers: pl.Series | None = None  # by row, where only some cells are typed as numbers

    def read(self) -> pl.Series:
        return self.by_row(self.values) if self.numbers is None else self.numbers.fill_null(self.by_row(self.values))

    def by_row(self, values: pl.Series) -> pl.Series:
        return values if self.codes is None else values.gather(self.codes)

    def text(self, places: pl.Series) -> pl.Series:
        raw = self.raw.gather(places if self.codes is None else self.codes.gather(places))
        return raw.cast(pl.String).fill_null("")


class Reader:
    """The wanted columns of one table. `stated` is None for the files of a run, which has no options."""

    def __init__(
        self, table: RawTable, wanted: Wanted, layout: Layout, stated: Stated | None, drivers: list[str] | None = None
    ) -> None:
        self._places = wanted.locate(table)
        self._wide_values = None
        if wanted.values and (dated := wanted.dated(table.header)):
            self._places |= {"week": len(table.header), wanted.values: len(table.header) + 1}
            self._wide_values, table = wanted.values, lengthened(table, dated, wanted.values)
        self._places = {name: self._places[name] for name in wanted.columns if name in self._places}
        self.table, self._wanted, self._stated = table, wanted, stated or Stated()
        self.headers = {name: table.header[at].strip() for name, at in self._places.items()}
        self.formats = Formats(table, layout, self._stated, has_options=stated is not None)
        self._kinds = DriverKinds([name for name in drivers or [] if name in self._places], layout)
        self._bad = self._no_bad_rows()
        self.refused_dates: dict[date, str] = {}
        self.read_unused = False  # whether the frames also have each unused column, as "unused HEADER"
        self.notes: list[str] = []

    @property
    def unused_columns(self) -> list[str]:
        return list(self._unused.values())

    @property
    def problems(self) -> pl.DataFrame:
        return self._bad.problems

    def learnt(self, layout: Layout) -> Layout:
        """The layout with what reading this table has settled."""
        if mark := self._stated.decimal:
            layout = layout.model_copy(update={"decimals": layout.decimals | {self.table.dialect: mark}})
        return layout.with_kinds(self._kinds.inferred(), self._stated)

    def read_all(self, consume: Callable[[Iterator[pl.DataFrame]], Result]) -> Result:
        """Give `consume` the good rows, with their `row` numbers. Ids are Enums and flags are Booleans.

        Where `week` has times there is a `second` of the day too. `consume` is called again if late rows show that
        early ones were read in the wrong way.
        """
        while True:
            result = consume(self._frames())
            if self._settle():
                return result

    def _settle(self) -> bool:
        return all([self.formats.settle(), self._kinds.settle()])

    @property
    def _unused(self) -> dict[int, str]:
        used, header = set(self._places.values()), map(str.strip, self.table.header)
        return {
            at: cell for at, cell in enumerate(header) if cell and not (at in used or self._wanted.is_ignored(cell))
        }

    def _no_bad_rows(self) -> BadRows:
        keys = [name for name in self._places if self._wanted.columns[name].cell in ("date", "id")]
        not_keys = {*self._kinds.drivers, "week" if self._wide_values else None}
        return BadRows(self.table.name, self.headers, [name for name in keys if name not in not_keys])

    def _frames(self) -> Iterator[pl.DataFrame]:
        self._bad = self._no_bad_rows()
        unused = self._unused if self.read_unused else {}
        for block in self._blocks([*self._places.values(), *unused]):
            with reading(self.table.name):
                columns = {name: self._cells(name, block, at) for at, name in enumerate(self._places)}
            frame = pl.DataFrame({"row": block.rows} | {name: column.read() for name, column in columns.items()})
            if "week" in columns and (seconds := columns["week"].seconds) is not None:
                frame = frame.with_columns(second=columns["week"].by_row(seconds))
            extra = zip(unused.values(), block.cells[len(columns) :], strict=True)
            frame = frame.with_columns(
                _unread(array).alias(f"unused {header}") for header, array in dict(extra).items()
            )
            if (frame := self._good_rows(frame, block, columns)).height:
                self._bad.note_good(frame)
                self._kinds.note_values(frame)
                yield frame.with_columns(pl.col([name for name in columns if self._rule(name).cell == "flag"]) == 1)

    def _blocks(self, places: list[int]) -> Iterator[Block]:
        """The source reads its next block while this one is checked."""
        blocks = self.table.blocks(places)
        with reading(self.table.name), ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, blocks, None)
            while (block := coming.result()) is not None:
                coming = pool.submit(next, blocks, None)
                if len(block.rows):
                    yield block

    def _rule(self, name: str) -> Column:
        return self._kinds.rule(name) if name in self._kinds.drivers else self._wanted.columns[name]

    def _cells(self, name: str, block: Block, at: int) -> _Cells:
        array, numbers, cell = block.cells[at], block.numbers.get(at), self._rule(name).cell
        if pa.types.is_nested(array.type):
            raise InputError(f"{self.table.name}: column {self.headers[name]} holds {array.type}, not single values.")
        if cell in ("number", "flag") and typed.is_number(array.type):
            return _Cells(numbers := typed.numbers(array), numbers)
        if cell == "date" and pa.types.is_timestamp(array.type):
            written, in_utc, has_zone = typed.times(array)
            days, seconds = self.formats.read_times(self.headers[name], written, in_utc, has_zone=has_zone)
            return _Cells(written, days, seconds=seconds)

        text, codes = typed.distinct_text(array)
        # A cell that is typed as a number is not read again as text.
        untyped = text if numbers is None else _only_at(text, codes.filter(numbers.is_null()))
        self._kinds.note_text(name, text)
        match self._rule(name).cell:
            case "date":
                days, seconds = self.formats.read_dates(self.headers[name], text)
                return _Cells(text, days, codes, seconds)
            case "text":
                return _Cells(text, text.replace("", None), codes)
            case "id":
                ids = cells.read_ids(text)
                names = pl.concat([pl.Series([cells.BAD_ID]), ids]).drop_nulls().unique(maintain_order=True)
                return _Cells(text, ids.cast(pl.Enum(names)), codes)
        yes_or_no = self._rule(name).cell == "flag" or name == "in_stock" or self._kinds.may_be_flag(name)
        read = self.formats.read_numbers(
            self.headers[name], untyped, yes_or_no=yes_or_no, per_percent=self._rule(name).per_percent
        )
        return _Cells(text, read, codes, numbers=numbers)

    def _good_rows(self, frame: pl.DataFrame, block: Block, columns: dict[str, _Cells]) -> pl.DataFrame:
        failures = self._failures(frame, block, columns)
        if failures.height:
            self._set_aside(failures, frame, columns)
            frame = frame.filter(~pl.int_range(pl.len()).is_in(failures["place"].implode()))
        if self._wide_values:
            frame = frame.drop_nulls(self._wide_values)
        return frame.filter(pl.col("week") >= self.table.first_day) if self.table.first_day else frame

    def _failures(self, frame: pl.DataFrame, block: Block, columns: dict[str, _Cells]) -> pl.DataFrame:
        """Each bad cell's place in the block and column, with the problem unless it is the column's usual one."""
        found = [pl.DataFrame(schema={"place": pl.Int64, "name": pl.String, "problem": pl.String})]
        rules = {name: self._rule(name) for name in columns}
        if self._wide_values:
            rules[self._wide_values] = replace(rules[self._wide_values], filled=False)
        try:
            # Stated here so that no environment variable of pandera's can switch the checks off.
            with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
                schema(rules).validate(frame, lazy=True)
        except SchemaErrors as errors:
            found += [
                error.check_output.select(place=pl.arg_where(~pl.first()), name=pl.lit(error.schema.name))
                for error in errors.schema_errors
            ]
        for name, column in columns.items():
            # To the schema, an optional date that could not be read looks like an empty one.
            if rules[name].cell == "date" and not rules[name].filled and column.codes is not None:
                unread = column.by_row(column.values.is_null() & ~cells.is_blank(column.raw))
                found.append(pl.DataFrame({"place": unread.arg_true()}).with_columns(name=pl.lit(name)))
        for name, key, reasons in (("week", "week", self.refused_dates), ("", "row", block.misshapen)):
            if reasons:
                problem = pl.col(key).replace_strict(reasons, default=None, return_dtype=pl.String)
                marked = frame.select(place=pl.int_range(pl.len()), name=pl.lit(name), problem=problem)
                found.append(marked.drop_nulls())
        if len(found) == 1:
            return found[0]
        failures = pl.concat(found, how="diagonal_relaxed").unique(["place", "name"], keep="first")
        if self._wide_values:
            # An empty cell is no row, whatever stands beside it.
            is_row = frame[self._wide_values].is_not_null().gather(failures["place"])
            failures = failures.filter(is_row | (pl.col("name") == ""))
        # The cells of a misshapen row are in the wrong columns, so only its shape is reported.
        return failures.filter((pl.col("name") == "") | (pl.col("name") != "").all().over("place"))

    def _set_aside(self, failures: pl.DataFrame, frame: pl.DataFrame, columns: dict[str, _Cells]) -> None:
        places = failures["place"]
        text = pl.DataFrame({name: column.text(places) for name, column in columns.items()})
        keys = [
            (frame[name].gather(places) if name in columns else pl.lit(None).alias(name)).cast(dtype)
            for name, dtype in ROW_KEY.items()
        ]
        value = pl.coalesce(pl.when(pl.col("name") == name).then(text[name]) for name in columns)
        checked = schema({name: self._rule(name) for name in columns}).columns
        usual = {name: f"must be {checked[name].description}{self._kinds.advice(name)}" for name in columns}
        problem = pl.when(value == "").then(pl.lit("is empty")).otherwise(pl.col("name").replace(usual))
        header = pl.col("name").replace_strict(self.headers, default=None)
        if self._wide_values:
            header = pl.when(pl.col("name") == self._wide_values).then(text["week"]).otherwise(header)
            text = text.drop("week")
        problems = failures.select(
            *keys,
            row=frame["row"].gather(places),
            column=header,
            value=value.str.head(1000),
            problem=pl.coalesce("problem", problem),
            record=pl.concat_str(text.get_columns(), separator=", ").str.head(1000),
        )
        self._bad.add(problems, text, columns["product"].raw if "product" in columns else pl.Series(dtype=pl.String))


def _only_at(text: pl.Series, places: pl.Series) -> pl.Series:
    return text.set(pl.Series(np.bincount(places.to_numpy(), minlength=len(text)) == 0), "")


def _unread(array: Any) -> pl.Series:
    if pa.types.is_nested(array.type):
        return pl.Series([str(value) for value in array.to_pylist()])
    text, codes = typed.distinct_text(array)
    return text.gather(codes)
