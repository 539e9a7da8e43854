"""From a user's file or database to validated frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tasks.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl


def read_input(path: Path | str, kind: str, workspace: Workspace, columns: Sequence[str] = ()) -> "pl.DataFrame":
    """Read a file that accompanies a run, under the column names and calendar of the loaded sales.

    `kind` is a name in `casp.inputs.files`, and `columns` are more names, each as in on_hand=Stock.
    """
    # Imported here because pandera takes a second to import, and most runs have no such file.
    from tasks.sources.inputs import read_companion

    return read_companion(Path(path), kind, workspace, columns)
