"""CSV and TSV files, read as text in blocks."""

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
from tasks.sources.text import utf8_pieces

SEPARATORS = ",;\t|"
BLOCK_BYTES = 16 << 20
MAX_ROW_BYTES = 16 << 20
MAX_COLUMNS = 2000
_RAGGED_ONE_BY_ONE = 200
_LINES_IN_A_VALUE = 1000
_SPARE_COLUMNS = 4
_CUT_SHORT = "is the last row, and stops early: the file may be cut short"


def open_delimited(path: Path, name: str, wanted: Wanted, encoding: str | None) -> RawTable:
    text = next(utf8_pieces(path, encoding), b"").decode()
    if not text.strip():
        raise InputError(f"{name} is empty.")
    lines = list(islice(io.StringIO(text, newline=""), HEADER_WITHIN_ROWS))
    # A header cell may hold line breaks, as one does that was wrapped in a spreadsheet.
    candidates = [(mark, at, *_record(lines[at:], mark)) for at in range(len(lines)) for mark in SEPARATORS]
    separator, at, header, height = max(candidates, key=lambda candidate: wanted.likeness(candidate[2]))
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    header_bytes = len("".join(lines[: at + height]).encode())
    file = _Delimited(path, name, encoding, separator, at + 1, header_bytes, len(header))
    return RawTable(name, header, file.blocks, separator)


