"""Tell the user what a load did."""

import polars as pl

from tasks.loading.commit import Load
from tasks.loading.prepare import Prepared
from tasks.loading.quality import unplaced_stores, weekly_counts
from tasks.sources.layout import ONLY_PRODUCT, WEEKDAYS
from tasks.sources.problems import count, some
from tasks.terminal.console import say
from tasks.warehouse import connect
from tasks.workspace import Workspace

MAX_LINES = 20


def report(workspace: Workspace, prepared: Prepared, loads: list[Load]) -> None:
    shown = [load for at, load in enumerate(loads) if at < MAX_LINES or load.quarantined_rows or load.corrected_rows]
    for load in shown:
        say(" ".join([_headline(load), *load.notes]))
    if len(shown) < len(loads):
        say(f"... and {count(len(loads) - len(shown), 'more file')}, which casp loads lists.")
    if not loads:
        say("No new sales were found.")
    for line in [*_about_columns(prepared), *_about_ids(prepared), *_about_warehouse(workspace, prepared)]:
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
    return f"{start}: {load.source}{dates}. {'Stores' if load.kind == 'stores' else 'Rows'}: {rows}."


def _about_columns(prepared: Prepared) -> list[str]:
    readers = [staged.reader for staged in prepared.sales]
    lines = []
    if any("product" not in reader.headers for reader in readers):
        lines.append(f"There is no product column, so the sales are of one product, called {ONLY_PRODUCT}.")
    if unused := list(dict.fromkeys(column for reader in readers for column in reader.unused_columns)):
        lines.append(f"Columns not used: {some(unused)}. Name them in --drivers or --column to use them.")
    return lines


def _about_ids(prepared: Prepared) -> list[str]:
    alike = {
        ids.kind: _look_alikes(pl.Series(list(ids.keys), dtype=pl.String), ids.stored)
        for ids in (prepared.encoding.stores, prepared.encoding.products)
    }
    if prepared.stores:
        units = prepared.stores[1].drop("store")
        alike |= {level.name: _look_alikes(level.drop_nulls().unique(maintain_order=True), 0) for level in units}
    return [f"These {kind} ids look alike, and were kept apart: {some(ids)}." for kind, ids in alike.items() if ids]


def _look_alikes(ids: pl.Series, first_new: int) -> list[str]:
    """New ids that differ from another only in case, width, spaces or a closing full stop."""
    loose = pl.col("name").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.$", "")
    numbered = ids.to_frame("name").with_row_index("place")
    groups = numbered.group_by(loose.alias("loose"), maintain_order=True).agg("name", pl.col("place").max())
    alike = groups.filter(pl.col("name").list.len() > 1, pl.col("place") >= first_new)
    return [" and ".join(map(repr, group[:3])) for group in alike["name"].to_list()]


def _about_warehouse(workspace: Workspace, prepared: Prepared) -> list[str]:
    layout = prepared.layout
    with connect(workspace) as connection:
        weeks, unplaced = weekly_counts(connection, layout), unplaced_stores(connection, layout)
    lines = []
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
