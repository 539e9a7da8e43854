"""`casp reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("reproduce")
def reproduce(
    out: Annotated[Path, typer.Option(help="Folder for the tables and plots.")] = Path("reproduction"),
    repetitions: Annotated[int, typer.Option(min=1, max=10_000, help="Simulated histories for each point.")] = 40,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same results.")] = 0,
) -> None:
    """Rerun the two papers' simulations, as tables and plots."""
    from tasks.terminal import reproduce

    reproduce.reproduce(out, repetitions, seed)
