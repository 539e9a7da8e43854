"""Finding users' files, and opening each by its kind."""

import errno
import glob
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import pyarrow as pa

from casp.errors import InputError
from tasks.sources import parquet
from tasks.sources.delimited import open_delimited
from tasks.sources.partitions import with_folder_keys
from tasks.sources.table import RawTable, Wanted
from tasks.sources.workbook import open_workbook

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT = {".csv", ".tsv", ".txt", ".gz", ".bz2", ".zst"}


def files_in(folder: Path) -> list[Path]:
    """The data files and data sets in a folder and below it, the oldest first, without hidden and half-copied ones."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in parquet.ENDINGS | _WORKBOOKS | _TEXT
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and "_temporary" not in path.relative_to(folder).parts
        and path.is_file()
    ]
    # A folder that is one partition stands for its own files only.
    whole = {own if (own := parquet.data_set_of(path)).is_relative_to(folder) else path for path in found}
    return sorted(whole, key=lambda path: (version(path)[1], path))


def version(path: Path) -> tuple[int, int]:
    """The bytes of a file or data set, and when it was last written."""
    stats = [part.stat() for part in (parquet.parts_of(path) if path.is_dir() else [path])]
    return sum(stat.st_size for stat in stats), max((stat.st_mtime_ns for stat in stats), default=0)


def matching(pattern: str, root: Path) -> list[Path]:
    """The files that a name, a folder or a glob stands for."""
    path = root / Path(pattern).expanduser()
    if path.exists():
        return files_in(path) if path.is_dir() else [path]
    names = glob.glob(str(Path(pattern).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in sorted(names) if (root / name).is_file()]


def find_files(patterns: Iterable[str], root: Path) -> list[Path]:
    found = []
    for pattern in patterns:
        if not (files := matching(pattern, root)):
            raise InputError(f"No file found at {pattern}.")
        found += files
    return list(dict.fromkeys(found))


def shown_name(path: Path, root: Path) -> str:
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return str(name).encode(errors="surrogateescape").decode(errors="replace")


def open_file(path: Path, name: str, wanted: Wanted, encoding: str | None, sheet: str | None = None) -> list[RawTable]:
    """The file's table, or each sheet of a workbook that has the wanted columns."""
    if not path.exists():
        raise InputError(f"No file found at {name}.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{name} is empty.")
    with reading(name):
        if path.suffix.lower() in parquet.ENDINGS or path.is_dir():
            return [parquet.open_parquet(path, name)]
        if path.suffix.lower() in _WORKBOOKS:
            return open_workbook(path, name, wanted, sheet)
        if path.suffix.lower() in (".zip", ".json", ".pdf"):
            raise InputError(f"{name}: casp reads CSV and TSV (also gzipped), Parquet and Excel files.")
        return [with_folder_keys(open_delimited(path, name, wanted, encoding), Path(name), wanted)]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Put the libraries' complaints about a file in the user's terms."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not in the text encoding that it was read in. "
            "Save it as UTF-8, or name its encoding to casp load, as in --encoding cp850."
        ) from None
    except (
        pa.ArrowException,
        fastexcel.FastExcelError,
        BadZipFile,
        zlib.error,
        struct.error,
        ParseError,
        OSError,
    ) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        reason = str(error).splitlines()[0]
        raise InputError(f"{name} is damaged, cut short or not what its ending says ({reason}).") from None
