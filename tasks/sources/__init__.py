"""From a user's file or database to validated frames."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tasks.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

Kind = Literal["plan", "eta", "weights", "stock", "own_forecasts"]


def read_input(path: Path | str, kind: Kind, workspace: Workspace) -> "pl.DataFrame":
    """Read a file that accompanies a run, under the column names and calendar of the loaded sales."""
    # Imported here because pandera takes a second to import, and most runs have no such file.
    from tasks.sources.inputs import read_companion

    return read_companion(Path(path), kind, workspace)
