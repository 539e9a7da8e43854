"""Tell the user what a load did."""

from datetime import timedelta

import polars as pl

from tasks.loading.look_alikes import alike
from tasks.loading.prepare import Prepared
from tasks.loading.quality import describe_drivers, missing_days, unplaced_stores, weekly_counts
from tasks.loading.record import Load
from tasks.sources.layout import ONLY_PRODUCT, ONLY_STORE, WEEKDAYS
from tasks.sources.problems import count, some
from tasks.terminal.console import say
from tasks.warehouse import connect
from tasks.workspace import Workspace

MAX_LINES = 20
_COUNTED = {"stores": "Stores", "products": "Products", "joined": "Values"}


def report(workspace: Workspace, prepared: Prepared, loads: list[Load]) -> None:
    shown = [load for at, load in enumerate(loads) if at < MAX_LINES or load.quarantined_rows or load.corrected_rows]
    for load in shown:
        say(" ".join([_headline(load), *load.notes]))
    if len(shown) < len(loads):
        say(f"... and {count(len(loads) - len(shown), 'more file')}, which casp loads lists.")
    if not loads:
        say("No new sales were found.")
    for line in [
        *prepared.notes,
        *_about_columns(prepared),
        *_about_ids(prepared),
        *_about_warehouse(workspace, prepared),
    ]:
        say(line)


def _headline(load: Load) -> str:
    if load.kind == "settings":
        return f"Load {load.load_id}: remembered the new options."
    figures = {
        "new": load.new_rows,
        "corrected": load.corrected_rows,
        "unchanged": load.unchanged_rows,
        "quarantined": load.quarantined_rows,
    }
    rows = ", ".join(f"{number:,} {name}" for name, number in figures.items() if number)
    dates = f", {load.first_date} to {load.last_date}" if load.first_date else ""
    start = f"Load {load.load_id}" if load.load_id else "Nothing changed"
    return f"{start}: {load.source}{dates}. {_COUNTED.get(load.kind, 'Rows')}: {rows}."


def _about_columns(prepared: Prepared) -> list[str]:
    layout, readers = prepared.layout, [staged.reader for staged in prepared.sales]
    lines = []
    for kind, only in (("store", ONLY_STORE), ("product", ONLY_PRODUCT)):
        if any(kind not in reader.headers for reader in readers):
            name = layout.constants.get(kind, only)
            lines.append(f"There is no {kind} column, so the sales are of one {kind}, called {name}.")
    if layout.driver_kinds and layout.driver_kinds != prepared.held.layout.driver_kinds:
        lines.append(f"Drivers: {describe_drivers(layout)}. --driver-kind DRIVER=KIND sets another kind.")
    if unused := list(dict.fromkeys(column for reader in readers for column in reader.unused_columns)):
        lines.append(f"Columns not used: {some(unused)}. Name them in --drivers or --column to use them.")
    return lines


def _about_ids(prepared: Prepared) -> list[str]:
    """The new ids that are much like another."""
    groups = {}
    for ids in (prepared.encoding.stores, prepared.encoding.products):
        groups[ids.kind] = [group for group in alike(ids.sold()) if ids.keys[group[-1]] >= ids.stored]
    for master in prepared.masters:
        for name in (*prepared.layout.levels, "category", "department", "supplier"):
            if name in master.rows:
                groups[name] = alike(master.rows[name].drop_nulls().unique(maintain_order=True))
    pairs = {kind: [" and ".join(map(repr, group[:3])) for group in found] for kind, found in groups.items()}
    return [f"These {kind} ids look alike, and were kept apart: {some(ids)}." for kind, ids in pairs.items() if ids]


def _about_warehouse(workspace: Workspace, prepared: Prepared) -> list[str]:
    layout, days = prepared.layout, [day for staged in prepared.sales for day in staged.rows_by_date]
    with connect(workspace) as connection:
        weeks, unplaced = weekly_counts(connection, layout), unplaced_stores(connection, layout)
        closed = [str(day) for day in missing_days(connection, layout) if days and day >= min(days) - timedelta(6)]
    lines = []
    if closed:
        lines.append(f"No store has sales on {some(closed, 4)}. That counts as a closure, unless you load the day.")
    if unplaced:
        lines.append(
            f"The stores file lacks a {' or '.join(layout.levels)} for {count(len(unplaced), 'store')} with sales: "
            f"{some(unplaced)}. Their sales are kept, and counted as unassigned."
        )
    if (partial := weeks.filter(pl.col("partial") > 0)).height:
        latest = [f"{week} ({count(stores, 'store')})" for week, stores in partial.select("week", "partial").rows()]
        lines.append(f"Partial weeks, left out unless their other days arrive: {some(latest[::-1], 4)}.")
    if len(whole := weeks.filter(pl.col("stores") > 0)["week"]):
        lines.append(
            f"The warehouse holds {count(len(whole), 'week')} of {layout.grain} sales, "
            f"dated on {WEEKDAYS[layout.anchor]}s from {whole[0]} to {whole[-1]}."
        )
    return lines
