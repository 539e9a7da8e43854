"""A text file, plain or compressed, as pieces of UTF-8."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

PIECE_BYTES = 1 << 18
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def utf8_pieces(path: Path, stated: str | None) -> Iterator[bytes]:
    """Text is what its byte-order mark says, or UTF-8, or else the `stated` encoding or Windows-1252, strictly."""
    decoder = None
    with pa.input_stream(pa.OSFile(bytes(path)), compression=_COMPRESSIONS.get(path.suffix.lower())) as stream:
        for piece in iter(partial(stream.read, PIECE_BYTES), b""):
            # ASCII is the same in all of the usual encodings, and says nothing about the rest.
            if decoder is None and not (piece.isascii() and not (stated and (b"\0" in piece or b"\x1b" in piece))):
                decoder = codecs.getincrementaldecoder(_encoding(piece, stated))()
            yield decoder.decode(piece).encode() if decoder else piece
    if decoder:
        yield decoder.decode(b"", final=True).encode()


def _encoding(piece: bytes, stated: str | None) -> str:
    if marked := next((name for mark, name in _MARKS.items() if piece.startswith(mark)), None):
        return marked
    text = codecs.utf_8_decode(piece, "replace")[0]
    beyond_ascii, broken = len(text) - len(text.encode("ascii", "ignore")), text.count("\ufffd")
    # A file that is only partly UTF-8 is taken for that, and so refused.
    is_utf8 = beyond_ascii > broken and not (stated and broken)
    return "utf-8" if is_utf8 else stated or "cp1252"
