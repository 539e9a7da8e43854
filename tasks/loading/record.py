"""What one table did to the warehouse."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from tasks.loading.request import LookAlikes, Overlap
from tasks.loading.stage import RowKind


@dataclass
class Load:
    """A row of `loads`. It has an id only if it changed something."""

    kind: Literal["sales", "stores", "products", "joined", "settings"]
    source: str
    first_date: date | None = None
    last_date: date | None = None
    new_rows: int = 0
    corrected_rows: int = 0
    unchanged_rows: int = 0
    quarantined_rows: int = 0
    row_kind: RowKind | None = None
    labels: str = "{}"
    written_ns: int | None = None
    version_of: list[str] = field(default_factory=list)
    adds_to: list[str] = field(default_factory=list)
    overlap: Overlap | None = None
    look_alikes: LookAlikes | None = None
    load_id: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def changes_rows(self) -> bool:
        return self.new_rows + self.corrected_rows > 0
