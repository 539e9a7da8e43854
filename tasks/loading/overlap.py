"""Whether a table's figures add to the earlier ones for the same dates, stores and products, or take their place.

A table takes the place of the loads that it restates, and adds to all others. It restates a load if it has that load's
source, repeats its figures beyond chance, or is named as a correction. Where nothing tells, the user is asked.
"""

import json
import math
import re
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import PurePath
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.held import family
from tasks.loading.lineage import Earlier, Lineage
from tasks.loading.request import Overlap
from tasks.loading.stage import Staged
from tasks.sources.problems import count

_BEYOND_CHANCE = 10  # so many equal figures are no coincidence
_MOST = 0.75  # two tills' small counts are often equal by chance, but not this often
_ODDS = 1000  # against chance, for equal figures to show a copy
_SAMPLED_FIGURES = 100_000
_SAYS_CORRECTION = re.compile(r"(?<![a-z])((fix(e[sd])?|corr)(?![a-z])|correct|a?mend(ed|ment)|revis|restat)")
_VERSION = re.compile(r"[\W_]*(?<![a-z])v\d+")


@dataclass(frozen=True)
class Agreement:
    """Numbers of figures on the store-days that the table and an earlier load both have."""

    by_time: bool = False
    ours: int = 0
    theirs: int = 0
    shared: int = 0
    agreeing: int = 0

    @property
    def coincides(self) -> bool:
        return 2 * self.shared > min(self.ours, self.theirs) > 0

    @property
    def agrees(self) -> bool:
        return self.agreeing >= _MOST * min(self.ours, self.theirs) > 0


@dataclass(frozen=True)
class Rival:
    """An earlier load's figures in force that the table meets, and that nothing so far accounts for."""

    figures: int
    with_bad_rows: int
    dates: list[date]
    example: tuple[Any, ...] | None


@dataclass
class Verdict:
    """Earlier loads, by their ids."""

    versions: set[int] = field(default_factory=set)  # the table is a new version of them
    corrected: set[int] = field(default_factory=set)
    added_to: set[int] = field(default_factory=set)
    mended: set[int] = field(default_factory=set)  # the table brings their bad rows again
    retimed: set[int] = field(default_factory=set)  # the table has their till sales, at other times of day
    skipped: int = 0  # the figures taken out of `incoming`, since their whole store-days are unchanged

    @property
    def restated(self) -> set[int]:
        return self.versions | self.corrected


def could_be_mends(connection: DuckDBPyConnection, staged: Staged) -> bool:
    [(bad_rows,)] = queries.rows(connection, "merge/open_bad_rows")
    return bool(staged.rows_by_date.total() <= bad_rows)


def _is_named_as_correction(name: str, other: Earlier, *, came_together: bool) -> bool:
    """The sheets of one corrected workbook do not correct each other, and web_v2 is no version of shop."""
    ours, theirs = (PurePath(source).name.lower() for source in (name, other.source))
    if _SAYS_CORRECTION.search(ours):
        return not (came_together and _SAYS_CORRECTION.search(theirs))
    return ours != theirs and _VERSION.sub("", ours) == _VERSION.sub("", theirs) and bool(_VERSION.search(ours))


