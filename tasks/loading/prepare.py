"""The first half of a load: find, read and validate everything that it names. Nothing is written to the warehouse."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from casp.errors import InputError
from schemas import inputs as schemas
from schemas.source_settings import SourceSettings
from tasks.loading import queries
from tasks.loading.keys import Ids
from tasks.loading.stage import Encoding, Staged
from tasks.sources import files
from tasks.sources.calendar import refused_dates, with_calendar
from tasks.sources.inputs import read_stores
from tasks.sources.layout import ONLY_PRODUCT, Layout, Stated, plain
from tasks.sources.problems import refuse_any
from tasks.sources.reader import Reader
from tasks.sources.request import Request
from tasks.sources.table import RawTable, Wanted
from tasks.terminal.console import progress
from tasks.warehouse import connect
from tasks.workspace import Workspace

FileVersion = tuple[str, int, int]  # name, bytes, time of last change


@dataclass(frozen=True)
class Known:
    """What the warehouse holds before a load."""

    layout: Layout
    dates: list[date]
    products: list[str]
    levels: set[str]
    driver_columns: dict[str, str]
    pulled_files: set[FileVersion]
    last_dates: dict[str, date]  # by source


@dataclass
class Prepared:
    layout: Layout
    encoding: Encoding
    max_bad_share: float
    sales: list[Staged] = field(default_factory=list)
    stores: tuple[str, pl.DataFrame] | None = None
    pulled_files: list[FileVersion] = field(default_factory=list)


def prepare(workspace: Workspace, request: Request, settings: SourceSettings, folder: Path) -> Prepared:
    with connect(workspace) as connection:
        known, stores, products = _known(connection), Ids(connection, "store"), Ids(connection, "product")
    stated = request.stated
    is_pull = not (request.sales or request.stores or request.database or request.query)
    paths, stores_path, pulled = _choose_files(workspace.root, request, settings, known, is_pull=is_pull)
    layout = known.layout.told(stated)
    if stores_path and not layout.levels and stated.levels is None:
        layout = layout.model_copy(update={"levels": ["chain"]})
    if not stores_path and (unknown := [level for level in layout.levels if level not in known.levels]):
        raise InputError(f"--levels {unknown[0]}: give the stores file that has this column too, with --stores.")
    encoding = Encoding(stores, products, _driver_columns(layout, known))
    prepared = Prepared(layout, encoding, settings.max_bad_share, pulled_files=pulled)

    if stores_path:
        name = files.shown_name(stores_path, workspace.root)
        prepared.stores = name, read_stores(stores_path, name, layout, stated)

    schema = schemas.sales(layout.drivers, layout.prices)
    wanted = Wanted.of(schema, layout)

    def stage(table: RawTable, *, from_database: bool = False) -> None:
        reader = Reader(table, schema, layout, stated)
        _check_columns_were_found(reader, stated, layout)
        _check_products(reader, known, prepared.sales)
        staged = Staged(reader, folder / str(len(prepared.sales)), from_database=from_database)
        staged.fill(encoding)
        if staged.rows_by_date:
            prepared.sales.append(staged)
            return
        refuse_any(table.name, reader.problems)
        if not is_pull and not (from_database and table.name in known.last_dates):
            raise InputError(f"{table.name} has no rows below its header.")

    with progress(len(paths), "Reading files") as advance:
        for path in paths:
            name = files.shown_name(path, workspace.root)
            for table in files.open_file(path, name, wanted, layout.encoding, stated.sheet):
                stage(table)
            advance()
    if request.database or request.query or (is_pull and (settings.database or settings.query)):
        stage(_database_table(request, settings, known, wanted), from_database=True)

    prepared.layout = _settle_dates(prepared, stated, known)
    return prepared


def _known(connection: DuckDBPyConnection) -> Known:
    rows = partial(queries.rows, connection)
    return Known(
        Layout.remembered(connection),
        [week for week, *_ in rows("weeks")],
        [product for (product,) in rows("some_products")],
        {level for (level,) in rows("levels")},
        dict(rows("driver_columns")),
        set(rows("pulled_files")),
        dict(rows("last_dates")),
    )


def _choose_files(
    root: Path, request: Request, settings: SourceSettings, known: Known, *, is_pull: bool
) -> tuple[list[Path], Path | None, list[FileVersion]]:
    """The sales files, the stores file, and the versions of those that come from the configured sources."""
    named = request.stores or (settings.stores if is_pull else None)
    stores = root / Path(named).expanduser() if named else None
    if not is_pull:
        return [path for path in files.find_files(request.sales, root) if path != stores], stores, []

    found = [path for pattern in (settings.folder, *settings.files) for path in files.matching(pattern, root)]
    if not (found or known.layout.grain or settings.database or settings.query or stores):
        raise InputError(
            f"There is nothing to load. Name a file, as in casp load sales.csv, put files in {settings.folder}/, "
            "or describe a source in casp.toml."
        )
    if stores and not stores.is_file():
        raise InputError(f"No file found at {named}, the stores file in casp.toml's [source].")
    versions = {
        path: (files.shown_name(path, root), path.stat().st_size, path.stat().st_mtime_ns)
        for path in [*found, *([stores] if stores else [])]
    }
    # With new options the stores file is read again, since they may name other columns of it.
    fresh = {path: version for path, version in versions.items() if version not in known.pulled_files}
    is_due = stores in fresh or request.stated != Stated()
    return [path for path in fresh if path != stores], stores if is_due else None, list(fresh.values())


def _driver_columns(layout: Layout, known: Known) -> dict[str, str]:
    columns = dict(known.driver_columns)
    return {driver: columns.setdefault(driver, f"driver_{len(columns) + 1}") for driver in layout.drivers}


def _database_table(request: Request, settings: SourceSettings, known: Known, wanted: Wanted) -> RawTable:
    from tasks.sources.database import Database  # SQLAlchemy is slow to import

    given = {"database": request.database or settings.database, "query": request.query or settings.query}
    database = Database(settings.model_copy(update=given))
    last = known.last_dates.get(database.name)
    # New options may ask for other columns, which the old rows need as well.
    is_incremental = last is not None and known.layout.told(request.stated) == known.layout
    since = min(last, date.today()) - timedelta(weeks=settings.look_back_weeks) if last and is_incremental else None
    return database.table(wanted, since)


def _check_products(reader: Reader, known: Known, earlier: list[Staged]) -> None:
    """Sales by product and sales of all products together would count the same units twice."""
    by_product = "product" in reader.headers
    if known.products and by_product == (known.products == [ONLY_PRODUCT]):
        remedy = (
            "has a product column, but the loaded sales have none, so its units may be in them already. "
            "Take those loads back with casp undo, or use another folder."
            if by_product
            else f"has no product column, but the loaded sales have products such as {known.products[0]!r}. "
            "Add the column, or name it with --column product=NAME."
        )
        raise InputError(f"{reader.table.name} {remedy}")
    if earlier and by_product != ("product" in earlier[0].reader.headers):
        raise InputError(
            f"Of {earlier[0].name} and {reader.table.name}, only one has a product column. "
            "Add it to the other, or name it with --column product=NAME."
        )


def _check_columns_were_found(reader: Reader, stated: Stated, layout: Layout) -> None:
    """A misspelt name for an optional column would otherwise pass, and all products be summed into one."""
    for name in ("product", "out_of_stock"):
        if name not in reader.headers and any(plain(ours) == name for ours, _ in stated.columns):
            raise InputError(
                f"{reader.table.name} has no column {layout.columns[name][0]!r}, which --column gives for {name}. "
                f"Its other columns are: {', '.join(reader.unused_columns) or 'none'}."
            )


def _settle_dates(prepared: Prepared, stated: Stated, known: Known) -> Layout:
    """Fix the calendar, and read again any table in which it shows some dates to be mistakes."""
    layout = with_calendar(prepared.layout, stated, [staged.dates for staged in prepared.sales])
    spans = [day for staged in prepared.sales for day in staged.rows_by_date]
    tables_by_date = pl.Series(spans, dtype=pl.Date).value_counts().rows()
    for staged in prepared.sales:
        others = [day for day, tables in tables_by_date if tables > (day in staged.rows_by_date)]
        if refused := refused_dates(staged.dates, layout, [*known.dates, *others], date.today()):
            staged.reader.refused_dates = refused
            staged.fill(prepared.encoding)
            if not staged.rows_by_date:
                refuse_any(staged.name, staged.reader.problems)
        if order := staged.reader.formats.date_order:
            layout = layout.model_copy(update={"date_order": order})
    return layout