def _record(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The cells of the first row, and the number of lines that it takes."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return _split(lines[0], separator), 1


def _split(row: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [row]


@dataclass(frozen=True)
class _Delimited:
    path: Path
    name: str
    encoding: str | None
    separator: str
    header_row: int
    header_bytes: int
    named: int  # columns in the header

    def blocks(self, columns: list[int]) -> Iterator[Block]:
        last_row, is_ragged = self.header_row, False
        for chunk in self._chunks():
            # Rows of another width than the header's are split one by one, unless there are many.
            parsed = None if is_ragged else self._parse(chunk, self.named, columns, _RAGGED_ONE_BY_ONE)
            if parsed is None:
                is_ragged = True
                parsed = self._parse(*_evened(chunk, self.separator, self.named), columns, len(chunk))
            assert parsed is not None
            batch, ragged = parsed
            rows = np.arange(1, 1 + batch.num_rows + len(ragged)) + last_row
            ragged = {last_row + number: text for number, text in ragged.items()}
            whole = np.delete(rows, [number - last_row - 1 for number in ragged]) if ragged else rows
            last_row += len(rows)
            split = {number: _split(text, self.separator) for number, text in ragged.items()}
            self._refuse_open_quotes(batch, whole, split)
            misshapen = self._overfull(batch, whole, split)
            if not chunk.endswith((b"\n", b"\r")) and self._is_cut(chunk, split, last_row, is_ragged=is_ragged):
                misshapen[last_row] = _CUT_SHORT
            yield Block(whole, [batch.column(at).combine_chunks() for at in columns], misshapen)
            if split:
                cells = [pa.array([row[at] if at < len(row) else "" for row in split.values()]) for at in columns]
                yield Block(np.array(list(split)), cells, misshapen)

    def _chunks(self) -> Iterator[bytes]:
        """The text below the header, in chunks of whole rows."""
        text, skipped = bytearray(), self.header_bytes
        for piece in utf8_pieces(self.path, self.encoding):
            text += piece[skipped:]
            skipped = 0
            while len(text) > BLOCK_BYTES and (end := _end_of_rows(text)):
                yield bytes(memoryview(text)[:end])
                del text[:end]
            if len(text) > BLOCK_BYTES + MAX_ROW_BYTES:
                raise InputError(f"{self.name} has a row over {MAX_ROW_BYTES >> 20} MB, the limit.")
        if text:
            yield bytes(text)

    def _parse(self, chunk: bytes, width: int, columns: list[int], most: int) -> tuple[Any, dict[int, str]] | None:
        """The rows of this width, and the others by their numbers; or None if there are over `most` others."""
        ragged: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            ragged[row.number] = row.text
            return "skip" if len(ragged) <= most else "error"

        coded, asked = pa.dictionary(pa.int32(), pa.string()), set(columns)
        types = {str(at): coded if at in asked else pa.string() for at in range(width)}
        try:
            batch = pyarrow.csv.read_csv(
                pa.BufferReader(chunk),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1, column_names=list(types)),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            )
        except pa.ArrowInvalid:
            if len(ragged) > most:
                return None
            raise
        return batch, ragged

    def _is_cut(self, chunk: bytes, split: dict[int, list[str]], last_row: int, *, is_ragged: bool) -> bool:
        """People leave off empty cells at the end of a row. But if only the last row is short, it was cut."""
        short = [number for number, cells in split.items() if len(cells) < self.named]
        if short == [last_row] and last_row > self.header_row + 1 and not is_ragged:
            return True
        last_cell = chunk[chunk.rfind(b"\n") + 1 :].rpartition(self.separator.encode() + b'"')
        return bool(last_cell[1]) and b'"' not in last_cell[2] and last_cell[0].count(b'"') % 2 == 0

    def _overfull(self, batch: Any, rows: Any, split: dict[int, list[str]]) -> dict[int, str]:
        filled = np.zeros(len(rows), dtype=bool)
        for column in batch.columns[self.named :]:
            filled |= pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        numbers = [
            *rows[filled].tolist(),
            *(number for number in split if "".join(split[number][self.named :]).strip()),
        ]
        problem = f"has more cells than the header's {self.named}: is a {self.separator!r} in a value not quoted?"
        return dict.fromkeys(numbers, problem)

    def _refuse_open_quotes(self, batch: Any, rows: Any, split: dict[int, list[str]]) -> None:
        """A quote that is not closed swallows the rows after it into one cell."""
        for number, cells in split.items():
            if any(cell.partition("\n")[2].count(self.separator) >= max(1, self.named - 1) for cell in cells):
                raise self._open_quote(number)
        for column in batch.columns:
            texts = (part.dictionary if pa.types.is_dictionary(part.type) else part for part in column.chunks)
            if any(len(text) and b"\n" in text.buffers()[2].to_pybytes() for text in texts):
                row_inside = rf"\n(.*[{self.separator}]){{{min(self.named - 1, 100)}}}"
                swallowed = pc.match_substring_regex(column.cast(pa.string()), row_inside)
                if pc.any(swallowed).as_py():
                    raise self._open_quote(rows[pc.index(swallowed, True).as_py()])

    def _open_quote(self, row: int) -> InputError:
        return InputError(f'{self.name}, row {row}: a quote (") is not closed, so later rows run into this one.')


def _end_of_rows(text: bytearray) -> int:
    """Where to end a chunk: after a line break that no quotes enclose, or after any if quotes do not pair up."""
    line_break = b"\n" if b"\n" in text else b"\r"
    last = end = text.rfind(line_break, 0, BLOCK_BYTES) + 1 or text.find(line_break, 0, -1) + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(_LINES_IN_A_VALUE):
        if quotes % 2 == 0:
            return end or last
        earlier = text.rfind(line_break, 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', earlier, end), earlier
    return last


def _evened(chunk: bytes, separator: str, named: int) -> tuple[bytes, int]:
    """The rows with separators added, so that nearly all have one width; and that width."""
    text = np.frombuffer(chunk, np.uint8)
    is_end, is_separator = text == ord("\n"), text == ord(separator)
    if b'"' in chunk:
        is_quoted = np.logical_xor.accumulate(text == ord('"'))
        if (is_end & is_quoted).any():  # a line is then not always a row
            return chunk, max(
                named, len(_record(chunk[: 1 << 16].decode(errors="ignore").splitlines(True), separator)[0])
            )
        is_separator &= ~is_quoted
    ends = np.flatnonzero(is_end)
    ends -= (ends > 0) & (text[ends - 1] == ord("\r"))
    widths = np.diff(np.flatnonzero(is_separator).searchsorted(ends), prepend=0) + 1
    width = min(widths.max(initial=named), max(named + _SPARE_COLUMNS, int(np.median(widths)) if len(ends) else 0))
    lacking = np.where(widths > 1, (width - widths).clip(0), 0)
    if width > MAX_COLUMNS + _SPARE_COLUMNS or lacking.sum() > 8 * len(chunk):
        return chunk, named
    return np.insert(text, np.repeat(ends, lacking), ord(separator)).tobytes(), int(width)
