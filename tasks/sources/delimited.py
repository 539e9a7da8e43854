"""CSV and TSV files, plain or compressed, read as text in blocks."""

import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from casp.errors import InputError
from tasks.sources.table import HEADER_WITHIN_ROWS, Block, RawTable, Wanted

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 17
BLOCK_BYTES = 16 << 20
MAX_COLUMNS = 2000


def open_delimited(path: Path, name: str, wanted: Wanted, encoding: str | None) -> RawTable:
    with _stream(path) as stream:
        head = stream.read(HEAD_BYTES)
    if len(head) == HEAD_BYTES:
        head = head[: head.rfind(b"\n")]  # no half character at the cut
    encoding = _encoding(head, encoding)
    text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
    if not text.strip():
        raise InputError(f"{name} is empty.")

    lines = list(islice(io.StringIO(text, newline=""), HEADER_WITHIN_ROWS))
    candidates = [(separator, at, _split(line, separator)) for at, line in enumerate(lines) for separator in SEPARATORS]
    separator, at, header = max(candidates, key=lambda candidate: wanted.likeness(candidate[2]))
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    # Some programs end every row but the header with a separator.
    width = max([len(header), *(len(_split(line, separator)) for line in lines[at + 1 : at + 2])])
    file = _Delimited(path, name, encoding, separator, at + 1, len(header), width)
    return RawTable(name, header, file.blocks, likely_decimal="point" if separator == "," else None)


def _stream(path: Path) -> Any:
    compression = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())
    return pa.input_stream(pa.OSFile(bytes(path)), compression=compression)


def _encoding(head: bytes, stated: str | None) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    is_utf8 = head.decode(errors="ignore").encode() == head
    return "utf-8" if is_utf8 and not (stated and head.isascii()) else stated or "cp1252"


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


@dataclass(frozen=True)
class _Delimited:
    path: Path
    name: str
    encoding: str
    separator: str
    header_row: int
    named: int  # columns in the header
    width: int  # columns in the first row below it

    def blocks(self, columns: list[int]) -> Iterator[Block]:
        # Arrow sets aside rows of another width; they follow their block, split here.
        ragged: list[tuple[int, str]] = []
        last_row = self.header_row
        with _stream(self.path) as stream:
            for batch in self._batches(stream, columns, ragged):
                rows = np.arange(last_row + 1, last_row + 1 + batch.num_rows + len(ragged))
                if ragged:
                    rows = np.setdiff1d(rows, [number for number, _ in ragged], assume_unique=True)[: batch.num_rows]
                if not len(rows):
                    continue
                last_row = int(rows[-1])
                self._refuse_open_quotes(batch, rows)
                yield Block(rows, [batch.column(at) for at in columns], self._overfull(batch, rows))
                if passed := sum(number < last_row for number, _ in ragged):
                    yield self._ragged_block(ragged[:passed], columns, final=False)
                    del ragged[:passed]
        if ragged:
            yield self._ragged_block(ragged, columns, final=True)

    def _batches(self, stream: Any, columns: list[int], ragged: list[tuple[int, str]]) -> Iterator[Any]:
        def set_aside(row: Any) -> str:
            ragged.append((row.number, row.text))
            return "skip"

        coded = pa.dictionary(pa.int32(), pa.string())
        types = {str(at): coded if at in columns else pa.string() for at in range(self.width)}
        try:
            yield from pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=BLOCK_BYTES,
                    skip_rows=self.header_row,
                    column_names=list(types),
                    encoding=codecs.lookup(self.encoding).name,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=types),
            )
        except pa.ArrowInvalid as error:
            if "invalid UTF8" in str(error):
                raise UnicodeError(error) from None
            if "straddl" in str(error):
                raise InputError(f'{self.name} has a quote (") that is never closed, or a row over 16 MB.') from None
            if "Empty CSV" not in str(error) and "Could not skip initial" not in str(error):
                raise

    def _overfull(self, batch: Any, rows: Any) -> dict[int, str]:
        filled = np.zeros(len(rows), dtype=bool)
        for column in batch.columns[self.named :]:
            filled |= pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy(zero_copy_only=False)
        return dict.fromkeys(rows[filled].tolist(), self._too_many())

    def _ragged_block(self, ragged: list[tuple[int, str]], columns: list[int], *, final: bool) -> Block:
        split = {number: _split(text, self.separator) for number, text in ragged}
        misshapen = {
            number: self._too_many() for number, cells in split.items() if "".join(cells[self.named :]).strip()
        }
        for number, text in ragged:
            if text.count("\n") and text.count(self.separator) > self.width:
                raise self._open_quote(number)
        # People leave off empty cells at the end of a row. But if only the last row is short, the file was cut.
        last = ragged[-1][0]
        if final and len(ragged) == 1 and last > self.header_row + 1 and len(split[last]) < self.named:
            misshapen[last] = "is the last row and has too few cells: the file may be cut short"
        cells = [pa.array([row[at] if at < len(row) else "" for row in split.values()]) for at in columns]
        return Block(np.array(list(split)), cells, misshapen)

    def _too_many(self) -> str:
        return f"has more cells than the header's {self.named}: is a {self.separator!r} in a value not quoted?"

    def _refuse_open_quotes(self, batch: Any, rows: Any) -> None:
        """A quote that is not closed swallows the rows after it into one cell."""
        for column in batch.columns:
            text = column.dictionary if pa.types.is_dictionary(column.type) else column
            if b"\n" not in text.buffers()[2].to_pybytes():
                continue
            swallowed = pc.match_substring_regex(
                column.cast(pa.string()), rf"\n(.*[{self.separator}]){{{self.named - 1}}}"
            )
            if pc.any(swallowed).as_py():
                raise self._open_quote(rows[pc.index(swallowed, True).as_py()])

    def _open_quote(self, row: int) -> InputError:
        return InputError(f'{self.name}, row {row}: a quote (") is not closed, so later rows run into this one.')