class Judge:
    """Compares the view `incoming` with the earlier loads. `given` is this command's --overlap."""

    def __init__(
        self,
        connection: DuckDBPyConnection,
        staged: Staged,
        given: Overlap | None,
        usual: Overlap | None,
        first_id: int,
        *,
        is_named_alone: bool,
    ) -> None:
        self._is_named_alone = is_named_alone
        self._connection, self._staged, self._given, self._option = connection, staged, given, given or usual
        self._first_id = first_id  # of this command's loads
        self._dates = {"first_date": min(staged.rows_by_date), "last_date": max(staged.rows_by_date)}
        self.loads = {row[0]: Earlier(*row) for row in self._rows("earlier_loads")}

    def verdict(self) -> Verdict:
        verdict = self._skip_same_days()
        self._rows("meet", **self._dates)
        counts = {(load_id, by_time): Agreement(by_time, *rest) for load_id, by_time, *rest in self._rows("agreement")}
        met = {}
        for load_id in sorted({load_id for load_id, _ in counts}):
            by_day, by_time = counts[load_id, False], counts.get((load_id, True))
            if by_time and not by_time.coincides:
                self._judge_other_times(self.loads[load_id], by_day, verdict)
            else:
                met[load_id] = by_time or by_day
        parts = self._find_versions(met, verdict)
        if not (undecided := [load_id for load_id in met if load_id not in verdict.versions]):
            return verdict
        if self._given == "replace" and not verdict.versions:
            verdict.corrected |= set(undecided)
            return verdict

        ids = {"same": list(verdict.versions), "undecided": undecided}
        found = self._rows("rivals", **ids, by_time=[load_id for load_id in undecided if met[load_id].by_time])
        repeated = verdict.skipped + sum(met[own].agreeing for own in verdict.versions & met.keys())
        for load_id, *rest in sorted(found):
            load, rival = self.loads[load_id], Rival(*rest)
            if self._given != "replace" and self._mends(load, rival):
                verdict.mended.add(load_id)
            elif load.source in parts or self._adds(load, rival, met[load_id], repeated):
                verdict.added_to.add(load_id)
            else:
                verdict.corrected.add(load_id)
        return verdict

    def overrules(self, corrector: Earlier, first: Earlier, figures: int, *, brings_more: bool) -> bool:
        """Whether figures that `first` had and `corrector` replaced come back, now that the table says them again."""
        staged = self._staged
        if corrector.source == staged.name or self._given == "replace":
            return True
        # A glob or a drop folder sweeps old files in with the rest, but one that is named alone may be wanted back.
        is_old_file = not (self._is_named_alone or staged.from_database) and staged.written_ns == first.written_ns
        if self._option == "keep" or is_old_file or 2 * corrector.figures <= staged.figures:
            return False
        if first.source == staged.name and (brings_more or staged.from_database):
            return False
        if brings_more or 2 * staged.figures <= first.figures:
            return True
        raise InputError(
            f"{staged.name} has {count(figures, 'figure')} as load {first.load_id} had them, which load "
            f"{corrector.load_id} ({corrector.source}) has since replaced. Give --overlap replace to put them back, "
            "or --overlap keep to let the later ones stand. Nothing was loaded."
        )

    def _skip_same_days(self) -> Verdict:
        """Most of a cumulative file is as before, and need not be compared figure by figure."""
        staged = self._staged
        if staged.has_times or self._given == "add" or any(map(self._is_labelled_apart, self.loads.values())):
            return Verdict()
        marks = queries.drivers(staged.columns.values())
        [(sales, same, figures, loads)] = queries.rows(self._connection, "overlap/same_days", marks, **staged.reach)
        if same < _BEYOND_CHANCE or 2 * same <= sales or not self._beats_chance(same, sales):
            return Verdict()
        self._rows("skip_same_days")
        return Verdict(versions=set(loads), skipped=figures)

    def _judge_other_times(self, load: Earlier, by_day: Agreement, verdict: Verdict) -> None:
        """Sales at other times of day are other sales, unless they make up the very same days."""
        are_same_days = by_day.agreeing >= _BEYOND_CHANCE and 2 * by_day.agreeing > max(by_day.ours, by_day.theirs)
        if self._option == "replace" and (are_same_days or (by_day.coincides and self._is_alike(by_day))):
            verdict.versions.add(load.load_id)
            verdict.retimed.add(load.load_id)
        elif are_same_days and self._option != "add":
            raise self._question(load, f"have the same daily totals for {by_day.agreeing:,} figures, at other times")

    def _is_alike(self, by_day: Agreement) -> bool:
        return self._given == "replace" and 2 * by_day.ours > by_day.theirs

    def _find_versions(self, met: dict[int, Agreement], verdict: Verdict) -> set[str]:
        """Add the loads of this table's own feed to the verdict, and return the sources that are parts beside it.

        The best evidence comes first, so that a few figures that are equal by chance never join two parts.
        """
        staged, lineage = self._staged, Lineage(self.loads.values())
        names = lineage.names([staged.name, *(self.loads[load_id].source for load_id in verdict.versions)])
        parts = lineage.parts(names)
        for load_id in sorted(met, key=lambda load_id: -met[load_id].agreeing):
            source = self.loads[load_id].source
            if source not in names | parts and self._is_copied(self.loads[load_id], met[load_id]):
                names |= lineage.names([source])
                parts = lineage.parts(names)
        for load_id, agreement in met.items():
            load = self.loads[load_id]
            # Each day's till rows may come under one name, and stray into the day before.
            may_stray = staged.row_kind != "totals" and self._dates["last_date"] > load.last_date
            is_own = load.source == staged.name or (load.source in names and load.source not in parts)
            if load.source in names and (agreement.agrees or (is_own and (staged.from_database or not may_stray))):
                verdict.versions.add(load_id)
        return parts

    def _is_copied(self, load: Earlier, agreement: Agreement) -> bool:
        is_part = self._given == "add" or (self._option == "add" and agreement.agreeing < _BEYOND_CHANCE)
        if not agreement.agrees or is_part or self._is_labelled_apart(load):
            return False
        is_exact = agreement.agreeing == agreement.ours == agreement.theirs
        extends = is_exact and agreement.agreeing >= _BEYOND_CHANCE and self._dates["last_date"] > load.last_date
        is_plain = agreement.by_time or extends or self._option == "replace"
        return is_plain or self._beats_chance(agreement.agreeing, min(agreement.ours, agreement.theirs))

    def _beats_chance(self, equal: int, figures: int) -> bool:
        """Whether two sources that only sell alike would hardly have so many equal figures.

        With a share s of equal figures and a chance p for each, the odds are at least exp(figures * KL(s, p)). The
        share must also be nearer to 1 than to p, since figures of one product are more alike than those of all.
        """
        share, chance = min(equal / figures, 1), self._chance_of_equal
        if 2 * share <= 1 + chance:
            return False
        sides = ((share, chance), (1 - share, 1 - chance))
        return figures * sum(seen * math.log(seen / due) for seen, due in sides if seen) >= math.log(_ODDS)

    @cached_property
    def _chance_of_equal(self) -> float:
        """For two of the table's figures, drawn at random."""
        sample = self._staged.scan().select("units").filter(pl.col("units") != 0).head(_SAMPLED_FIGURES).collect()
        return float(((sample["units"].unique_counts() / max(sample.height, 1)) ** 2).sum()) or 1.0

    def _is_labelled_apart(self, load: Earlier) -> bool:
        """Equal or few figures are no sign of a copy or a correction if the files say that they are of two tills."""
        ours = self._staged.labels
        return self._option != "replace" and any(
            ours.get(name, value) != value for name, value in json.loads(load.labels).items()
        )

    def _mends(self, load: Earlier, rival: Rival) -> bool:
        """A bad till row was left out of its day's figure, so when it comes again it adds to that figure."""
        all_had_bad_rows = load.row_kind == "items" and rival.with_bad_rows >= max(rival.figures, 1)
        return all_had_bad_rows and could_be_mends(self._connection, self._staged)

    def _adds(self, load: Earlier, rival: Rival, agreement: Agreement, repeated: int) -> bool:
        staged = self._staged
        if self._option == "add":
            return True
        if self._given == "replace":
            return False
        if agreement.by_time and 2 * agreement.shared < agreement.ours:
            return True  # Two tills now and then sell the same thing at the same moment.
        if (staged.row_kind == "returns") != (load.row_kind == "returns"):
            return True
        if self._option == "replace" and load.load_id < self._first_id:
            return False
        if not rival.example:
            return False  # Only zeros are met.
        is_comparable = agreement.by_time or staged.row_kind == load.row_kind != "items"
        if is_comparable and not self._is_labelled_apart(load):
            is_earlier = load.load_id < self._first_id
            is_same_feed = staged.from_database or family(load.source) == family(staged.name)
            goes_on = is_earlier and is_same_feed and self._dates["last_date"] > load.last_date
            was_provisional = goes_on and not agreement.by_time and min(rival.dates) >= load.loaded_on
            rolls_on = is_same_feed and repeated > rival.figures
            cancels = staged.ranges["first_units"] == staged.ranges["last_units"] == 0
            says_so = cancels or _is_named_as_correction(staged.name, load, came_together=not is_earlier)
            # A name does not say whether it corrects one part or their total.
            if was_provisional or rolls_on or (says_so and not self._has_parts(load)):
                return False
        _, day, store, product, theirs, ours = rival.example
        example = f"on {day}, store {store} sold {ours:,.12g} of {product} by the one and {theirs:,.12g} by the other"
        raise self._question(load, f"both have {count(rival.figures, 'figure')}: {example}")

    def _has_parts(self, load: Earlier) -> bool:
        lineage = Lineage(other for other in self.loads.values() if other.row_kind != "returns")
        parts = lineage.parts(lineage.names([load.source]))
        return any(other.source in parts and other.row_kind != "returns" for other in self.loads.values())

    def _question(self, load: Earlier, finding: str) -> InputError:
        other = load.source if load.load_id >= self._first_id else f"load {load.load_id} ({load.source})"
        return InputError(
            f"{self._staged.name} and {other} {finding}. Give --overlap add if they are parts that add up, such as two "
            "tills, or --overlap replace if the first corrects or repeats the second. The answer is remembered for "
            "this source. Nothing was loaded."
        )

    def _rows(self, name: str, **parameters: object) -> list[Any]:
        return queries.rows(self._connection, f"overlap/{name}", **parameters)
