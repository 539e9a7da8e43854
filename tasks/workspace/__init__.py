"""Where a workspace keeps its files."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    """A folder with settings, a warehouse and what was published from it."""

    root: Path

    @property
    def settings_file(self) -> Path:
        return self.root / "casp.toml"

    @property
    def warehouse(self) -> Path:
        return self.root / "casp.duckdb"

    @property
    def published(self) -> Path:
        """Parquet copies for readers, who then never need to open the warehouse."""
        return self.root / "published"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def state(self) -> Path:
        """The program's own files: locks, scratch space and Prefect's history."""
        return self.root / ".casp"

    @property
    def learnt(self) -> Path:
        """What the model keeps between runs."""
        return self.state / "learnt"
