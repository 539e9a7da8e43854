"""Finding users' files, and opening each by its kind."""

import errno
import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from casp.errors import InputError
from tasks.sources.delimited import open_delimited
from tasks.sources.table import BLOCK_ROWS, Block, RawTable, Wanted
from tasks.sources.workbook import open_workbook

_PARQUET = {".parquet", ".pq"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT = {".csv", ".tsv", ".txt", ".gz", ".bz2", ".zst"}


def files_in(folder: Path) -> list[Path]:
    """The data files in a folder and below it, the oldest first, without hidden and half-copied ones."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _PARQUET | _WORKBOOKS | _TEXT
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path))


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
    if not path.is_file():
        raise InputError(f"No file found at {name}.")
    with reading(name):
        if path.suffix.lower() in _PARQUET:
            return [_open_parquet(path, name)]
        if path.suffix.lower() in _WORKBOOKS:
            return open_workbook(path, name, wanted, sheet)
        if path.suffix.lower() in (".zip", ".json", ".pdf"):
            raise InputError(f"{name}: casp reads CSV and TSV (also gzipped), Parquet and Excel files.")
        return [open_delimited(path, name, wanted, encoding)]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Put the libraries' complaints about a file in the user's terms."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not in the text encoding that it was read in. "
            "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
        ) from None
    except (pa.ArrowException, fastexcel.FastExcelError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        reason = str(error).splitlines()[0]
        raise InputError(f"{name} is damaged, cut short or not what its ending says ({reason}).") from None


def _open_parquet(path: Path, name: str) -> RawTable:
    with path.open("rb") as file:
        header = pq.read_schema(file).names

    def blocks(columns: list[int]) -> Iterator[Block]:
        names, last_row = [header[at] for at in columns], 0
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file, read_dictionary=names, pre_buffer=False, buffer_size=1 << 20)
            for batch in parquet.iter_batches(BLOCK_ROWS, columns=names):
                yield Block(np.arange(batch.num_rows) + last_row + 1, [batch.column(name) for name in names])
                last_row += batch.num_rows

    return RawTable(name, header, blocks)
