"""Close up the empty rows and columns of a mostly empty .xlsb sheet, whose parts are lists of records."""

import struct
from collections.abc import Iterator

# The kinds of records. A row starts with its number, and a cell with its column's.
_ROW, _DIMENSION, _SHEET_DATA, _SHEET = 0, 148, 145, 156
_FILLED_CELLS = {*range(2, 12), 62}
_NUMBER = struct.Struct("<I")


def sheet_links(workbook: bytes) -> dict[str, str]:
    """Each sheet's title, and the id of the link to its part."""
    found = {}
    for kind, start in _records(workbook):
        if kind == _SHEET:
            link, end = _text(workbook, start + 8)
            found[_text(workbook, end)[0]] = link
    return found


def stated_cells(sheet: bytes) -> int | None:
    """The cells from A1 to the far corner of the range that the sheet says it uses."""
    for kind, start in _records(sheet):
        if kind == _DIMENSION:
            _, last_row, _, last_column = struct.unpack_from("<4I", sheet, start)
            return int((last_row + 1) * (last_column + 1))
        if kind == _SHEET_DATA:
            break
    return None


def closed_up(sheet: bytes) -> tuple[bytes, list[int], int, int]:
    """The new sheet, the numbers that its rows had, and its numbers of columns and of filled cells."""
    row_starts: dict[int, None] = {}
    cell_starts, dimensions, row = [], [], None
    for kind, start in _records(sheet):
        if kind == _ROW:
            row = start
        elif kind == _DIMENSION:
            dimensions.append(start)
        elif kind in _FILLED_CELLS and row is not None:
            row_starts[row] = None
            cell_starts.append(start)
    new = bytearray(sheet)
    rows, columns = _renumber(new, list(row_starts)), _renumber(new, cell_starts)
    for start in dimensions:
        struct.pack_into("<4I", new, start, 0, max(len(rows) - 1, 0), 0, max(len(columns) - 1, 0))
    return bytes(new), [number + 1 for number in rows], len(columns), len(cell_starts)


def _renumber(data: bytearray, starts: list[int]) -> list[int]:
    """Put each number's rank in its place, and return the distinct numbers."""
    numbers = [_NUMBER.unpack_from(data, start)[0] for start in starts]
    ranks = {number: rank for rank, number in enumerate(sorted(set(numbers)))}
    for start, number in zip(starts, numbers, strict=True):
        _NUMBER.pack_into(data, start, ranks[number])
    return list(ranks)


def _records(data: bytes) -> Iterator[tuple[int, int]]:
    """Each record's kind, and where its contents start."""
    at = 0
    while at < len(data):
        kind, at = _short_number(data, at)
        size, at = _short_number(data, at)
        yield kind, at
        at += size


def _short_number(data: bytes, at: int) -> tuple[int, int]:
    """It has seven bits in each byte, and the eighth says that another follows. Returns where it ends too."""
    number = 0
    for size, byte in enumerate(data[at : at + 4]):
        number |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            return number, at + size + 1
    raise struct.error("a record is cut short")


def _text(data: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * max(0, struct.unpack_from("<i", data, at)[0])
    return data[at + 4 : end].decode("utf-16-le", errors="replace"), end
