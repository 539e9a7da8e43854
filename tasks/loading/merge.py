"""Put one table's figures into the facts. Only its own dates are looked at, so history costs nothing."""

from functools import partial

from duckdb import DuckDBPyConnection

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.overlap import Judge
from tasks.loading.record import Load
from tasks.loading.stage import Staged
from tasks.sources.problems import count, some


def has_overlap(connection: DuckDBPyConnection, staged: Staged) -> bool:
    return bool(queries.rows(connection, "overlap/any_overlap", **staged.reach))


def merge(connection: DuckDBPyConnection, staged: Staged, load: Load, load_id: int, judge: Judge) -> None:
    """Merge the view `incoming`, and count in `load` what that does."""
    verdict, loads = judge.verdict(), judge.loads
    run = partial(queries.rows, connection, load_id=load_id, first_date=load.first_date, last_date=load.last_date)
    columns = staged.columns.values()
    marks = {
        "same": queries.listed(f"sent.{column} is not distinct from facts.{column}" for column in columns),
        "said_before": queries.listed(
            f"facts.{column} is null or placed.{column} is not distinct from facts.{column}" for column in columns
        ),
    }
    run("merge/place", marks, restated=list(verdict.restated))

    [(new, corrected, _, _)] = run("merge/count_placed")
    overruled = []
    for corrector, figures, first in run("merge/old_figures"):
        if judge.overrules(loads[corrector], loads[first], figures, brings_more=new + corrected > 0):
            overruled.append(corrector)
        else:
            load.notes.append(
                f"For {count(figures, 'figure')} the later correction by load {corrector} stands; "
                "--overlap replace would overrule it."
            )
    run("merge/overrule", overruled=overruled)
    for (total,) in run("merge/split_totals", restated=[*verdict.restated, *overruled]):
        raise InputError(
            f"{staged.name} changes its part of a figure that load {total} ({loads[total].source}) has since replaced "
            f"by a total, so the other parts' share is unknown. Take that load back first, with casp undo {total}."
        )
    answered = [earlier.load_id for earlier in loads.values() if staged.from_database and earlier.source == staged.name]
    ids = {"restated": [*verdict.restated, *overruled], "retimed": list(verdict.retimed), "answered": answered}
    [(withdrawn,)] = run("merge/withdraw", **ids)

    [(load.new_rows, load.corrected_rows, load.unchanged_rows, added)] = run("merge/count_placed")
    load.unchanged_rows += verdict.skipped
    if not load.changes_rows:
        return
    if verdict.skipped:
        run("merge/add_same_days")
    run("merge/apply")
    load.version_of = sorted({loads[load_id].source for load_id in verdict.versions})
    load.adds_to = sorted({loads[load_id].source for load_id in verdict.added_to})
    if withdrawn:
        load.notes.append(f"It withdraws {count(withdrawn, 'earlier figure')}, which it lacks or takes in.")
    if added and (others := sorted({loads[load_id].source for load_id in verdict.added_to | verdict.mended})):
        load.notes.append(f"It adds to {count(added, 'figure')} of {some(others)}.")
