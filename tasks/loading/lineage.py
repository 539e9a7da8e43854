"""The earlier loads, and which of their sources are one feed under several names or parts beside each other."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from tasks.loading.stage import RowKind


@dataclass(frozen=True)
class Earlier:
    load_id: int
    source: str
    row_kind: RowKind
    first_date: date
    last_date: date
    loaded_on: date
    written_ns: int | None
    labels: str
    figures: int
    version_of: list[str]
    adds_to: list[str]


class Lineage:
    def __init__(self, loads: Iterable[Earlier]) -> None:
        self._loads = list(loads)
        self._versions: dict[str, set[str]] = {}
        for load in self._loads:
            for source in load.version_of:
                self._versions.setdefault(source, set()).add(load.source)
                self._versions.setdefault(load.source, set()).add(source)

    def names(self, sources: Iterable[str]) -> set[str]:
        """These sources, and every other name under which their figures have come."""
        found, new = set[str](), set(sources)
        while new:
            found |= new
            new = {other for source in new for other in self._versions.get(source, ())} - found
        return found

    def parts(self, names: set[str]) -> set[str]:
        """The sources, under all of their names, that have been added to these or these to them."""
        added_to = {source for load in self._loads if load.source in names for source in load.adds_to}
        return self.names(added_to | {load.source for load in self._loads if not names.isdisjoint(load.adds_to)})
