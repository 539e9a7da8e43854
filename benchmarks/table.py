"""What a benchmark yields: a table, printed as Markdown and kept unrounded as JSON."""

import math
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]
    note: str = ""

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        numeric = [any(isinstance(row.get(column), int | float) for row in self.rows) for column in columns]
        lines = [
            columns,
            ["--:" if right else "---" for right in numeric],
            *([_cell(row.get(column)) for column in columns] for row in self.rows),
        ]
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join(filter(None, [f"### {self.title}", body, self.note])) + "\n"


def at_least(times_faster: float, target: float) -> Row:
    return _verdict(times_faster, f"{target:g} times faster", times_faster >= target)


def at_most(times_slower: float, target: float) -> Row:
    return _verdict(times_slower, f"within {target:g} times", times_slower <= target)


def _verdict(ratio: float, target: str, met: bool) -> Row:
    return {"ratio": ratio, "target": f"{target}: {'met' if met else 'missed'}"}


def _cell(value: object) -> str:
    """Fractions get three significant digits."""
    if isinstance(value, float) and value and math.isfinite(value):
        return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)
