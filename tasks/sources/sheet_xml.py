"""Changes to a workbook's XML before it is read, for two things that the reading library cannot do.

It keeps a sheet as one dense array, so a stray cell far from the table would fill the memory: empty rows and columns
are closed up. And it sees no number formats, so a cell that shows 10% would pass for 0.1: that is made text.
"""

import io
import posixpath
import re
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from casp.errors import InputError
from tasks.sources import sheet_binary

MAX_XML_BYTES = 2_000_000_000
_SMALL_CELLS = 1_000_000
_CELLS_PER_VALUE = 30
_CELL = re.compile(rb'(<(?:\w+:)?c\s(?:[^>]*?\s)?r=")([A-Z]{1,3})(\d+)("[^>]*>)')
_ROW_NUMBER = re.compile(rb'(<(?:\w+:)?row\b[^>]*?) r="\d+"')
_PERCENT_FORMATS = {"9", "10"}
_SHARE = rb"(-?\d+\.?\d*(?:[eE]-\d+)?)"
_ODS_PERCENTAGE = re.compile(rb'office:value-type="percentage" office:value="%s"' % _SHARE)
_MANY_EMPTY_ODS_ROWS = re.compile(
    rb'(table:number-rows-repeated=")\d{4,}("[^>]*>(?:\s*<table:table-cell[^>]*/>)*\s*</table:table-row>)'
)


def prepared(data: bytes, name: str) -> tuple[bytes, dict[str, list[int]]]:
    """The workbook, and for each sheet whose rows were closed up, the numbers that they had."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data, {}
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_XML_BYTES:
            raise InputError(f"{name} unpacks to over {MAX_XML_BYTES // 10**9} GB, the limit. Save it as CSV.")
        changed, row_numbers = {}, {}
        if "content.xml" in book.namelist():
            changed["content.xml"] = _prepared_ods(book.read("content.xml"))
        percent_styles = _percent_styles(book)
        for title, part in _sheets(book).items():
            xml = original = book.read(part)
            if _is_mostly_empty(xml):
                xml, row_numbers[title] = _closed_up(xml, f"{name} [{title}]")
            if (xml := _with_percent_signs(xml, percent_styles)) is not original:
                changed[part] = xml
        for title, part in _binary_sheets(book).items():
            sheet = book.read(part)
            # A filled cell takes over ten bytes.
            if (sheet_binary.stated_cells(sheet) or 2**34) > max(_SMALL_CELLS, _CELLS_PER_VALUE * len(sheet) // 10):
                changed[part], row_numbers[title], columns, filled = sheet_binary.closed_up(sheet)
                _refuse_scattered(f"{name} [{title}]", len(row_numbers[title]), columns, filled)
        if not changed:
            return data, {}
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for part in book.namelist():
                new.writestr(part, changed.pop(part) if part in changed else book.read(part))
    return copy.getvalue(), row_numbers


def _elements(book: zipfile.ZipFile, part: str, path: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(book.read(part)).findall(path) if part in book.namelist() else []


def _sheets(book: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's title, and where its XML is."""
    sheets = _elements(book, "xl/workbook.xml", "{*}sheets/{*}sheet")
    links = {sheet.get("name", ""): link for sheet in sheets for key, link in sheet.items() if "}id" in key}
    return _linked_parts(book, "workbook.xml", links)


def _binary_sheets(book: zipfile.ZipFile) -> dict[str, str]:
    links = sheet_binary.sheet_links(book.read("xl/workbook.bin")) if "xl/workbook.bin" in book.namelist() else {}
    return _linked_parts(book, "workbook.bin", links)


def _linked_parts(book: zipfile.ZipFile, workbook: str, links: dict[str, str]) -> dict[str, str]:
    known = _elements(book, f"xl/_rels/{workbook}.rels", "{*}Relationship")
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in known}
    return {title: parts[link] for title, link in links.items() if parts.get(link) in book.namelist()}


def _refuse_scattered(name: str, rows: int, columns: int, filled: int) -> None:
    if rows * columns > max(10 * _SMALL_CELLS, _CELLS_PER_VALUE * filled):
        raise InputError(f"{name} has its cells scattered over {rows:,} rows and {columns:,} columns.")


def _is_mostly_empty(xml: bytes) -> bool:
    last_cell = next(reversed(_CELL.findall(xml[max(0, xml.rfind(b"sheetData>") - 10_000) :])), None)
    height = int(last_cell[2]) if last_cell else 2**20
    letters = set(re.findall(rb' r="([A-Z]{2,3})\d', xml))
    width = max((_column(letter) + 1 for letter in letters), default=26)
    return height * width > _SMALL_CELLS and height * width > _CELLS_PER_VALUE * xml.count(b"c>")


def _column(letters: bytes) -> int:
    return int(xl_cell_to_rowcol(f"{letters.decode()}1")[1])


def _closed_up(xml: bytes, name: str) -> tuple[bytes, list[int]]:
    filled = [(letters, row) for _, letters, row, rest in _CELL.findall(xml) if not rest.endswith(b"/>")]
    if not filled:
        return xml, []
    letters, rows = sorted({cell[0] for cell in filled}, key=_column), sorted({cell[1] for cell in filled}, key=int)
    _refuse_scattered(name, len(rows), len(letters), len(filled))
    new_letters = {old: xl_col_to_name(at).encode() for at, old in enumerate(letters)}
    new_rows = {old: b"%d" % at for at, old in enumerate(rows, 1)}

    def moved(cell: re.Match[bytes]) -> bytes:
        return b"" if cell[4].endswith(b"/>") else cell[1] + new_letters[cell[2]] + new_rows[cell[3]] + cell[4]

    return _CELL.sub(moved, _ROW_NUMBER.sub(rb"\1", xml)), list(map(int, rows))


def _percent_styles(book: zipfile.ZipFile) -> list[int]:
    own = _elements(book, "xl/styles.xml", "{*}numFmts/{*}numFmt")
    shows_percent = {f.get("numFmtId") for f in own if "%" in re.sub(r'".*?"|[\\_*].', "", f.get("formatCode", ""))}
    styles = _elements(book, "xl/styles.xml", "{*}cellXfs/{*}xf")
    return [at for at, style in enumerate(styles) if style.get("numFmtId") in shows_percent | _PERCENT_FORMATS]


def _with_percent_signs(xml: bytes, styles: list[int]) -> bytes:
    if not styles:
        return xml

    def as_text(cell: re.Match[bytes]) -> bytes:
        return b' s="%s" t="str">%s<v>%s</v>' % (cell[1], cell[2], _as_percentage(cell[3]))

    which = "|".join(map(str, styles)).encode()
    formula = rb"((?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?)"
    return re.sub(rb' s="(%s)"(?: t="n")?>%s<v>%s</v>' % (which, formula, _SHARE), as_text, xml)


def _prepared_ods(xml: bytes) -> bytes:
    def as_text(cell: re.Match[bytes]) -> bytes:
        return b'office:value-type="string" office:string-value="%s"' % _as_percentage(cell[1])

    return _ODS_PERCENTAGE.sub(as_text, _MANY_EMPTY_ODS_ROWS.sub(rb"\g<1>1\2", xml))


def _as_percentage(share: bytes) -> bytes:
    """With an exponent and no decimal mark, it cannot be read in two ways."""
    percent = Decimal(f"{100 * float(share):.12g}")
    places = max(0, -int(percent.as_tuple().exponent))
    return (f"{percent.scaleb(places):f}" + f"e-{places}" * bool(places) + "%").encode()
