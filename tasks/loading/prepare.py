"""The first half of a load: find, read and validate everything that it names. Nothing is written to the warehouse."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from casp.errors import InputError
from schemas.settings import Settings
from schemas.source_settings import SourceSettings
from tasks.loading import look_alikes, periods
from tasks.loading.calendar import refused_dates, with_calendar
from tasks.loading.choose import Chosen, choose_files, refuse_changed
from tasks.loading.drivers import DriverColumns
from tasks.loading.held import FileVersion, Held, family
from tasks.loading.joined import Joined
from tasks.loading.keys import Ids
from tasks.loading.masters import Master
from tasks.loading.repeats import merge_repeats, refuse_if_too_bad
from tasks.loading.request import LoadRequest, LookAlikes
from tasks.loading.stage import Encoding, Staged
from tasks.sources import files
from tasks.sources.inputs import read_products, read_stores
from tasks.sources.layout import ONLY_PRODUCT, ONLY_STORE, Layout, Stated, plain
from tasks.sources.problems import refuse_any
from tasks.sources.reader import Reader
from tasks.sources.sales import joined_reader, joined_wanted, sales_reader, sales_wanted
from tasks.sources.table import RawTable
from tasks.terminal.console import progress
from tasks.warehouse import connect
from tasks.workspace import Workspace


@dataclass
class Prepared:
    request: LoadRequest
    held: Held
    layout: Layout
    encoding: Encoding
    sales: list[Staged] = field(default_factory=list)
    joined: list[Joined] = field(default_factory=list)
    masters: list[Master] = field(default_factory=list)
    pulled_files: list[FileVersion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def about_look_alikes(self, source: str) -> LookAlikes | None:
        return self.request.look_alikes or self.held.look_alikes.get(family(source))


def prepare(workspace: Workspace, request: LoadRequest, settings: Settings, folder: Path) -> Prepared:
    root, source = workspace.root, settings.source
    with connect(workspace) as connection:
        held = Held.read(connection)
        encoding = Encoding(Ids(connection, "store"), Ids(connection, "product"), DriverColumns(connection))
    chosen = choose_files(root, request, source, held)
    layout = _with_levels(held.layout.told(request.stated, settings.schedule.timezone), request.stated, held, chosen)
    layout = layout.model_copy(update={"unended": sorted({*layout.unended, *chosen.unended})})
    prepared = Prepared(request, held, layout, encoding, pulled_files=list(chosen.pulled.values()), notes=chosen.notes)

    _read_masters(prepared, chosen, root)
    _read_joined(prepared, chosen, root)
    _read_sales(prepared, chosen, root, source, folder)
    _settle_dates(prepared)
    _settle_ids(prepared, workspace)
    _settle_periods(prepared, workspace)
    for staged in prepared.sales:
        merge_repeats(staged, prepared.layout, request.overlap or held.overlaps.get(family(staged.name)))
        refuse_if_too_bad(staged, source.max_bad_share)
    refuse_changed(chosen.pulled, root)
    return prepared


def _with_levels(layout: Layout, stated: Stated, held: Held, chosen: Chosen) -> Layout:
    if chosen.stores:
        return layout if layout.levels or stated.levels is not None else layout.model_copy(update={"levels": ["chain"]})
    if stated.levels and (unknown := [level for level in layout.levels if level not in held.levels]):
        raise InputError(f"--levels {unknown[0]}: give the stores file that has this column too, with --stores.")
    return layout


def _read_masters(prepared: Prepared, chosen: Chosen, root: Path) -> None:
    options = prepared.layout, prepared.request.stated
    if chosen.stores:
        name = files.shown_name(chosen.stores, root)
        prepared.masters.append(Master("store", name, read_stores(chosen.stores, name, *options)))
        # A stores file need not place its stores, and then there are no levels but those already held.
        known = (*prepared.held.levels, *prepared.masters[-1].rows.columns)
        levels = [level for level in prepared.layout.levels if level in known]
        prepared.layout = prepared.layout.model_copy(update={"levels": levels})
    if chosen.products:
        name = files.shown_name(chosen.products, root)
        prepared.masters.append(Master("product", name, read_products(chosen.products, name, *options)))


def _read_joined(prepared: Prepared, chosen: Chosen, root: Path) -> None:
    for path, values in chosen.joined.items():
        wanted = joined_wanted(prepared.layout, values)
        for table in files.open_file(path, files.shown_name(path, root), wanted, prepared.layout.encoding):
            layout = prepared.layout
            reader = joined_reader(table, layout, prepared.request.stated, values)
            prepared.joined.append(joined := Joined.read(reader, layout, files.version(path)[1]))
            drivers = [name for name in layout.drivers if name in joined.rows or name in layout.joined]
            prepared.layout = reader.learnt(layout).model_copy(update={"joined": drivers})


def _read_sales(prepared: Prepared, chosen: Chosen, root: Path, source: SourceSettings, folder: Path) -> None:
    request, stated = prepared.request, prepared.request.stated

    def stage(table: RawTable, written_ns: int | None) -> None:
        reader = sales_reader(table, prepared.layout, stated)
        _check_columns_were_found(reader, stated, prepared.layout)
        for kind, only in (("store", ONLY_STORE), ("product", ONLY_PRODUCT)):
            _check_detail(reader, kind, only, prepared)
        place = folder / str(len(prepared.sales))
        staged = Staged(reader, place, prepared.encoding, list(prepared.layout.drivers), written_ns)
        staged.fill()
        prepared.layout = reader.learnt(prepared.layout)
        if staged.rows_by_date:
            staged.read_labels()
            prepared.sales.append(staged)
            return
        refuse_any(table.name, reader.problems)
        if not request.is_pull and not (staged.from_database and table.name in prepared.held.last_dates):
            raise InputError(f"{table.name} has no rows below its header.")

    with progress(len(chosen.sales), "Reading files") as advance:
        for path in chosen.sales:
            name, wanted = files.shown_name(path, root), sales_wanted(prepared.layout)
            for table in files.open_file(path, name, wanted, prepared.layout.encoding, stated.sheet):
                stage(table, files.version(path)[1])
            advance()
    if request.database or request.query or (request.is_pull and (source.database or source.query)):
        stage(_database_table(prepared, source), None)


def _database_table(prepared: Prepared, source: SourceSettings) -> RawTable:
    from tasks.sources.database import Database  # SQLAlchemy is slow to import

    request, held = prepared.request, prepared.held
    given = {"database": request.database or source.database, "query": request.query or source.query}
    database = Database(source.model_copy(update=given))
    last = held.last_dates.get(database.name)
    # New options may ask for other columns, which the old rows need as well.
    is_incremental = held.layout.told(request.stated) == held.layout
    since = min(last, date.today()) - timedelta(weeks=source.look_back_weeks) if last and is_incremental else None
    return database.table(sales_wanted(prepared.layout), since)


def _check_detail(reader: Reader, kind: str, only: str, prepared: Prepared) -> None:
    """Sales by product and sales of all products together would count the same units twice. So it is with stores."""
    held, constant = prepared.held.some_ids[kind], prepared.layout.constants.get(kind)
    # Among several, a file without the option may be any one's.
    is_constant = kind in prepared.request.stated.constants or (constant is not None and held in ([], [constant]))
    is_detailed = kind in reader.headers or is_constant
    if held and is_detailed == (held == [only]):
        remedy = (
            f"has a {kind} column, but the loaded sales have none, so its units may be in them already. "
            "Take those loads back with casp undo, or use another folder."
            if is_detailed
            else f"has no {kind} column, but the loaded sales have {kind}s such as {held[0]!r}. Add the column, "
            f"name it with --column {kind}=NAME, or say which {kind} it is with --constant {kind}=ID."
        )
        raise InputError(f"{reader.table.name} {remedy}")
    if prepared.sales and is_detailed != (kind in prepared.sales[0].reader.headers or is_constant):
        raise InputError(
            f"Of {prepared.sales[0].name} and {reader.table.name}, only one has a {kind} column. "
            f"Add it to the other, or name it with --column {kind}=NAME."
        )


def _check_columns_were_found(reader: Reader, stated: Stated, layout: Layout) -> None:
    """A misspelt name for an optional column would otherwise pass, and all products be summed into one."""
    for name in ("store", "product", "units", "out_of_stock"):
        if name not in reader.headers and any(plain(ours) == name for ours, _ in stated.columns):
            raise InputError(
                f"{reader.table.name} has no column {layout.columns[name][0]!r}, which --column gives for {name}. "
                f"Its other columns are: {', '.join(reader.unused_columns) or 'none'}."
            )


def _settle_dates(prepared: Prepared) -> None:
    """Fix the calendar, and read again any table in which it shows some dates to be mistakes."""
    layout = with_calendar(prepared.layout, prepared.request.stated, [staged.dates for staged in prepared.sales])
    spans = [day for staged in prepared.sales for day in staged.rows_by_date]
    tables_by_date = pl.Series(spans, dtype=pl.Date).value_counts().rows()
    for staged in prepared.sales:
        others = [day for day, tables in tables_by_date if tables > (day in staged.rows_by_date)]
        refused = refused_dates(staged.dates, layout, [*prepared.held.dates, *others], periods.today_of(layout))
        staged.uses_times = layout.grain == "daily"
        if refused or (staged.has_times and not staged.uses_times):
            staged.reader.refused_dates = refused
            staged.fill()
            if not staged.rows_by_date:
                refuse_any(staged.name, staged.reader.problems)
        if order := staged.reader.formats.date_order:
            layout = layout.model_copy(update={"date_order": order})
    prepared.layout = layout


def _settle_ids(prepared: Prepared, workspace: Workspace) -> None:
    answer = prepared.about_look_alikes
    for ids in (prepared.encoding.stores, prepared.encoding.products):
        has_new_master = any(master.kind == ids.kind for master in prepared.masters)
        listed = set() if has_new_master else prepared.held.listed_ids[ids.kind]
        look_alikes.settle_in_sales(workspace, ids, prepared.sales, listed, answer)
        prepared.masters = [
            replace(master, rows=look_alikes.respelt(master.name, master.rows, ids, answer))
            for master in prepared.masters
        ]
        prepared.joined = [
            replace(joined, rows=look_alikes.respelt(joined.name, joined.rows, ids, answer)).encoded(ids)
            for joined in prepared.joined
        ]


def _settle_periods(prepared: Prepared, workspace: Workspace) -> None:
    stated = prepared.request.stated
    if prepared.layout.grain == "weekly":
        if any(periods.dates_end_weeks(workspace, staged, prepared.layout) for staged in prepared.sales):
            prepared.layout = prepared.layout.model_copy(update={"dated_by_end": True})
        for staged in prepared.sales:
            if periods.hold_back_unfinished_weeks(staged, prepared.layout):
                prepared.pulled_files = [
                    file for file in prepared.pulled_files if file.modified_ns != staged.written_ns
                ]
        emptied = [f"{staged.name}: {staged.notes[-1]}" for staged in prepared.sales if not staged.rows_by_date]
        prepared.sales = [staged for staged in prepared.sales if staged.rows_by_date]
        if emptied and not (prepared.sales or prepared.request.is_pull):
            raise InputError(emptied[0])
        prepared.notes += emptied
    if prepared.held.dates and not stated.grain:
        periods.refuse_other_grain(workspace, prepared.sales, prepared.layout)
