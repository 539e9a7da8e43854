"""Load sales, stores and products into the warehouse."""

from pathlib import Path
from typing import Literal

from prefect.utilities.annotations import quote

from tasks.load import read_sources, staging_area, write_sales
from tasks.loading.request import LoadRequest
from tasks.prefect_server.flow import casp_flow
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings


@casp_flow("load")
def load_flow(
    workspace: str = ".",
    sales: list[str] | None = None,
    stores: str | None = None,
    drivers: list[str] | None = None,
    columns: list[str] | None = None,
    levels: list[str] | None = None,
    database: str | None = None,
    query: str | None = None,
    grain: Literal["weekly", "daily"] | None = None,
    week_start: str | None = None,
    week_end: str | None = None,
    roll_up: list[str] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    products: str | None = None,
    join: list[str] | None = None,
    driver_kinds: list[str] | None = None,
    overlap: Literal["add", "replace", "keep"] | None = None,
    look_alikes: Literal["same", "different"] | None = None,
    constants: list[str] | None = None,
    ignored_columns: list[str] | None = None,
    subtotals: list[str] | None = None,
    not_subtotals: list[str] | None = None,
    timezone: str | None = None,
    fiscal_year: str | None = None,
) -> list[int]:
    """Validate sales and add them to the warehouse, all or nothing. With no files, pull the configured sources.

    Args:
        workspace: The folder that holds the warehouse and casp.toml. Paths are relative to it.
        sales: Sales files, folders or globs.
        stores: A file that places each store in its chain and other levels.
        drivers: Columns that explain sales, such as price. Remembered.
        columns: Your names for casp's columns, each as in week=WEEK_END_DATE. Remembered.
        levels: Columns of the stores file to add stores up by; chain by default. Remembered.
        database: A database URI, without its password.
        query: The query that returns sales from the database.
        grain: Whether a row is a week, or a day or till transaction. Usually seen from the dates.
        week_start: The weekday that starts and dates a week; Monday by default for daily sales.
        week_end: The weekday that ends and dates a week.
        roll_up: How a driver's days make a week, each as in footfall=sum: price, mean, sum or max.
        date_order: How to read a date such as 01/02/2024, where the data leave it open.
        decimal: The decimal mark, where the data leave it open.
        encoding: The encoding of text files that are not UTF-8 or Windows-1252.
        sheet: The one sheet of a workbook to read.
        products: The product master: names, categories, suppliers, costs, prices, life cycles and terms.
        join: Files of stock flags or drivers. For one with a column for each week, as in in_stock=FILE.
        driver_kinds: Each as in promotion=words: price, flag, amount or words. Usually seen from the values.
        overlap: What figures do to those that another source has for the same dates, stores and products, where the
            data leave it open: add to them, replace them, or keep later corrections. Remembered for the source.
        look_alikes: Whether ids such as 1 and 001 are the same. Remembered for the source.
        constants: The value of a column that the sales lack, each as in store=Main or units=1.
        ignored_columns: Columns not to read, whatever their names.
        subtotals: Stores or products that are the sum of others.
        not_subtotals: Stores or products that only look so.
        timezone: The shops' zone, for times stored in UTC, such as Europe/Berlin.
        fiscal_year: When week 1 starts, as in 2024=Sunday nearest 1 Feb 2024, or iso.

    Returns:
        The ids of the loads that changed anything.
    """
    request = LoadRequest.checked({name: value for name, value in locals().items() if name != "workspace"})
    place = Workspace(Path(workspace).expanduser().resolve())
    settings = read_settings(place)
    read = read_sources.with_options(retries=settings.source.retries, retry_delay_seconds=settings.source.retry_seconds)
    with staging_area(place) as folder:
        prepared = read(place, request, settings, folder)
        # Quoted, so that Prefect does not search it for other tasks' results.
        return write_sales(place, quote(prepared))  # type: ignore[call-overload,no-any-return]
