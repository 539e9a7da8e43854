import errno

import polars as pl
import pytest

from casp.errors import InputError
from tasks.terminal import console
from tasks.terminal.failures import DISK_FULL, explain


def test_markup_and_terminal_codes_stay_text(capsys):
    console.say("[red]store[/red] \x1b[2J\r %s")
    assert capsys.readouterr().out == "[red]store[/red] \\x1b[2J\\r %s\n"


def test_table_aligns_numbers_and_cuts_nothing(capsys):
    frame = pl.DataFrame({"chain": ["x" * 130, "two\nlines", None], "order": [12345.6, 0.98765, None]})
    console.show_table(frame, "Orders")
    assert capsys.readouterr().out.split("\n")[1:6] == [
        "Orders",
        "chain".ljust(130) + "   order",
        "-" * 138,
        "x" * 130 + "  12,346",
        "two lines".ljust(130) + "   0.988",
    ]


def test_progress_without_a_terminal_writes_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(console, "SECONDS_BETWEEN_PROGRESS_LINES", 0)
    with console.progress(3000, "Forecasting") as advance:
        advance()
        advance(2999)
    assert capsys.readouterr().err == "Forecasting: 1 of 3,000\nForecasting: 3,000 of 3,000\n"


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("No sales."), "No sales."),
        (OSError(errno.ENOSPC, "No space left on device"), DISK_FULL),
        (RuntimeError("IO Error: could not write: No space left on device"), DISK_FULL),
        (pl.exceptions.ComputeError("underlying IO error: File too large (os error 27)"), DISK_FULL),
        (PermissionError(errno.EACCES, "Permission denied", "/out/a.csv"), "/out/a.csv: Permission denied"),
        (KeyError("a bug keeps its traceback"), None),
    ],
)
def test_failures_that_a_user_can_fix_are_explained(error, message):
    assert explain(error) == message
