"""What commands print. Users' text is never read as markup or as terminal codes."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import polars as pl

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
SECONDS_BETWEEN_PROGRESS_LINES = 10


def say(text: str) -> None:
    """Print a line, and add it to the log of the Prefect run if there is one."""
    _print(text, sys.stdout)
    _log(logging.INFO, text)


def complain(text: str) -> None:
    """Like `say`, for warnings and errors: goes to standard error."""
    _print(text, sys.stderr)
    _log(logging.WARNING, text)


def log(text: str, *, is_error: bool = False) -> None:
    """For the log of the Prefect run alone."""
    _log(logging.ERROR if is_error else logging.INFO, text)


def show_table(frame: "pl.DataFrame", title: str) -> None:
    """Print every row of a small frame, numbers to the right, and never cut a value short."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(Text(_cell(name)), justify="right" if kind.is_numeric() else "left")
        for name, kind in frame.schema.items()
    )
    rule = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
    table = Table(*columns, box=rule, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in zip(*map(_cells, frame.iter_columns()), strict=True):
        table.add_row(*map(Text, row))
    # Drawn as plain text, since it also goes to the run's log.
    console = Console(file=(drawn := StringIO()), width=sys.maxsize, color_system=None, force_jupyter=False)
    console.print(table)
    say("\n".join(line.rstrip() for line in ["", title, *drawn.getvalue().splitlines(), ""]))


@contextmanager
def progress(total: int, description: str) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1)`. A terminal gets a bar; a log gets a line every few seconds."""
    if not sys.stderr.isatty():
        yield _progress_lines(total, description)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(_printable(description), total=total)
        yield lambda steps=1: bar.advance(task, steps)


def _progress_lines(total: int, description: str) -> Callable[..., None]:
    done, last_line = 0, time.monotonic()

    def advance(steps: int = 1) -> None:
        nonlocal done, last_line
        done += steps
        if time.monotonic() - last_line >= SECONDS_BETWEEN_PROGRESS_LINES:
            last_line = time.monotonic()
            line = f"{description}: {done:,} of {total:,}"
            _print(line, sys.stderr)
            _log(logging.INFO, line)

    return advance


def _cells(column: "pl.Series") -> list[str]:
    is_whole = column.dtype.is_float() and (column % 1 == 0).all()
    return [f"{value:,.0f}" if is_whole and value is not None else _cell(value) for value in column]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"
    return "" if value is None else _printable(str(value)).replace("\n", " ").replace("\t", " ")


def _printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def _print(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    # A closed pipe, as in `casp forecast | head`, must not fail the run.
    with suppress(BrokenPipeError):
        print(_printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _log(level: int, text: str) -> None:
    if "prefect.context" in sys.modules:
        from prefect.exceptions import MissingContextError
        from prefect.logging import get_run_logger

        with suppress(MissingContextError):
            get_run_logger().log(level, "%s", text.strip("\n"))
